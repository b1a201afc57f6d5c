package shape

import (
	"cmp"
	"encoding/json"
	"maps"
	"strconv"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// CreateStream asks for a stream.
type CreateStream struct {
	Name    string       `json:"name"`
	Options GivenOptions `json:"options,omitempty"`
}

// Wire returns the request.
func (r *CreateStream) Wire() (*wire.CreateStream, error) {
	options, err := r.Options.list()
	return &wire.CreateStream{Name: r.Name, Options: options}, cmp.Or(checkName(wire.StatusInvalidStreamName, r.Name), err)
}

// Stream describes a stream.
type Stream struct {
	ID            uint32  `json:"id"`
	CreatedAt     uint64  `json:"created_at"`
	Name          string  `json:"name"`
	Size          Size    `json:"size"`
	MessagesCount uint64  `json:"messages_count"`
	TopicsCount   uint32  `json:"topics_count"`
	Options       Options `json:"options"`
}

func streamOf(s *wire.Stream) Stream {
	return Stream{s.ID, s.CreatedAt, s.Name, Size(s.Bytes), s.Messages, s.TopicCount, optionsOf(s.Options, s.Derived)}
}

// StreamsOf converts a reply.
func StreamsOf(list *wire.StreamList) []Stream { return convert(*list, streamOf) }

// StreamDetails describes a stream and its topics.
type StreamDetails struct {
	Stream
	Topics []Topic `json:"topics"`
}

// StreamDetailsOf converts a reply.
func StreamDetailsOf(s *wire.StreamDetails) StreamDetails {
	return StreamDetails{streamOf(&s.Stream), convert(s.Topics, topicOf)}
}

// CreateTopic asks for a topic.
type CreateTopic struct {
	Name            string       `json:"name"`
	PartitionsCount uint32       `json:"partitions_count"`
	Options         GivenOptions `json:"options,omitempty"`
	// Older clients give three options as members.
	CompressionAlgorithm string `json:"compression_algorithm,omitempty" enum:"none gzip"`
	MessageExpiry        uint64 `json:"message_expiry,omitempty" doc:"Microseconds; 0 is the default, and 2^64-1 never."`
	MaxTopicSize         uint64 `json:"max_topic_size,omitempty" doc:"Bytes; 0 is the default, and 2^64-1 unlimited."`
}

// Wire returns the request.
func (r *CreateTopic) Wire(stream wire.Identifier) (*wire.CreateTopic, error) {
	given := GivenOptions{}
	maps.Copy(given, r.Options)
	if r.CompressionAlgorithm == "gzip" {
		given["compression_algorithm"] = json.RawMessage(`"gzip"`)
	}
	for key, number := range map[string]uint64{"message_expiry": r.MessageExpiry, "max_topic_size": r.MaxTopicSize} {
		if number != 0 {
			given[key] = strconv.AppendUint(nil, number, 10)
		}
	}
	options, err := given.list()
	return &wire.CreateTopic{Stream: stream, Partitions: r.PartitionsCount, Name: r.Name, Options: options},
		cmp.Or(checkName(wire.StatusInvalidTopicName, r.Name), err)
}

// Topic describes a topic.
type Topic struct {
	ID                   uint32  `json:"id"`
	CreatedAt            uint64  `json:"created_at"`
	Name                 string  `json:"name"`
	Size                 Size    `json:"size"`
	MessageExpiry        uint64  `json:"message_expiry"`
	CompressionAlgorithm string  `json:"compression_algorithm" enum:"none gzip"`
	MaxTopicSize         uint64  `json:"max_topic_size"`
	MessagesCount        uint64  `json:"messages_count"`
	PartitionsCount      uint32  `json:"partitions_count"`
	Options              Options `json:"options"`
}

func topicOf(t *wire.Topic) Topic {
	options := optionsOf(t.Options, t.Derived)
	return Topic{
		ID: t.ID, CreatedAt: t.CreatedAt, Name: t.Name, Size: Size(t.Bytes), MessagesCount: t.Messages, PartitionsCount: t.PartitionCount,
		MessageExpiry: options.number("message_expiry"), MaxTopicSize: options.number("max_topic_size"),
		CompressionAlgorithm: options["compression_algorithm"].Value, Options: options,
	}
}

// TopicsOf converts a reply.
func TopicsOf(list *wire.TopicList) []Topic { return convert(*list, topicOf) }

// TopicDetails describes a topic and its partitions.
type TopicDetails struct {
	Topic
	Partitions []Partition `json:"partitions"`
}

// Partition describes a partition.
type Partition struct {
	ID            uint32   `json:"id"`
	CreatedAt     uint64   `json:"created_at"`
	SegmentsCount uint32   `json:"segments_count"`
	CurrentOffset uint64   `json:"current_offset"`
	Size          Size     `json:"size"`
	MessagesCount uint64   `json:"messages_count"`
	Context       Context  `json:"context"`
	Members       ByteList `json:"members"`
	InSyncMembers ByteList `json:"in_sync_members"`
}

// TopicDetailsOf converts a reply.
func TopicDetailsOf(t *wire.TopicDetails) TopicDetails {
	return TopicDetails{topicOf(&t.Topic), convert(t.Partitions, func(p *wire.Partition) Partition {
		return Partition{p.ID, p.CreatedAt, p.Segments, p.CurrentOffset, Size(p.Bytes), p.Messages, Context(p.Fence), byteList(p.Members), byteList(p.InSync)}
	})}
}

// PartitionsCount says how many partitions to add or remove.
type PartitionsCount struct {
	Count uint32 `json:"partitions_count"`
}

// SegmentsCount says how many of the oldest sealed segments to delete.
type SegmentsCount struct {
	Count uint32 `json:"segments_count"`
}

// CreateGroup asks for a consumer group.
type CreateGroup struct {
	Name string `json:"name"`
}

// Wire returns the request.
func (r *CreateGroup) Wire(topic wire.TopicRef) (*wire.CreateGroup, error) {
	return &wire.CreateGroup{TopicRef: topic, Name: r.Name}, checkName(fault.InvalidGroupName, r.Name)
}

// Group describes a consumer group.
type Group struct {
	ID              uint32 `json:"id"`
	Name            string `json:"name"`
	PartitionsCount uint32 `json:"partitions_count"`
	MembersCount    uint32 `json:"members_count"`
}

func groupOf(g *wire.Group) Group { return Group{g.ID, g.Name, g.PartitionCount, g.MemberCount} }

// GroupsOf converts a reply.
func GroupsOf(list *wire.GroupList) []Group { return convert(*list, groupOf) }

// GroupDetails describes a consumer group and its members.
type GroupDetails struct {
	Group
	Members []GroupMember `json:"members"`
}

// GroupMember describes a member of a consumer group.
type GroupMember struct {
	ID              uint32   `json:"id"`
	PartitionsCount uint32   `json:"partitions_count"`
	Partitions      []uint32 `json:"partitions"`
}

// GroupDetailsOf converts a reply.
func GroupDetailsOf(g *wire.GroupDetails) GroupDetails {
	return GroupDetails{groupOf(&g.Group), convert(g.Members, func(m *wire.Member) GroupMember {
		return GroupMember{m.ID, uint32(len(m.Partitions)), append([]uint32{}, m.Partitions...)}
	})}
}
