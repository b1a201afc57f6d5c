package client

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	fetchWait = 10 * time.Second
	// resizeCheck is how long a topic's number of partitions is trusted.
	resizeCheck = 10 * time.Second
)

// ConsumerConfig describes a [Consumer].
type ConsumerConfig struct {
	Stream, Topic string
	// Partitions lists those to read. The default is all, and any that are added.
	Partitions []uint32
	// From applies to each partition. The default is [First].
	From Position
	// Name is whose offsets [Consumer.Commit] stores and [AfterStored] means.
	Name string
	// StopAtEnd makes Poll return io.EOF instead of waiting, once it has
	// returned at least every message that was there at the start.
	StopAtEnd bool
	// MaxMessages and MaxBytes bound one Poll, as in [PollRequest].
	MaxMessages, MaxBytes int
}

// Consumer reads a topic, in order within each partition. Offsets may have gaps.
// After a purge it carries on from offset 0. It asks for messages only within
// Poll, so it needs no closing.
// It is for one goroutine at a time.
type Consumer struct {
	fetcher
	config    ConsumerConfig
	refreshed time.Time
	// deferred is a partition's failure, held back behind others' messages.
	deferred error
}

// NewConsumer checks that the topic exists, and fixes where reading starts. ctx
// bounds only this call.
func (c *Client) NewConsumer(ctx context.Context, config ConsumerConfig) (*Consumer, error) {
	config.Partitions = slices.Compact(slices.Sorted(slices.Values(config.Partitions)))
	consumer := &Consumer{fetcher: fetcher{client: c, owner: singleConsumer(config.Name), skipEnded: config.StopAtEnd}, config: config}
	if err := consumer.open(ctx); err != nil {
		return nil, consumer.rejected(err)
	}
	return consumer, nil
}

func (c *Consumer) open(ctx context.Context) (err error) {
	if c.topic, err = topicRef(c.config.Stream, c.config.Topic); err != nil {
		return err
	}
	if c.config.Name != "" || c.config.From.kind == wire.FromNext {
		if err := checkName("consumer", c.config.Name); err != nil {
			return err
		}
	}
	if c.count, c.maxBytes, err = readLimits(c.config.MaxMessages, c.config.MaxBytes); err != nil {
		return err
	}
	if err := c.refresh(ctx); err != nil {
		return err
	}
	for _, cur := range c.cursors {
		// After a purge meanwhile, the first fetch starts the cursor afresh.
		if err := c.seek(ctx, cur); err != nil && !errors.Is(err, wire.StatusWrongIncarnation) {
			return err
		}
	}
	return nil
}

// Poll waits for messages and returns at least one, or an error. They are valid
// until the next Poll. After an error nothing is skipped, and Poll may be
// called again.
func (c *Consumer) Poll(ctx context.Context) ([]Message, error) {
	var retry backoff
	for {
		if c.config.StopAtEnd && !slices.ContainsFunc(c.cursors, func(cur *cursor) bool { return !cur.ended }) {
			return nil, io.EOF
		}
		err := c.deferred
		c.deferred, c.result.Messages = nil, c.result.Messages[:0]
		if err == nil {
			err = c.readOnce(ctx)
		}
		if len(c.result.Messages) > 0 {
			if !isPassing(err) && !isMoved(err) {
				c.deferred = err
			}
			return c.result.Messages, nil
		}
		if err == nil {
			retry = backoff{}
			continue
		}
		if refusal, ok := errors.AsType[partitionRefusal](err); ok && (isPassing(refusal) || isMoved(refusal)) {
			err = c.client.pause(ctx, &retry, err)
		}
		if err != nil {
			return nil, c.rejected(err)
		}
	}
}

func (c *Consumer) readOnce(ctx context.Context) error {
	wait, followsGrowth := fetchWait, len(c.config.Partitions) == 0
	if c.config.StopAtEnd {
		wait, followsGrowth = 0, false
	}
	if c.anyMoved() || followsGrowth && time.Since(c.refreshed) >= resizeCheck {
		if err := c.refresh(ctx); err != nil {
			return err
		}
	}
	return c.read(ctx, wait)
}

// Commit stores, under the consumer's name, the offset of the last message that
// Poll has returned from each partition. Call it once those are dealt with.
// Offsets from before a purge are dropped, as their messages were.
func (c *Consumer) Commit(ctx context.Context) error {
	if c.config.Name == "" {
		return c.rejected(errors.New("only a consumer with a Name can commit"))
	}
	for _, cur := range c.cursors {
		if !cur.uncommitted {
			continue
		}
		if err := c.storeOffset(ctx, cur, cur.next-1); err != nil && !isMoved(err) {
			return err
		}
		cur.uncommitted = false
	}
	return nil
}

func (c *Consumer) rejected(cause error) error {
	if f, ok := errors.AsType[*failure](cause); ok {
		cause = f.cause
	}
	return rejected("consume "+c.config.Stream+"/"+c.config.Topic, cause)
}
