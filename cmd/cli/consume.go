package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

func consumeCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consume STREAM/TOPIC",
		Short: "Print a topic's messages",
		Long: `Print each message's payload and a newline, in order within each partition.
Without --follow, end once all that was there at the start has been printed.

--from applies to each partition. It is first, last, an offset, a time such as
2026-03-01T09:30:00Z or "2026-03-01 09:30" (local), or an age such as 15m.

With --group, share the partitions with the group's other members, and commit
what has been printed. The group is created if need be, and starts at --from.
One that exists carries on after its last commit, whatever --from says.`,
		Example: `  galgo consume shop/orders
  galgo consume shop/orders --from last --follow
  galgo consume shop/orders --from 1h30m | grep refund
  galgo consume shop/orders --group archive >> orders.jsonl`,
		Args: arguments("STREAM/TOPIC"),
	}
	var c consumption
	from := cmd.Flags().String("from", "first", "start at `first|last|OFFSET|TIME`")
	cmd.Flags().StringVar(&c.group, "group", "", "read as a member of the consumer group `NAME`")
	cmd.Flags().BoolVarP(&c.follow, "follow", "f", false, "wait for new messages until interrupted")
	connection := addConnectionFlags(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if c.topicName, err = parseTopicName(args[0]); err != nil {
			return err
		}
		if c.from, err = parsePosition(*from, time.Now()); err != nil {
			return err
		}
		c.fromIsGiven = cmd.Flag("from").Changed
		if cmd.Flag("group").Changed && !isName(c.group) {
			return usagef("--group is a name of 1 to 255 bytes of UTF-8")
		}
		ctx, release := interruptible(cmd)
		defer release()
		var options []client.Option
		if c.follow {
			options = append(options, client.RetryTimeout(math.MaxInt64)) // outlast a broker's restart
		}
		if c.broker, err = connection.open(ctx, options...); err != nil {
			return err
		}
		defer c.broker.Close()
		c.out, c.log = bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), cmd.ErrOrStderr()
		read := c.readAlone
		if c.group != "" {
			read = c.readInGroup
		}
		if err = read(ctx); c.follow && errors.Is(err, errInterrupted) {
			return nil // a signal is how following ends
		}
		return c.explain(err)
	}
	return cmd
}

// consumption is one run of consume.
type consumption struct {
	topicName
	group       string
	from        position
	fromIsGiven bool
	follow      bool

	broker *client.Client
	out    *bufio.Writer
	log    io.Writer
}

func (c *consumption) readAlone(ctx context.Context) error {
	consumer, err := c.broker.NewConsumer(ctx, client.ConsumerConfig{Stream: c.stream, Topic: c.topic, From: c.from.forConsumer(), StopAtEnd: !c.follow})
	if err != nil {
		return orInterrupted(ctx, err)
	}
	for {
		messages, err := consumer.Poll(ctx)
		if errors.Is(err, io.EOF) && !errors.Is(err, client.ErrRejected) { // a lost connection's cause may be io.EOF too
			return nil
		} else if err != nil {
			return orInterrupted(ctx, err)
		}
		for i := range messages {
			_ = c.print(messages[i].Payload) // Flush returns the error
		}
		if err := c.out.Flush(); err != nil {
			return err
		}
	}
}

func (c *consumption) print(payload []byte) error {
	_, _ = c.out.Write(payload) // an error stays, so the next write returns it
	return c.out.WriteByte('\n')
}
