// Package inventory reads a broker's streams, topics, options and grants by their
// names, and spells them as a configuration file does.
package inventory

import (
	"context"
	"slices"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Inventory reads each thing from the broker once, and only if it is asked for,
// so that a file takes no more rights than its content does.
type Inventory struct {
	broker  *client.Client
	streams []wire.Stream
	// topics is by stream name, and nil until streams is read.
	topics map[string][]wire.Topic
	specs  []wire.OptionSpec
}

// New returns an inventory that has read nothing yet.
func New(broker *client.Client) *Inventory { return &Inventory{broker: broker} }

func (v *Inventory) Streams(ctx context.Context) (_ []wire.Stream, err error) {
	if v.topics == nil {
		if v.streams, err = v.broker.Streams(ctx); err != nil {
			return nil, err
		}
		v.topics = map[string][]wire.Topic{}
	}
	return v.streams, nil
}

// Stream returns nil if there is none of that name.
func (v *Inventory) Stream(ctx context.Context, name string) (*wire.Stream, error) {
	streams, err := v.Streams(ctx)
	return Find(streams, func(s wire.Stream) bool { return s.Name == name }), err
}

// Topics returns none for a missing stream.
func (v *Inventory) Topics(ctx context.Context, name string) ([]wire.Topic, error) {
	stream, err := v.Stream(ctx, name)
	if stream == nil {
		return nil, err
	}
	topics, known := v.topics[name]
	if !known {
		if topics, err = v.broker.Topics(ctx, name); err != nil {
			return nil, err
		}
		v.topics[name] = topics
	}
	return topics, nil
}

func (v *Inventory) Topic(ctx context.Context, stream, name string) (*wire.Topic, error) {
	topics, err := v.Topics(ctx, stream)
	return Find(topics, func(t wire.Topic) bool { return t.Name == name }), err
}

func (v *Inventory) TopicSpecs(ctx context.Context) (_ []wire.OptionSpec, err error) {
	if v.specs == nil {
		v.specs, err = v.broker.DescribeOptions(ctx, wire.ScopeTopic)
	}
	return v.specs, err
}

// Find returns the first match, or nil.
func Find[T any](list []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return &list[i]
	}
	return nil
}
