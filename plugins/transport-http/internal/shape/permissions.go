package shape

import (
	"maps"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Permissions are a user's rights.
type Permissions struct {
	Global  GlobalPermissions             `json:"global"`
	Streams *map[uint32]StreamPermissions `json:"streams" doc:"By stream id."`
}

// GlobalPermissions are rights over the whole broker.
type GlobalPermissions struct {
	ManageServers bool `json:"manage_servers"`
	ReadServers   bool `json:"read_servers"`
	ManageUsers   bool `json:"manage_users"`
	ReadUsers     bool `json:"read_users"`
	ManageStreams bool `json:"manage_streams"`
	ReadStreams   bool `json:"read_streams"`
	ManageTopics  bool `json:"manage_topics"`
	ReadTopics    bool `json:"read_topics"`
	PollMessages  bool `json:"poll_messages"`
	SendMessages  bool `json:"send_messages"`
}

// StreamPermissions are rights over one stream.
type StreamPermissions struct {
	ManageStream bool                         `json:"manage_stream"`
	ReadStream   bool                         `json:"read_stream"`
	ManageTopics bool                         `json:"manage_topics"`
	ReadTopics   bool                         `json:"read_topics"`
	PollMessages bool                         `json:"poll_messages"`
	SendMessages bool                         `json:"send_messages"`
	Topics       *map[uint32]TopicPermissions `json:"topics" doc:"By topic id."`
}

// TopicPermissions are rights over one topic.
type TopicPermissions struct {
	ManageTopic  bool `json:"manage_topic"`
	ReadTopic    bool `json:"read_topic"`
	PollMessages bool `json:"poll_messages"`
	SendMessages bool `json:"send_messages"`
}

// flags says which field stands for each right.
type flags map[wire.Rights]*bool

func (p *GlobalPermissions) flags() flags {
	return flags{
		wire.ManageServers: &p.ManageServers, wire.ReadServers: &p.ReadServers, wire.ManageUsers: &p.ManageUsers, wire.ReadUsers: &p.ReadUsers,
		wire.ManageStreams: &p.ManageStreams, wire.ReadStreams: &p.ReadStreams, wire.ManageTopics: &p.ManageTopics, wire.ReadTopics: &p.ReadTopics,
		wire.PollMessages: &p.PollMessages, wire.SendMessages: &p.SendMessages,
	}
}

func (p *StreamPermissions) flags() flags {
	return flags{
		wire.ManageStreams: &p.ManageStream, wire.ReadStreams: &p.ReadStream, wire.ManageTopics: &p.ManageTopics, wire.ReadTopics: &p.ReadTopics,
		wire.PollMessages: &p.PollMessages, wire.SendMessages: &p.SendMessages,
	}
}

func (p *TopicPermissions) flags() flags {
	return flags{wire.ManageTopics: &p.ManageTopic, wire.ReadTopics: &p.ReadTopic, wire.PollMessages: &p.PollMessages, wire.SendMessages: &p.SendMessages}
}

func (f flags) rights() (rights wire.Rights) {
	for right, held := range f {
		if *held {
			rights |= right
		}
	}
	return rights
}

func (f flags) set(rights wire.Rights) {
	for right, held := range f {
		*held = rights&right != 0
	}
}

// Wire returns nil for none.
func (p *Permissions) Wire() *wire.Permissions {
	if p == nil {
		return nil
	}
	return &wire.Permissions{Global: p.Global.flags().rights(), Streams: inOrder(p.Streams, func(id uint32, s StreamPermissions) wire.StreamPermissions {
		return wire.StreamPermissions{ID: id, Rights: s.flags().rights(), Topics: inOrder(s.Topics, func(id uint32, t TopicPermissions) wire.TopicPermissions {
			return wire.TopicPermissions{ID: id, Rights: t.flags().rights()}
		})}
	})}
}

func inOrder[From, To any](byID *map[uint32]From, one func(uint32, From) To) (list []To) {
	if byID != nil {
		for _, id := range slices.Sorted(maps.Keys(*byID)) {
			list = append(list, one(id, (*byID)[id]))
		}
	}
	return list
}

func permissionsOf(given *wire.Permissions) *Permissions {
	if given == nil {
		return nil
	}
	p := &Permissions{Streams: byID(given.Streams, func(s wire.StreamPermissions) (uint32, StreamPermissions) {
		stream := StreamPermissions{Topics: byID(s.Topics, func(t wire.TopicPermissions) (uint32, TopicPermissions) {
			var topic TopicPermissions
			topic.flags().set(t.Rights)
			return t.ID, topic
		})}
		stream.flags().set(s.Rights)
		return s.ID, stream
	})}
	p.Global.flags().set(given.Global)
	return p
}

// byID returns nil for an empty list.
func byID[From, To any](list []From, one func(From) (uint32, To)) *map[uint32]To {
	if len(list) == 0 {
		return nil
	}
	converted := map[uint32]To{}
	for _, item := range list {
		id, value := one(item)
		converted[id] = value
	}
	return &converted
}
