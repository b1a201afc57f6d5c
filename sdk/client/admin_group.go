package client

import (
	"context"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// CreateGroup creates a consumer group. It fails with wire.StatusGroupExists if
// the name is taken.
func (c *Client) CreateGroup(ctx context.Context, stream, topic, group string) (created wire.GroupDetails, err error) {
	cmd := groupCommand("create group", wire.CommandCreateGroup, stream, topic, group, &created)
	cmd.body = &wire.CreateGroup{TopicRef: namedTopic(stream, topic), Name: group}
	err = c.run(ctx, cmd)
	return created, err
}

// Group describes a consumer group and its members.
func (c *Client) Group(ctx context.Context, stream, topic, group string) (details wire.GroupDetails, err error) {
	cmd := groupCommand("get group", wire.CommandGetGroup, stream, topic, group, &details)
	cmd.ifEmpty = wire.StatusGroupNotFound
	err = c.run(ctx, cmd)
	return details, err
}

// Groups lists the consumer groups of a topic.
func (c *Client) Groups(ctx context.Context, stream, topic string) ([]wire.Group, error) {
	var list wire.GroupList
	err := c.run(ctx, topicCommand("list groups of", wire.CommandListGroups, stream, topic, &list))
	return list, err
}

// DeleteGroup deletes a consumer group and its offsets. Its members stop.
func (c *Client) DeleteGroup(ctx context.Context, stream, topic, group string) error {
	return c.run(ctx, groupCommand("delete group", wire.CommandDeleteGroup, stream, topic, group, nil))
}

// GroupLag says where a group is in each partition, and how far behind.
func (c *Client) GroupLag(ctx context.Context, stream, topic, group string) (lag wire.GroupLag, err error) {
	cmd := groupCommand("get the lag of group", wire.CommandGroupLag, stream, topic, group, &lag)
	cmd.body = &wire.LagQuery{GroupRef: namedGroup(stream, topic, group)}
	err = c.run(ctx, cmd)
	return lag, err
}

// GroupReset says what a group is to read next.
type GroupReset struct {
	To wire.ResetKind
	// Offset is for wire.ResetToOffset, and Time for wire.ResetToTime.
	Offset uint64
	Time   time.Time
	// Partitions lists those to reset. The default is all.
	Partitions []uint32
	// DryRun reports the outcome and changes nothing.
	DryRun bool
}

// ResetGroup moves a group's offsets, and returns its lag afterwards. Running
// members carry on from the new place. A reset whose reply is lost is not sent
// again, since that would move the group twice: it fails with [ErrOutcomeUnknown].
func (c *Client) ResetGroup(ctx context.Context, stream, topic, group string, reset GroupReset) (lag wire.GroupLag, err error) {
	cmd := groupCommand("reset group", wire.CommandResetGroup, stream, topic, group, &lag)
	switch reset.To {
	case wire.ResetToStart, wire.ResetToEnd, wire.ResetToOffset, wire.ResetToTime:
	default:
		cmd.check(fmt.Errorf("cannot reset to %q: choose start, end, offset or time", reset.To))
	}
	cmd.noReceipt = !reset.DryRun
	cmd.body = &wire.ResetGroup{
		GroupRef: namedGroup(stream, topic, group),
		To:       reset.To, Offset: reset.Offset, Time: reset.Time, Partitions: reset.Partitions, DryRun: reset.DryRun,
	}
	err = c.run(ctx, cmd)
	return lag, err
}
