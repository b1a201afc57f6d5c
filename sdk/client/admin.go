package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Ping checks that a broker is there and accepts the client's login.
func (c *Client) Ping(ctx context.Context) error {
	return c.run(ctx, command{action: "ping", code: wire.CommandPing})
}

// Status describes the node that the client is connected to.
func (c *Client) Status(ctx context.Context) (wire.NodeStatus, error) {
	var status wire.NodeStatus
	payload, err := c.do(ctx, &request{command: wire.CommandStatus})
	if err == nil && json.Unmarshal(payload, &status) != nil {
		err = errBadReply
	}
	if err != nil {
		return wire.NodeStatus{}, rejected("get status", err)
	}
	return status, nil
}

// Cluster lists the nodes.
func (c *Client) Cluster(ctx context.Context) (cluster wire.Cluster, err error) {
	err = c.run(ctx, command{action: "get cluster metadata", code: wire.CommandClusterMetadata, reply: &cluster})
	return cluster, err
}

// CreateStream fails with wire.StatusStreamExists if the name is taken.
func (c *Client) CreateStream(ctx context.Context, stream string) (created wire.StreamDetails, err error) {
	cmd := streamCommand("create stream", wire.CommandCreateStream, stream, &created)
	cmd.body = &wire.CreateStream{Name: stream}
	err = c.run(ctx, cmd)
	return created, err
}

// Stream describes a stream and its topics.
func (c *Client) Stream(ctx context.Context, stream string) (details wire.StreamDetails, err error) {
	cmd := streamCommand("get stream", wire.CommandGetStream, stream, &details)
	cmd.ifEmpty = wire.StatusStreamNotFound
	err = c.run(ctx, cmd)
	return details, err
}

// Streams lists the streams.
func (c *Client) Streams(ctx context.Context) ([]wire.Stream, error) {
	var list wire.StreamList
	err := c.run(ctx, command{action: "list streams", code: wire.CommandListStreams, reply: &list})
	return list, err
}

// DeleteStream deletes a stream, with its topics and their messages.
func (c *Client) DeleteStream(ctx context.Context, stream string) error {
	return c.run(ctx, streamCommand("delete stream", wire.CommandDeleteStream, stream, nil))
}

// PurgeStream purges every topic of a stream.
func (c *Client) PurgeStream(ctx context.Context, stream string) error {
	return c.run(ctx, streamCommand("purge stream", wire.CommandPurgeStream, stream, nil))
}

// CreateTopic creates a topic in an existing stream. options are in text form,
// such as "durability": "replicated", and may be nil. It fails with
// wire.StatusTopicExists if the name is taken.
func (c *Client) CreateTopic(ctx context.Context, stream, topic string, partitions uint32, options map[string]string) (created wire.TopicDetails, err error) {
	cmd := topicCommand("create topic", wire.CommandCreateTopic, stream, topic, &created)
	body := wire.CreateTopic{Stream: wire.Identifier{Name: stream}, Name: topic, Partitions: partitions}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if !isName(key) || !isName(options[key]) {
			cmd.invalid = fmt.Errorf("option %q needs a key and a value of 1 to 255 bytes: %w", key, wire.StatusInvalidOptionValue)
		}
		body.Options = append(body.Options, wire.Option{Key: key, Value: wire.TextValue(options[key])})
	}
	cmd.body = &body
	err = c.run(ctx, cmd)
	return created, err
}

// Topic describes a topic and its partitions. The error says whether it is the
// stream or the topic that is missing.
func (c *Client) Topic(ctx context.Context, stream, topic string) (details wire.TopicDetails, err error) {
	cmd := topicCommand("get topic", wire.CommandGetTopic, stream, topic, &details)
	cmd.ifEmpty = wire.StatusTopicNotFound
	if err = c.run(ctx, cmd); errors.Is(err, wire.StatusTopicNotFound) {
		// The reply is the same for both.
		if _, streamErr := c.Stream(ctx, stream); errors.Is(streamErr, wire.StatusStreamNotFound) {
			err = rejected(cmd.action, missingStream{})
		}
	}
	return details, err
}

// missingStream is the reason that a topic is missing, and matches both statuses.
type missingStream struct{}

func (missingStream) Error() string { return wire.StatusStreamNotFound.Error() }

func (missingStream) Unwrap() []error {
	return []error{wire.StatusStreamNotFound, wire.StatusTopicNotFound}
}

// Topics lists the topics of a stream.
func (c *Client) Topics(ctx context.Context, stream string) ([]wire.Topic, error) {
	var list wire.TopicList
	err := c.run(ctx, streamCommand("list topics of", wire.CommandListTopics, stream, &list))
	if err == nil && len(list) == 0 {
		// A missing stream has the same reply as an empty one.
		_, err = c.Stream(ctx, stream)
	}
	return list, err
}

// DeleteTopic deletes a topic and its messages.
func (c *Client) DeleteTopic(ctx context.Context, stream, topic string) error {
	return c.run(ctx, topicCommand("delete topic", wire.CommandDeleteTopic, stream, topic, nil))
}

// PurgeTopic drops a topic's messages and stored offsets. Offsets start again at 0.
func (c *Client) PurgeTopic(ctx context.Context, stream, topic string) error {
	return c.run(ctx, topicCommand("purge topic", wire.CommandPurgeTopic, stream, topic, nil))
}
