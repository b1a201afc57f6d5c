package config

import "cmp"

// Topics holds the defaults of new topics, by option key, and one limit. A
// durability is "persisted" or the weaker "replicated".
type Topics struct {
	// Durability is that of sends. The default is "persisted".
	Durability string `setting:"durability" help:"For topics that ask for none. \"persisted\" acknowledges a write once it is synced; \"replicated\", once the OS has it."`
	// ConsumerOffsetDurability is that of stored offsets. The default is "replicated".
	ConsumerOffsetDurability string `setting:"consumer_offset_durability" help:"The same for stored offsets."`
	// MinDurability is the least that any topic gets, for both. The default is "replicated".
	MinDurability string `setting:"min_durability" help:"The least that any topic gets, new or old, for sends and stored offsets. durability cannot be weaker."`
	// MessageExpiry and MaxTopicSize are [Unlimited] by default.
	MessageExpiry Expiry `setting:"message_expiry" help:"How long new topics keep a message, unless they ask otherwise: a duration such as \"7 days\"."`
	MaxTopicSize  Size   `setting:"max_topic_size" help:"How much new topics keep: a size such as \"10GiB\", no less than the segment size."`
	// SegmentSize is 1 GiB by default.
	SegmentSize Size `setting:"segment_size" help:"The size of the segments of new topics: a multiple of 512 from 1MiB to 1GiB."`
}

const (
	persisted  = "persisted"
	replicated = "replicated"
)

var defaultTopics = Topics{
	Durability: persisted, ConsumerOffsetDurability: replicated, MinDurability: replicated,
	MessageExpiry: Unlimited, MaxTopicSize: Unlimited, SegmentSize: 1 << 30,
}

func (t *Topics) fillDefaults() {
	t.Durability = cmp.Or(t.Durability, defaultTopics.Durability)
	t.ConsumerOffsetDurability = cmp.Or(t.ConsumerOffsetDurability, defaultTopics.ConsumerOffsetDurability)
	t.MinDurability = cmp.Or(t.MinDurability, defaultTopics.MinDurability)
	t.MessageExpiry = cmp.Or(t.MessageExpiry, defaultTopics.MessageExpiry)
	t.MaxTopicSize = cmp.Or(t.MaxTopicSize, defaultTopics.MaxTopicSize)
	t.SegmentSize = cmp.Or(t.SegmentSize, defaultTopics.SegmentSize)
}
