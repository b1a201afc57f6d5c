package shape

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Place says which kind of stored offset a request means, and in which partition.
type Place struct {
	ConsumerKind string  `json:"consumer_kind,omitempty" enum:"consumer consumer_group external_group"`
	PartitionID  *uint32 `json:"partition_id" doc:"0 by default in a read. A write must have it."`
}

// Ref returns the place of a consumer in a topic.
func (p *Place) Ref(topic wire.TopicRef, consumer wire.Identifier) wire.OffsetRef {
	ref := wire.OffsetRef{Consumer: wire.Consumer{Kind: wire.ConsumerSingle, ID: consumer}, TopicRef: topic, HasPartition: true}
	switch p.ConsumerKind {
	case "consumer_group":
		ref.Consumer.Kind = wire.ConsumerGroup
	case "external_group":
		ref.Consumer.Kind = wire.ConsumerExternalGroup
	}
	if p.PartitionID != nil {
		ref.Partition = *p.PartitionID
	}
	return ref
}

// Consumer is a [Place], and whose it is.
type Consumer struct {
	ConsumerID *Identifier `json:"consumer_id" doc:"An id or a name; 1 by default."`
	Place
}

// Ref returns the consumer's place in a topic.
func (c *Consumer) Ref(topic wire.TopicRef) wire.OffsetRef {
	if c.ConsumerID == nil {
		return c.Place.Ref(topic, wire.Identifier{ID: 1})
	}
	return c.Place.Ref(topic, c.ConsumerID.Identifier)
}

// StoreOffset records the last message that a consumer has dealt with.
type StoreOffset struct {
	Consumer
	Offset  uint64   `json:"offset"`
	Context *Context `json:"context" doc:"That of the poll, to refuse the write after a purge."`
}

// StoredOffset is where a consumer stands.
type StoredOffset struct {
	Partition     uint32 `json:"partition_id"`
	CurrentOffset uint64 `json:"current_offset"`
	Offset        uint64 `json:"stored_offset"`
}

// Poll is the query of a read.
type Poll struct {
	Consumer
	Kind       string      `json:"kind" default:"offset" enum:"offset timestamp first last next o t f l n" doc:"Where to start."`
	Value      uint64      `json:"value" default:"0" doc:"The offset, or the time in microseconds."`
	Count      uint32      `json:"count" default:"10"`
	AutoCommit bool        `json:"auto_commit" default:"false" doc:"Store the offset of the last message returned."`
	Context    ContextText `json:"context,omitempty" doc:"That of an earlier reply, to refuse the read after a purge."`
}

// Wire returns the request.
func (q *Poll) Wire(topic wire.TopicRef) wire.Poll {
	kind := wire.FromOffset + wire.StrategyKind(strings.IndexByte("otfln", q.Kind[0]))
	return wire.Poll{OffsetRef: q.Ref(topic), Strategy: wire.Strategy{Kind: kind, Value: q.Value}, Count: q.Count, AutoCommit: q.AutoCommit}
}

// LongPoll is the query of a read that waits.
type LongPoll struct {
	Poll
	WaitMicros    uint64  `json:"wait_us" default:"1000000" doc:"How long to wait for min_count messages. The broker waits 30 s at most."`
	MinCount      uint32  `json:"min_count" default:"1"`
	MaxBytes      uint32  `json:"max_bytes" default:"1048576" doc:"Counted as stored, not as JSON. A larger first message comes alone."`
	TimeoutMicros *uint64 `json:"request_timeout_us" doc:"By default, 10 s more than the wait."`
}

// Wire returns the request.
func (q *LongPoll) Wire(topic wire.TopicRef) (*wire.LongPoll, error) {
	const second = uint64(time.Second / time.Microsecond)
	poll := &wire.LongPoll{Poll: q.Poll.Wire(topic), WaitMicros: q.WaitMicros, MinCount: q.MinCount, MaxBytes: q.MaxBytes, TimeoutMicros: q.WaitMicros + 10*second}
	if q.TimeoutMicros != nil {
		poll.TimeoutMicros = *q.TimeoutMicros
	}
	type rule struct {
		broken bool
		text   string
	}
	rules := []rule{
		{q.WaitMicros > 600*second, "wait_us must be at most 600000000"},
		{q.MinCount < 1 || q.MinCount > q.Count, "min_count must be from 1 to count"},
		{q.MaxBytes < 344, "max_bytes must be at least 344"},
		{poll.TimeoutMicros < 1 || poll.TimeoutMicros > 630*second, "request_timeout_us must be from 1 to 630000000"},
		{q.WaitMicros > 0 && poll.TimeoutMicros < q.WaitMicros+second, "request_timeout_us must be at least a second more than wait_us"},
	}
	if i := slices.IndexFunc(rules, func(r rule) bool { return r.broken }); i >= 0 {
		return nil, fault.HTTP(http.StatusBadRequest, "%s", rules[i].text)
	}
	return poll, nil
}
