package apply

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	messageExpiry    = "message_expiry"
	maxTopicSize     = "max_topic_size"
	segmentSize      = "segment_size"
	durability       = "durability"
	offsetDurability = "consumer_offset_durability"
	resizePolicy     = "partition_resize_policy"
	persisted        = "persisted"
)

// options are a topic's by key, spelled as [config.Topic.Options] does, so that
// equal values are equal texts.
type options map[string]string

func optionsOf(lists ...[]wire.Option) options {
	spelled := options{}
	for _, option := range slices.Concat(lists...) {
		spelled[option.Key] = spell(option.Key, option.Value)
	}
	return spelled
}

func defaultsOf(specs []wire.OptionSpec) options {
	defaults := options{}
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
	case key == messageExpiry:
		return config.Expiry(number).String()
	case key == maxTopicSize || key == segmentSize:
		return config.Size(number).String()
	default:
		return strconv.FormatUint(number, 10)
	}
}

func (o options) keys() []string { return slices.Sorted(maps.Keys(o)) }

func (o options) with(others options) options {
	merged := maps.Clone(o)
	maps.Copy(merged, others)
	return merged
}

// amount returns a size or an expiry as a number.
func (o options) amount(key string) uint64 {
	if key == messageExpiry {
		var expiry config.Expiry
		_ = expiry.UnmarshalText([]byte(o[key])) // its String wrote it
		return uint64(expiry)
	}
	var size config.Size
	_ = size.UnmarshalText([]byte(o[key])) // likewise
	return uint64(size)
}

func (o options) sizeProblem() string {
	if o.amount(maxTopicSize) >= o.amount(segmentSize) {
		return ""
	}
	return fmt.Sprintf("its %s of %s is below its %s of %s", maxTopicSize, o[maxTopicSize], segmentSize, o[segmentSize])
}

func (o options) syncsAll() bool {
	return o[durability] == persisted && o[offsetDurability] == persisted
}

func (p *planner) planOptions(place config.Place, wanted options, existing *wire.Topic, specs []wire.OptionSpec) {
	current, defaults := optionsOf(existing.Options, existing.Derived), defaultsOf(specs)
	set, reset := options{}, options{}
	for _, key := range wanted.keys() {
		spec := find(specs, func(s wire.OptionSpec) bool { return s.Key == key })
		switch {
		case wanted[key] == current[key]:
		case spec != nil && spec.Flags&wire.OptionUpdatable != 0:
			set[key] = wanted[key]
		case (key == durability || key == offsetDurability) && current.syncsAll() && defaults.syncsAll():
			// The broker reports what is in effect, and min_durability looks like this.
			p.Notes = append(p.Notes, fmt.Sprintf("topic %s keeps the stronger %s %q, as under the broker's min_durability", place, key, persisted))
		default:
			p.cannot("cannot change %s of topic %s from %s to %s: it is set when a topic is created", key, place, current[key], wanted[key])
		}
	}
	given := optionsOf(existing.Options)
	for _, key := range []string{maxTopicSize, messageExpiry} {
		switch {
		case wanted[key] != "" || given[key] == "" || given[key] == defaults[key]:
		case defaults.amount(key) < given.amount(key):
			p.cannot("will not return %s of topic %s from %s to the default of %s, which drops messages sooner: write the value that you want", key, place, given[key], defaults[key])
		default:
			reset[key] = defaults[key]
		}
	}
	p.planUpdate(place, current, set, reset)
}

func (p *planner) planUpdate(place config.Place, current, set, reset options) {
	changed := set.with(reset)
	if len(changed) == 0 {
		return
	}
	if problem := current.with(changed).sizeProblem(); problem != "" {
		p.cannot("cannot update topic %s: %s", place, problem)
		return
	}
	var changes []string
	for _, key := range changed.keys() {
		changes = append(changes, fmt.Sprintf("%s from %s to %s", key, current[key], changed[key]))
	}
	p.Steps = append(p.Steps, Step{fmt.Sprintf("update topic %s: %s", place, strings.Join(changes, ", ")), func(ctx context.Context) error {
		return p.broker.UpdateTopic(ctx, place.Stream, place.Topic, set, reset.keys()...)
	}})
}
