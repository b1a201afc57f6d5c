package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// placeTimeout bounds the making of a group, which a signal does not cut short.
	placeTimeout = 30 * time.Second
	// quietWait is longer than a handover takes.
	quietWait = 3 * time.Second
)

func (c *consumption) readInGroup(ctx context.Context) error {
	if c.fromIsGiven {
		if err := c.createGroupAtFrom(ctx); err != nil {
			return err
		}
	}
	unassigned := time.AfterFunc(quietWait, func() { c.explainWait(ctx) })
	defer unassigned.Stop()
	err := c.broker.ConsumeGroup(ctx, client.GroupConfig{
		Stream: c.stream, Topic: c.topic, Group: c.group, StopAtEnd: !c.follow, Attempts: 1,
		Flush: func(context.Context) error { return c.out.Flush() },
		Notify: func(event client.GroupEvent) {
			unassigned.Stop()
			if event.Kind == client.Lost && c.out.Flush() == nil { // a failed output is reported once, at the end
				fmt.Fprintf(c.log, "lost partition %d, so its latest messages may be printed again (%v)\n", event.Partition, event.Err)
			}
		},
	}, func(_ context.Context, m client.Message) error { return c.print(m.Payload) })
	// A failed last commit matters even after a signal.
	return cmp.Or(c.out.Flush(), err, context.Cause(ctx))
}

func (c *consumption) explainWait(ctx context.Context) {
	if group, err := c.broker.Group(ctx, c.stream, c.topic, c.group); err == nil && len(group.Members) > 1 {
		fmt.Fprintf(c.log, "waiting for a partition: other members of %s have them all; one that was killed keeps its own for 36 s\n", c.group)
	}
}

// createGroupAtFrom leaves an existing group where it is, so that a command
// line that is run again neither skips nor repeats messages.
func (c *consumption) createGroupAtFrom(ctx context.Context) error {
	// A group left half made would start at first on the next run.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), placeTimeout)
	defer cancel()
	_, err := c.broker.CreateGroup(ctx, c.stream, c.topic, c.group)
	if errors.Is(err, wire.StatusGroupExists) {
		fmt.Fprintf(c.log, "the group %s exists, so it carries on where it was; --from applies only to a new group\n", c.group)
		return nil
	} else if err != nil {
		return err
	}
	if err = c.moveGroupToFrom(ctx); err == nil {
		return nil
	}
	if errors.Is(err, wire.StatusUnauthorized) {
		err = kit.Failf(kit.ExitDenied, "--from with a new group needs the right to manage the topic")
	}
	if c.broker.DeleteGroup(ctx, c.stream, c.topic, c.group) != nil {
		return fmt.Errorf("%w; the group %s was created all the same, and may start at first", err, c.group)
	}
	return err
}

func (c *consumption) moveGroupToFrom(ctx context.Context) error {
	move := func(reset client.GroupReset) error {
		_, err := c.broker.ResetGroup(ctx, c.stream, c.topic, c.group, reset)
		return err
	}
	switch c.from.kind {
	case atFirst:
		return nil
	case atOffset:
		return move(client.GroupReset{To: wire.ResetToOffset, Offset: c.from.offset})
	case atTime:
		// The zero time would mean none.
		return move(client.GroupReset{To: wire.ResetToTime, Time: time.UnixMicro(max(c.from.time.UnixMicro(), 0))})
	}
	lag, err := c.broker.GroupLag(ctx, c.stream, c.topic, c.group)
	if err != nil {
		return err
	}
	byNewest := map[uint64][]uint32{}
	for _, p := range lag.Partitions {
		if p.Lag > 1 {
			byNewest[p.End-1] = append(byNewest[p.End-1], p.Partition)
		}
	}
	for newest, partitions := range byNewest {
		if err := move(client.GroupReset{To: wire.ResetToOffset, Offset: newest, Partitions: partitions}); err != nil {
			return err
		}
	}
	return nil
}
