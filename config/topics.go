package config

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/config/internal/schema"
	"github.com/galgo-mq/galgo/sdk/module"
)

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

// Unlimited is the [Size] or [Expiry] that is never reached.
const Unlimited = math.MaxUint64

// Size is a number of bytes. Zero stands for the default.
type Size uint64

// FitsSegment says whether s is a multiple of 512 from 1 MiB to 1 GiB.
func (s Size) FitsSegment() bool { return s >= 1<<20 && s <= 1<<30 && s%512 == 0 }

func (s Size) String() string {
	if s == Unlimited {
		return "unlimited"
	}
	return module.Size(s).String()
}

// MarshalText returns s as a file spells it.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText accepts a number with an optional unit, such as "128MiB" or
// "1 GB", or "unlimited".
func (s *Size) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "unlimited":
		*s = Unlimited
	case "none", "server_default":
		*s = 0
	default:
		if (*module.Size)(s).UnmarshalText(text) != nil {
			return fmt.Errorf(`must be a size such as "128MiB" or "1 GB", or "unlimited", not %.40q`, text)
		}
	}
	return nil
}

// Expiry is how many microseconds a message is kept. Zero stands for the default.
type Expiry uint64

func (e Expiry) String() string {
	if e > maxExpiry {
		return "unlimited"
	}
	return (time.Duration(e) * time.Microsecond).String()
}

// MarshalText returns e as a file spells it.
func (e Expiry) MarshalText() ([]byte, error) { return []byte(e.String()), nil }

const maxExpiry = math.MaxUint32 * 1e6

// UnmarshalText accepts a duration such as "7 days" or "1h 30m", of up to 2^32-1
// seconds, or "unlimited".
func (e *Expiry) UnmarshalText(text []byte) error {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "unlimited", "none", "never", "never_expire":
		*e = Unlimited
		return nil
	case "0", "server_default":
		*e = 0
		return nil
	}
	duration, _ := schema.ParseDuration(string(text))
	micros := duration.Round(time.Microsecond).Microseconds()
	if micros < 1 || micros > maxExpiry {
		return fmt.Errorf(`must be a duration of up to 136 years, such as "7 days" or "1h 30m", or "unlimited", not %.40q`, text)
	}
	*e = Expiry(micros)
	return nil
}
