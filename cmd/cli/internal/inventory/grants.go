package inventory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Grants are a user's rights, by the names of what they are over.
type Grants map[config.Place]wire.Rights

func GrantsOf(list []module.NamedGrant) Grants {
	merged := Grants{}
	for _, grant := range list {
		merged[PlaceOf(grant)] |= grant.Rights
	}
	return merged
}

// PlaceOf returns what a grant is over.
func PlaceOf(grant module.NamedGrant) config.Place {
	return config.Place{Stream: grant.Stream, Topic: grant.Topic}
}

// On returns the grant over exactly that place.
func (g Grants) On(place config.Place) module.NamedGrant {
	return module.NamedGrant{Stream: place.Stream, Topic: place.Topic, Rights: g[place]}
}

func (g Grants) Places() []config.Place {
	return slices.SortedFunc(maps.Keys(g), func(a, b config.Place) int { return strings.Compare(a.String(), b.String()) })
}

func (g Grants) String() string {
	var texts []string
	for _, place := range g.Places() {
		texts = append(texts, fmt.Sprintf("%q", g.On(place)))
	}
	return strings.Join(texts, ", ")
}

func (g Grants) Minus(others Grants) Grants {
	left := Grants{}
	for place, rights := range g {
		if rights &^= others[place]; rights != 0 {
			left[place] = rights
		}
	}
	return left
}

// Covers says whether g has each of the others, there or over something wider.
func (g Grants) Covers(others Grants) bool {
	for place, rights := range others {
		if rights&^(g[place]|g[config.Place{Stream: place.Stream}]|g[config.Place{}]) != 0 {
			return false
		}
	}
	return true
}

// Named turns permissions, which have ids, into grants.
func (v *Inventory) Named(ctx context.Context, permissions *wire.Permissions) (Grants, error) {
	if permissions == nil {
		return Grants{}, nil
	}
	named := Grants{{}: permissions.Global}
	for _, onStream := range permissions.Streams {
		streams, err := v.Streams(ctx)
		if err != nil {
			return nil, err
		}
		stream := Find(streams, func(s wire.Stream) bool { return s.ID == onStream.ID })
		if stream == nil { // The reader may not see it.
			stream = &wire.Stream{Name: fmt.Sprint("#", onStream.ID)}
		}
		named[config.Place{Stream: stream.Name}] = onStream.Rights
		for _, onTopic := range onStream.Topics {
			topics, err := v.Topics(ctx, stream.Name)
			if err != nil && !errors.Is(err, wire.StatusUnauthorized) {
				return nil, err
			}
			topic := Find(topics, func(t wire.Topic) bool { return t.ID == onTopic.ID })
			if topic == nil {
				topic = &wire.Topic{Name: fmt.Sprint("#", onTopic.ID)}
			}
			named[config.Place{Stream: stream.Name, Topic: topic.Name}] = onTopic.Rights
		}
	}
	return named.Minus(nil), nil
}

// Numbered is the reverse.
func (v *Inventory) Numbered(ctx context.Context, named Grants) (*wire.Permissions, error) {
	permissions := &wire.Permissions{Global: named[config.Place{}]}
	for _, place := range named.Places() {
		if place.Stream == "" {
			continue
		}
		stream, topic, err := v.Locate(ctx, place)
		switch {
		case err != nil:
			return nil, err
		case stream == nil:
			return nil, fmt.Errorf("%s has been deleted meanwhile", place)
		}
		onStream := Find(permissions.Streams, func(s wire.StreamPermissions) bool { return s.ID == stream.ID })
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

// Locate returns no stream if any part of place is missing, and no topic if it names none.
func (v *Inventory) Locate(ctx context.Context, place config.Place) (*wire.Stream, *wire.Topic, error) {
	stream, err := v.Stream(ctx, place.Stream)
	if stream == nil || place.Topic == "" {
		return stream, nil, err
	}
	topic, err := v.Topic(ctx, place.Stream, place.Topic)
	if topic == nil {
		return nil, nil, err
	}
	return stream, topic, nil
}
