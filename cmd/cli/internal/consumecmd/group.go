package consumecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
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
		Stream: c.topic.Stream, Topic: c.topic.Name, Group: c.group, StopAtEnd: !c.follow, Attempts: 1,
		Flush: func(context.Context) error { return c.out.Flush() },
		Notify: func(event client.GroupEvent) {
			unassigned.Stop()
			if event.Kind == client.Lost && c.out.Flush() == nil { // a failed output is reported once, at the end
				fmt.Fprintf(c.log, "lost partition %d, so its latest messages may be printed again (%v)\n", event.Partition, event.Err)
			}
		},
	}, func(_ context.Context, m client.Message) error {
		err := c.print(&m)
		if err == nil && c.isAtLimit() {
			c.finish(errFinished) // the member commits this message, and takes no other
		}
		return err
	})
	// A failed last commit matters even after a signal.
	return cmp.Or(c.out.Flush(), err, context.Cause(ctx))
}

func (c *consumption) explainWait(ctx context.Context) {
	if group, err := c.broker.Group(ctx, c.topic.Stream, c.topic.Name, c.group); err == nil && len(group.Members) > 1 {
		fmt.Fprintf(c.log, "waiting for a partition: other members of %s have them all; one that was killed keeps its own for 36 s\n", c.group)
	}
}

// createGroupAtFrom leaves an existing group where it is, so that a command
// line that is run again neither skips nor repeats messages.
func (c *consumption) createGroupAtFrom(ctx context.Context) error {
	// A group left half made would start at first on the next run.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), placeTimeout)
	defer cancel()
	_, err := c.broker.CreateGroup(ctx, c.topic.Stream, c.topic.Name, c.group)
	if errors.Is(err, wire.StatusGroupExists) {
		fmt.Fprintf(c.log, "the group %s exists, so it carries on where it was; --from applies only to a new group, and `galgo group reset` moves one\n", c.group)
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
	if c.broker.DeleteGroup(ctx, c.topic.Stream, c.topic.Name, c.group) != nil {
		return fmt.Errorf("%w; the group %s was created all the same, and may start at first", err, c.group)
	}
	return err
}

func (c *consumption) moveGroupToFrom(ctx context.Context) error {
	move := func(reset client.GroupReset) error {
		_, err := c.broker.ResetGroup(ctx, c.topic.Stream, c.topic.Name, c.group, reset)
		return err
	}
	if c.from.Kind == arg.First {
		return nil
	} else if c.from.Kind != arg.Last {
		return move(c.from.ForGroup())
	}
	lag, err := c.broker.GroupLag(ctx, c.topic.Stream, c.topic.Name, c.group)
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
