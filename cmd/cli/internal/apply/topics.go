package apply

import (
	"cmp"
	"context"
	"fmt"

	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (p *planner) planStreams(ctx context.Context) error {
	for _, stream := range p.wanted.Streams {
		if err := p.planStream(ctx, stream); err != nil {
			return err
		}
	}
	if !p.allowed.PruneStreams {
		return nil
	}
	streams, err := p.now.Streams(ctx)
	for _, stream := range streams {
		if p.wantedStream(stream.Name) == nil {
			text := fmt.Sprintf("delete stream %s, with %s and %s", stream.Name, kit.Count(stream.TopicCount, "topic"), kit.Count(stream.Messages, "message"))
			p.deletions = append(p.deletions, Step{text, func(ctx context.Context) error { return p.broker.DeleteStream(ctx, stream.Name) }})
		}
	}
	return err
}

func (p *planner) wantedStream(name string) *config.Stream {
	return inventory.Find(p.wanted.Streams, func(s config.Stream) bool { return s.Name == name })
}

func hasTopic(stream *config.Stream, name string) bool {
	return stream != nil && inventory.Find(stream.Topics, func(t config.Topic) bool { return t.Name == name }) != nil
}

func (p *planner) planStream(ctx context.Context, stream config.Stream) error {
	switch existing, err := p.now.Stream(ctx, stream.Name); {
	case err != nil:
		return err
	case existing == nil:
		p.Steps = append(p.Steps, Step{"create stream " + stream.Name, func(ctx context.Context) error {
			_, err := p.broker.CreateStream(ctx, stream.Name)
			return err
		}})
	}
	topics, err := p.now.Topics(ctx, stream.Name)
	if err != nil {
		return err
	}
	specs, err := p.now.TopicSpecs(ctx)
	if err != nil {
		return err
	}
	for _, topic := range stream.Topics {
		place := config.Place{Stream: stream.Name, Topic: topic.Name}
		if existing := inventory.Find(topics, func(t wire.Topic) bool { return t.Name == topic.Name }); existing != nil {
			p.planOptions(place, topic.Options(), existing, specs)
			p.planResize(place, topic.Partitions, existing)
		} else {
			p.planNewTopic(place, topic, inventory.DefaultsOf(specs))
		}
	}
	for _, topic := range topics {
		if place := (config.Place{Stream: stream.Name, Topic: topic.Name}); p.allowed.PruneTopics && !hasTopic(&stream, topic.Name) {
			text := fmt.Sprintf("delete topic %s, with %s", place, kit.Count(topic.Messages, "message"))
			p.deletions = append(p.deletions, Step{text, func(ctx context.Context) error { return p.broker.DeleteTopic(ctx, place.Stream, place.Topic) }})
		}
	}
	return nil
}

func (p *planner) planNewTopic(place config.Place, topic config.Topic, defaults options) {
	partitions, given := cmp.Or(topic.Partitions, 1), options(topic.Options())
	if problem := sizeProblem(defaults.With(given)); problem != "" {
		p.refused[place] = true
		p.cannot("cannot create topic %s: %s", place, problem)
		return
	}
	text := fmt.Sprintf("create topic %s with %s", place, kit.Count(partitions, "partition"))
	for _, key := range given.Keys() {
		text += fmt.Sprintf(", %s = %s", key, given[key])
	}
	p.Steps = append(p.Steps, Step{text, func(ctx context.Context) error {
		first := min(partitions, inventory.MaxPartitionsAtOnce)
		if _, err := p.broker.CreateTopic(ctx, place.Stream, place.Topic, first, given); err != nil {
			return err
		}
		return inventory.InPortions(ctx, p.broker.CreatePartitions, place, partitions-first)
	}})
}

func (p *planner) planResize(place config.Place, wanted uint32, existing *wire.Topic) {
	has := existing.PartitionCount
	change := fmt.Sprintf("the partitions of topic %s from %d to %d", place, has, wanted)
	switch {
	case wanted == 0 || wanted == has:
	case inventory.OptionsOf(existing.Options, existing.Derived)[resizePolicy] == "fixed":
		p.cannot("cannot change %s: its %s is fixed", change, resizePolicy)
	case wanted < has && (!p.allowed.Resize || !p.allowed.PruneTopics):
		p.cannot("will not change %s without both --resize and --prune=topics: the highest ones would go, with their messages", change)
	case !p.allowed.Resize:
		p.cannot("will not change %s without --resize: most keys would move to another partition", change)
	case wanted < has:
		p.deletions = append(p.deletions, Step{"change " + change + ", deleting the messages of the highest", func(ctx context.Context) error {
			return inventory.InPortions(ctx, p.broker.DeletePartitions, place, has-wanted)
		}})
	default:
		p.Steps = append(p.Steps, Step{"change " + change, func(ctx context.Context) error {
			return inventory.InPortions(ctx, p.broker.CreatePartitions, place, wanted-has)
		}})
	}
}
