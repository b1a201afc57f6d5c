package consumecmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/sdk/client"
)

// errFinished is the cause of an end that the user asked for.
var errFinished = errors.New("finished")

// consumption is one run of consume.
type consumption struct {
	topic       arg.Topic
	group       string
	partitions  arg.Partitions
	from, until arg.Position
	fromIsGiven bool
	follow      bool
	limit       int64

	broker *client.Client
	out    *bufio.Writer
	log    io.Writer
	write  func(*client.Message) error
	finish context.CancelCauseFunc

	messages, bytes atomic.Int64
}

func (c *consumption) readAlone(ctx context.Context) error {
	w, err := c.newWindow(ctx)
	if err != nil {
		return orCause(ctx, err)
	}
	consumer, err := c.broker.NewConsumer(ctx, client.ConsumerConfig{
		Stream: c.topic.Stream, Topic: c.topic.Name, Partitions: c.partitions, From: c.from.ForConsumer(), StopAtEnd: !c.follow,
	})
	if err != nil {
		return orCause(ctx, err)
	}
	for !w.isPassed() {
		messages, err := consumer.Poll(ctx)
		if errors.Is(err, io.EOF) && !errors.Is(err, client.ErrRejected) { // a lost connection's cause may be io.EOF too
			return nil
		} else if err != nil {
			return orCause(ctx, err)
		}
		for i := 0; i < len(messages) && err == nil && !c.isAtLimit(); i++ {
			if w.admits(&messages[i]) {
				err = c.print(&messages[i])
			}
		}
		if err = cmp.Or(err, c.out.Flush()); err != nil || c.isAtLimit() {
			return err
		}
	}
	return nil
}

// orCause blames whatever ended ctx, if anything did, for err.
func orCause(ctx context.Context, err error) error { return cmp.Or(context.Cause(ctx), err) }

func (c *consumption) isAtLimit() bool { return c.limit > 0 && c.messages.Load() >= c.limit }

func (c *consumption) print(m *client.Message) error {
	c.messages.Add(1)
	c.bytes.Add(int64(len(m.Payload)))
	return c.write(m)
}

func (c *consumption) writePayload(m *client.Message) error {
	_, _ = c.out.Write(m.Payload) // an error stays, so the next write returns it
	return c.out.WriteByte('\n')
}
