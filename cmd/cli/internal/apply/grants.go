package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// grants are a user's rights, by the names of what they are over.
type grants map[config.Place]wire.Rights

func grantsOf(list []module.NamedGrant) grants {
	merged := grants{}
	for _, grant := range list {
		merged[config.Place{Stream: grant.Stream, Topic: grant.Topic}] |= grant.Rights
	}
	return merged
}

func (g grants) places() []config.Place {
	return slices.SortedFunc(maps.Keys(g), func(a, b config.Place) int { return strings.Compare(a.String(), b.String()) })
}

func (g grants) String() string {
	var texts []string
	for _, place := range g.places() {
		texts = append(texts, fmt.Sprintf("%q", module.NamedGrant{Stream: place.Stream, Topic: place.Topic, Rights: g[place]}))
	}
	return strings.Join(texts, ", ")
}

func (g grants) minus(others grants) grants {
	left := grants{}
	for place, rights := range g {
		if rights &^= others[place]; rights != 0 {
			left[place] = rights
		}
	}
	return left
}

// covers says whether g has each of the others, there or over something wider.
func (g grants) covers(others grants) bool {
	for place, rights := range others {
		if rights&^(g[place]|g[config.Place{Stream: place.Stream}]|g[config.Place{}]) != 0 {
			return false
		}
	}
	return true
}

// named turns permissions, which have ids, into grants.
func (v *inventory) named(ctx context.Context, permissions *wire.Permissions) (grants, error) {
	if permissions == nil {
		return grants{}, nil
	}
	named := grants{{}: permissions.Global}
	for _, onStream := range permissions.Streams {
		streams, err := v.allStreams(ctx)
		if err != nil {
			return nil, err
		}
		stream := find(streams, func(s wire.Stream) bool { return s.ID == onStream.ID })
		if stream == nil { // The reader may not see it.
			stream = &wire.Stream{Name: fmt.Sprint("#", onStream.ID)}
		}
		named[config.Place{Stream: stream.Name}] = onStream.Rights
		for _, onTopic := range onStream.Topics {
			topics, err := v.topicsOf(ctx, stream.Name)
			if err != nil {
				return nil, err
			}
			topic := find(topics, func(t wire.Topic) bool { return t.ID == onTopic.ID })
			if topic == nil {
				topic = &wire.Topic{Name: fmt.Sprint("#", onTopic.ID)}
			}
			named[config.Place{Stream: stream.Name, Topic: topic.Name}] = onTopic.Rights
		}
	}
	return named.minus(nil), nil
}

// numbered is the reverse.
func (v *inventory) numbered(ctx context.Context, named grants) (*wire.Permissions, error) {
	permissions := &wire.Permissions{Global: named[config.Place{}]}
	for _, place := range named.places() {
		if place.Stream == "" {
			continue
		}
		stream, topic, err := v.locate(ctx, place)
		switch {
		case err != nil:
			return nil, err
		case stream == nil:
			return nil, fmt.Errorf("%s has been deleted meanwhile", place)
		}
		onStream := find(permissions.Streams, func(s wire.StreamPermissions) bool { return s.ID == stream.ID })
		if onStream == nil {
			permissions.Streams = append(permissions.Streams, wire.StreamPermissions{ID: stream.ID})
			onStream = &permissions.Streams[len(permissions.Streams)-1]
		}
		if topic == nil {
			onStream.Rights = named[place]
		} else {
			onStream.Topics = append(onStream.Topics, wire.TopicPermissions{ID: topic.ID, Rights: named[place]})
		}
	}
	return permissions, nil
}

// locate returns no stream if any part of place is missing, and no topic if it names none.
func (v *inventory) locate(ctx context.Context, place config.Place) (*wire.Stream, *wire.Topic, error) {
	stream, err := v.stream(ctx, place.Stream)
	if stream == nil || place.Topic == "" {
		return stream, nil, err
	}
	topic, err := v.topic(ctx, place.Stream, place.Topic)
	if topic == nil {
		return nil, nil, err
	}
	return stream, topic, nil
}

// willExist says whether a place is there once the plan has run.
func (p *planner) willExist(ctx context.Context, place config.Place) (bool, error) {
	wanted := p.wantedStream(place.Stream)
	switch {
	case place.Stream == "":
		return true, nil
	case wanted != nil && (place.Topic == "" || hasTopic(wanted, place.Topic)):
		return !p.refused[place], nil
	case wanted == nil && p.allowed.PruneStreams, wanted != nil && p.allowed.PruneTopics:
		return false, nil
	}
	stream, _, err := p.now.locate(ctx, place)
	return stream != nil, err
}

// lasting returns the grants over what will exist.
func (p *planner) lasting(ctx context.Context, all grants) (grants, error) {
	kept := grants{}
	for place, rights := range all {
		if exists, err := p.willExist(ctx, place); err != nil {
			return nil, err
		} else if exists {
			kept[place] = rights
		}
	}
	return kept, nil
}
