package apply

import (
	"context"
	"slices"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// inventory reads each thing from the broker once, and only if it is asked for,
// so that a file takes no more rights than its content does.
type inventory struct {
	broker  *client.Client
	streams []wire.Stream
	// topics is by stream name, and nil until streams is read.
	topics map[string][]wire.Topic
	specs  []wire.OptionSpec
}

func (v *inventory) allStreams(ctx context.Context) (_ []wire.Stream, err error) {
	if v.topics == nil {
		if v.streams, err = v.broker.Streams(ctx); err != nil {
			return nil, err
		}
		v.topics = map[string][]wire.Topic{}
	}
	return v.streams, nil
}

// stream returns nil if there is none of that name.
func (v *inventory) stream(ctx context.Context, name string) (*wire.Stream, error) {
	streams, err := v.allStreams(ctx)
	return find(streams, func(s wire.Stream) bool { return s.Name == name }), err
}

// topicsOf returns none for a missing stream.
func (v *inventory) topicsOf(ctx context.Context, name string) ([]wire.Topic, error) {
	stream, err := v.stream(ctx, name)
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

func (v *inventory) topic(ctx context.Context, stream, name string) (*wire.Topic, error) {
	topics, err := v.topicsOf(ctx, stream)
	return find(topics, func(t wire.Topic) bool { return t.Name == name }), err
}

func (v *inventory) topicSpecs(ctx context.Context) (_ []wire.OptionSpec, err error) {
	if v.specs == nil {
		v.specs, err = v.broker.DescribeOptions(ctx, wire.ScopeTopic)
	}
	return v.specs, err
}

func find[T any](list []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return &list[i]
	}
	return nil
}
