package apply

import (
	"context"
	"fmt"
	"strings"

	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	messageExpiry    = inventory.MessageExpiry
	maxTopicSize     = inventory.MaxTopicSize
	segmentSize      = inventory.SegmentSize
	durability       = "durability"
	offsetDurability = "consumer_offset_durability"
	resizePolicy     = "partition_resize_policy"
	persisted        = "persisted"
)

func sizeProblem(o options) string {
	if o.Amount(maxTopicSize) >= o.Amount(segmentSize) {
		return ""
	}
	return fmt.Sprintf("its %s of %s is below its %s of %s", maxTopicSize, o[maxTopicSize], segmentSize, o[segmentSize])
}

func syncsAll(o options) bool {
	return o[durability] == persisted && o[offsetDurability] == persisted
}

func (p *planner) planOptions(place config.Place, wanted options, existing *wire.Topic, specs []wire.OptionSpec) {
	current, defaults := inventory.OptionsOf(existing.Options, existing.Derived), inventory.DefaultsOf(specs)
	set, reset := options{}, options{}
	for _, key := range wanted.Keys() {
		spec := inventory.Find(specs, func(s wire.OptionSpec) bool { return s.Key == key })
		switch {
		case wanted[key] == current[key]:
		case spec != nil && spec.Flags&wire.OptionUpdatable != 0:
			set[key] = wanted[key]
		case (key == durability || key == offsetDurability) && syncsAll(current) && syncsAll(defaults):
			// The broker reports what is in effect, and min_durability looks like this.
			p.Notes = append(p.Notes, fmt.Sprintf("topic %s keeps the stronger %s %q, as under the broker's min_durability", place, key, persisted))
		default:
			p.cannot("cannot change %s of topic %s from %s to %s: it is set when a topic is created", key, place, current[key], wanted[key])
		}
	}
	given := inventory.OptionsOf(existing.Options)
	for _, key := range []string{maxTopicSize, messageExpiry} {
		switch {
		case wanted[key] != "" || given[key] == "" || given[key] == defaults[key]:
		case defaults.Amount(key) < given.Amount(key):
			p.cannot("will not return %s of topic %s from %s to the default of %s, which drops messages sooner: write the value that you want", key, place, given[key], defaults[key])
		default:
			reset[key] = defaults[key]
		}
	}
	p.planUpdate(place, current, set, reset)
}

func (p *planner) planUpdate(place config.Place, current, set, reset options) {
	changed := set.With(reset)
	if len(changed) == 0 {
		return
	}
	if problem := sizeProblem(current.With(changed)); problem != "" {
		p.cannot("cannot update topic %s: %s", place, problem)
		return
	}
	var changes []string
	for _, key := range changed.Keys() {
		changes = append(changes, fmt.Sprintf("%s from %s to %s", key, current[key], changed[key]))
	}
	step := Step{fmt.Sprintf("update topic %s: %s", place, strings.Join(changes, ", ")), func(ctx context.Context) error {
		return p.broker.UpdateTopic(ctx, place.Stream, place.Topic, set, reset.Keys()...)
	}}
	lowers := func(key string) bool { return changed[key] != "" && changed.Amount(key) < current.Amount(key) }
	if lowers(messageExpiry) || lowers(maxTopicSize) {
		step.Text += ", which drops the messages beyond that"
		p.deletions = append(p.deletions, step)
	} else {
		p.Steps = append(p.Steps, step)
	}
}
