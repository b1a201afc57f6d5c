package catalog

import (
	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Command is one record of the catalog's log. Beside By, it has one field set.
type Command struct {
	// By is nil for the broker's own commands.
	By *Requester `json:"by,omitempty"`

	// Reject changes nothing, and leaves a receipt of a refusal.
	Reject wire.Status `json:"reject,omitempty"`

	CreateStream *CreateStream `json:"create_stream,omitempty"`
	CreateTopic  *CreateTopic  `json:"create_topic,omitempty"`
	Update       *Update       `json:"update,omitempty"`
	Resize       *Resize       `json:"resize,omitempty"`
	Delete       *Target       `json:"delete,omitempty"`
	Purge        *Target       `json:"purge,omitempty"`
	// Forget drops the tombstones of partitions whose data is gone.
	Forget []Tombstone `json:"forget,omitempty"`

	CreateGroup *CreateGroup `json:"create_group,omitempty"`
	DeleteGroup *GroupTarget `json:"delete_group,omitempty"`
	Join        *Membership  `json:"join,omitempty"`
	Leave       *Membership  `json:"leave,omitempty"`
	HandOver    *HandOver    `json:"hand_over,omitempty"`
	BeginReset  *BeginReset  `json:"begin_reset,omitempty"`
	EndReset    *EndReset    `json:"end_reset,omitempty"`

	Login       *Login       `json:"login,omitempty"`
	EndSessions *EndSessions `json:"end_sessions,omitempty"`
	WriteState  *WriteState  `json:"write_state,omitempty"`

	// Identify gives the cluster its id, unless it has one.
	Identify ClusterID `json:"identify,omitempty"`

	Found       *Found       `json:"found,omitempty"`
	RaiseLevel  *RaiseLevel  `json:"raise_level,omitempty"`
	ChangeNodes *ChangeNodes `json:"change_nodes,omitempty"`
	Advance     *Advance     `json:"advance,omitempty"`
	Settle      []Settlement `json:"settle,omitempty"`
}

// Encode returns the command as the log stores it.
func (c *Command) Encode() []byte { return encode(c) }

func (c *Command) change() func(*transaction) wire.Status {
	switch {
	case c.CreateStream != nil:
		return c.CreateStream.apply
	case c.CreateTopic != nil:
		return c.CreateTopic.apply
	case c.Update != nil:
		return c.Update.apply
	case c.Resize != nil:
		return c.Resize.apply
	case c.Delete != nil:
		return c.Delete.delete
	case c.Purge != nil:
		return c.Purge.purge
	case c.Forget != nil:
		return tombstones(c.Forget).forget
	case c.CreateGroup != nil:
		return c.CreateGroup.apply
	case c.DeleteGroup != nil:
		return c.DeleteGroup.deleteGroup
	case c.Join != nil:
		return c.Join.join
	case c.Leave != nil:
		return c.Leave.leave
	case c.HandOver != nil:
		return c.HandOver.apply
	case c.BeginReset != nil:
		return c.BeginReset.apply
	case c.EndReset != nil:
		return c.EndReset.apply
	case c.Login != nil:
		return c.Login.apply
	case c.EndSessions != nil:
		return c.EndSessions.apply
	case c.WriteState != nil:
		return c.WriteState.apply
	case c.Identify != "":
		return c.Identify.apply
	case c.Found != nil:
		return c.Found.apply
	case c.RaiseLevel != nil:
		return c.RaiseLevel.apply
	case c.ChangeNodes != nil:
		return c.ChangeNodes.apply
	case c.Advance != nil:
		return c.Advance.apply
	case c.Settle != nil:
		return settlements(c.Settle).apply
	}
	return func(*transaction) wire.Status { return c.Reject }
}

// Outcome is what came of a command.
type Outcome struct {
	Status wire.Status `json:"status,omitempty"`
	// Op is the command's place in the log, and Time is when it was logged.
	Op   uint64 `json:"op"`
	Time uint64 `json:"time"`
	// ID and Incarnation are those of what it created. A login's ID is its session.
	ID          uint64 `json:"id,omitempty"`
	Incarnation uint64 `json:"incarnation,omitempty"`
	// Buried, in a cluster, must all hear of it before the partitions that it
	// deleted or purged can acknowledge nothing more.
	Buried *Quorums `json:"buried,omitempty"`

	// Recorded says that a repeat gets this outcome too, and Repeat that it is one.
	Recorded bool `json:"-"`
	Repeat   bool `json:"-"`
}

// Err returns the status as an error, or nil for success.
func (o Outcome) Err() error {
	if o.Status != wire.StatusOK {
		return o.Status
	}
	return nil
}

// Target names a stream, or a topic in it, by id and incarnation. So a command
// never reaches a later one that took the same id.
type Target struct {
	Stream            uint32 `json:"stream"`
	StreamIncarnation uint64 `json:"stream_incarnation"`
	Topic             uint32 `json:"topic,omitempty"`
	// TopicIncarnation is 0 for the stream itself.
	TopicIncarnation uint64 `json:"topic_incarnation,omitempty"`
}

// CreateStream adds a stream, under the lowest free id.
type CreateStream struct {
	Name string `json:"name"`
}

// CreateTopic adds a topic to a stream, under the lowest free id.
type CreateTopic struct {
	Target
	Name       string         `json:"name"`
	Partitions uint32         `json:"partitions"`
	Options    options.Values `json:"options"`
	// Down names the nodes that could not be reached when it was asked for.
	Down []string `json:"down,omitempty"`
}

// Update renames a stream or a topic, unless Name is empty, and replaces some
// of a topic's options.
type Update struct {
	Target
	Name    string         `json:"name,omitempty"`
	Options options.Values `json:"options,omitempty"`
}

// Resize adds partitions to a topic or, if By is negative, removes its highest.
type Resize struct {
	Target
	By int `json:"by"`
	// Down is as in [CreateTopic].
	Down []string `json:"down,omitempty"`
}
