package client

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const longestRetryPause = 30 * time.Second

// deliver gives one read's messages to the handler. It drops those of a
// partition that goes meanwhile: its next owner reads them.
func (m *member) deliver(ctx context.Context, messages []Message) error {
	for _, held := range m.claims {
		held.inRead = true
	}
	for i := range messages {
		if m.syncIsDue() || ctx.Err() != nil {
			if err := m.checkpoint(ctx); err != nil {
				return err
			}
		}
		if err := m.process(ctx, &messages[i]); err != nil {
			return err
		}
	}
	return nil
}

// process tries a message until it is dealt with, or is no longer the member's.
func (m *member) process(ctx context.Context, message *Message) error {
	pause := m.config.RetryPause
	for attempt := 1; ; attempt++ {
		held := m.claims[message.Partition]
		if held == nil || !held.inRead {
			return nil
		}
		err := m.handle(ctx, *message)
		if err != nil && ctx.Err() != nil {
			return ctx.Err() // stopping is no fault of the message's
		}
		if err != nil && attempt < m.config.Attempts {
			if err := m.rest(ctx, pause, held); err != nil {
				return err
			}
			pause = max(pause, min(2*pause, longestRetryPause))
			continue
		}
		if err != nil {
			if err := m.giveUp(ctx, message, err); err != nil {
				return err
			}
		}
		held.processed, held.dirty = message.Offset, true
		return nil
	}
}

// rest waits between attempts, and keeps up with the group meanwhile. It ends
// early if the partition goes.
func (m *member) rest(ctx context.Context, pause time.Duration, held *claim) error {
	for end := time.Now().Add(pause); time.Now().Before(end) && m.claims[held.partition] == held; {
		if err := sleep(ctx, min(time.Until(end), time.Until(m.nextSync))); err != nil {
			return err
		}
		if err := m.checkpoint(ctx); err != nil {
			return err
		}
	}
	return nil
}

// giveUp applies the failure policy. After nil, the message is to be committed.
func (m *member) giveUp(ctx context.Context, message *Message, cause error) error {
	event := GroupEvent{Kind: Skipped, Partition: message.Partition, Offset: message.Offset, Err: cause}
	place := fmt.Sprintf("partition %d, offset %d", message.Partition, message.Offset)
	switch m.config.OnFailure {
	case Stop:
		return ownError{fmt.Errorf("%s: attempt %d of the handler failed: %w", place, m.config.Attempts, cause)}
	case DeadLetter:
		ctx, cancel := withGrace(ctx)
		defer cancel()
		if err := cmp.Or(m.deadLetters.Produce(ctx, m.deadLetter(message, cause), nil), m.deadLetters.Flush(ctx)); err != nil {
			m.failed = true
			return ownError{fmt.Errorf("%s: dead letter for %q: %w", place, cause.Error(), err)}
		}
		event.Kind = DeadLettered
	}
	m.notify(event)
	return nil
}
