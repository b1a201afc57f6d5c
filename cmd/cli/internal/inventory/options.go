package inventory

import (
	"encoding/binary"
	"maps"
	"slices"
	"strconv"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The keys whose values are amounts.
const (
	MessageExpiry = "message_expiry"
	MaxTopicSize  = "max_topic_size"
	SegmentSize   = "segment_size"
)

// Options are a topic's by key, spelled as [config.Topic.Options] does, so that
// equal values are equal texts.
type Options map[string]string

func OptionsOf(lists ...[]wire.Option) Options {
	spelled := Options{}
	for _, option := range slices.Concat(lists...) {
		spelled[option.Key] = spell(option.Key, option.Value)
	}
	return spelled
}

func DefaultsOf(specs []wire.OptionSpec) Options {
	defaults := Options{}
	for _, spec := range specs {
		defaults[spec.Key] = spell(spec.Key, wire.Value{Kind: spec.Kind, Bytes: spec.Default})
	}
	return defaults
}

func spell(key string, value wire.Value) string {
	var padded [8]byte
	copy(padded[:], value.Bytes)
	switch number := binary.LittleEndian.Uint64(padded[:]); {
	case value.Kind == wire.KindText:
		return string(value.Bytes)
	case value.Kind == wire.KindBool:
		return strconv.FormatBool(number != 0)
	case key == MessageExpiry:
		return config.Expiry(number).String()
	case key == MaxTopicSize || key == SegmentSize:
		return config.Size(number).String()
	default:
		return strconv.FormatUint(number, 10)
	}
}

func (o Options) Keys() []string { return slices.Sorted(maps.Keys(o)) }

func (o Options) With(others Options) Options {
	merged := maps.Clone(o)
	maps.Copy(merged, others)
	return merged
}

// Amount returns a size or an expiry as a number.
func (o Options) Amount(key string) uint64 {
	if key == MessageExpiry {
		var expiry config.Expiry
		_ = expiry.UnmarshalText([]byte(o[key])) // its String wrote it
		return uint64(expiry)
	}
	var size config.Size
	_ = size.UnmarshalText([]byte(o[key])) // likewise
	return uint64(size)
}
