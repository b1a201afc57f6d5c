package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/galgo-mq/galgo/sdk/wire"
)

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

// RenameStream gives a stream a new name. Producers and consumers know a stream
// by its name, so those that are running then fail.
func (c *Client) RenameStream(ctx context.Context, stream, name string) error {
	cmd := streamCommand("rename stream", wire.CommandUpdate, stream, nil)
	cmd.check(checkName("stream", name))
	cmd.body = &wire.Update{Scope: wire.ScopeStream, Stream: wire.Identifier{Name: stream}, Set: oneOption("name", name)}
	return c.run(ctx, cmd)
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
	body.Options = cmd.textOptions(options)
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

// RenameTopic gives a topic a new name, with the same effect as [Client.RenameStream].
func (c *Client) RenameTopic(ctx context.Context, stream, topic, name string) error {
	if err := checkName("topic", name); err != nil {
		return rejected("rename topic "+stream+"/"+topic, err)
	}
	return c.UpdateTopic(ctx, stream, topic, map[string]string{"name": name})
}

// UpdateTopic sets the options in set, which are in text form, and returns those
// in reset to their defaults. Other options stay.
func (c *Client) UpdateTopic(ctx context.Context, stream, topic string, set map[string]string, reset ...string) error {
	cmd := topicCommand("update topic", wire.CommandUpdate, stream, topic, nil)
	if len(set)+len(reset) == 0 {
		cmd.check(errors.New("name at least one option to set or reset"))
	}
	for _, key := range reset {
		cmd.check(checkName("reset option", key))
		if _, both := set[key]; both {
			cmd.check(fmt.Errorf("option %q is both set and reset", key))
		}
	}
	cmd.body = &wire.Update{
		Scope: wire.ScopeTopic, Stream: wire.Identifier{Name: stream}, Topic: wire.Identifier{Name: topic},
		Set: cmd.textOptions(set), Reset: reset,
	}
	return c.run(ctx, cmd)
}

// DescribeOptions lists the options that topics, streams or users have.
func (c *Client) DescribeOptions(ctx context.Context, scope wire.Scope) ([]wire.OptionSpec, error) {
	var specs wire.OptionSpecs
	err := c.run(ctx, command{action: "describe options", code: wire.CommandDescribeOptions, body: &scope, reply: &specs})
	return specs, err
}

// DeleteTopic deletes a topic and its messages.
func (c *Client) DeleteTopic(ctx context.Context, stream, topic string) error {
	return c.run(ctx, topicCommand("delete topic", wire.CommandDeleteTopic, stream, topic, nil))
}

// PurgeTopic drops a topic's messages and stored offsets. Offsets start again at 0.
func (c *Client) PurgeTopic(ctx context.Context, stream, topic string) error {
	return c.run(ctx, topicCommand("purge topic", wire.CommandPurgeTopic, stream, topic, nil))
}

// CreatePartitions adds count partitions to a topic. Most keys then belong to
// another partition than before.
func (c *Client) CreatePartitions(ctx context.Context, stream, topic string, count uint32) error {
	cmd := topicCommand("add partitions to", wire.CommandCreatePartitions, stream, topic, nil)
	cmd.body = &wire.Resize{TopicRef: namedTopic(stream, topic), Count: count}
	return c.run(ctx, cmd)
}

// DeletePartitions deletes a topic's count highest partitions, and their messages.
func (c *Client) DeletePartitions(ctx context.Context, stream, topic string, count uint32) error {
	cmd := topicCommand("delete partitions of", wire.CommandDeletePartitions, stream, topic, nil)
	cmd.body = &wire.Resize{TopicRef: namedTopic(stream, topic), Count: count}
	return c.run(ctx, cmd)
}

// DeleteSegments drops up to count of a partition's oldest sealed segments. The
// other messages keep their offsets.
func (c *Client) DeleteSegments(ctx context.Context, stream, topic string, partition, count uint32) error {
	cmd := topicCommand("delete segments of", wire.CommandDeleteSegments, stream, topic, nil)
	cmd.body = &wire.DeleteSegments{PartitionRef: wire.PartitionRef{TopicRef: namedTopic(stream, topic), Partition: partition}, Count: count}
	return c.run(ctx, cmd)
}
