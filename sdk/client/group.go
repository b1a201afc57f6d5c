package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Handler processes one message of a group. Returning nil lets it be committed.
// The message's bytes are valid until then. ctx ends when the member is to stop.
type Handler func(ctx context.Context, m Message) error

// FailurePolicy says what becomes of a message once all attempts have failed.
type FailurePolicy uint8

// The policies.
const (
	// Stop leaves the message uncommitted, and returns the handler's error.
	Stop FailurePolicy = iota
	// Skip commits the message.
	Skip
	// DeadLetter writes the message to another topic, and then commits it.
	DeadLetter
)

// GroupConfig describes a member of a consumer group.
type GroupConfig struct {
	Stream, Topic, Group string

	// Attempts is how often the handler may try a message. The default is 5.
	Attempts int
	// RetryPause follows the first failure, and doubles up to 30 s. The default is 100 ms.
	RetryPause time.Duration
	OnFailure  FailurePolicy
	// DeadLetterTopic must exist if OnFailure is [DeadLetter]. Its stream is
	// DeadLetterStream, or else Stream.
	DeadLetterStream, DeadLetterTopic string

	// StopAtEnd stops the member once the group as a whole has committed every
	// message that was there at the start.
	StopAtEnd bool
	// MaxMessages and MaxBytes bound one read, as in [PollRequest].
	MaxMessages, MaxBytes int

	// Flush, if set, runs before each commit, for a handler that buffers its
	// work. If it fails, nothing more is committed and the member stops.
	Flush func(context.Context) error
	// Notify, if set, is told of each event. Like Flush, it never runs at the
	// same time as the handler.
	Notify func(GroupEvent)
}

// GroupEventKind says what happened to a partition, or to one of its messages.
type GroupEventKind string

// The events. Each Assigned is followed by one HandedOver or Lost.
const (
	// Assigned means that the member now reads the partition, after the group's
	// stored offset.
	Assigned GroupEventKind = "assigned"
	// HandedOver means that the member gave the partition up with no commit
	// outstanding, so that its next owner repeats nothing.
	HandedOver GroupEventKind = "handed over"
	// Lost means that the membership ended, or that a commit failed. Messages
	// processed since the last commit may be delivered again.
	Lost GroupEventKind = "lost"
	// Skipped and DeadLettered report the [FailurePolicy] at work.
	Skipped      GroupEventKind = "skipped"
	DeadLettered GroupEventKind = "dead-lettered"
)

// GroupEvent is what [GroupConfig.Notify] receives.
type GroupEvent struct {
	Kind      GroupEventKind
	Partition uint32
	// Offset is that of a message that was skipped or dead-lettered.
	Offset uint64
	// Err is the handler's last error for that message, or the cause of a loss.
	Err error
}

// ConsumeGroup joins a group, which it creates if need be, and calls handle for
// each message of the partitions that it is given: one at a time, and in order
// within a partition. It commits only what was processed, after each read and
// at least once a second between messages.
//
// When ctx ends it waits for the handler, commits, leaves the group and returns
// nil. Members that join, leave or hand over in this way repeat no message,
// provided that no call of handle takes 30 s.
//
// Under [Stop] the error wraps the handler's, and matches neither [ErrRejected]
// nor [ErrOutcomeUnknown] of its own. A client is one member of a group, so run
// a client for each.
func (c *Client) ConsumeGroup(ctx context.Context, config GroupConfig, handle Handler) (err error) {
	m, err := newMember(c, config, handle)
	if err == nil {
		err = c.enlist(m.group)
	}
	if err != nil {
		return m.failure(err)
	}
	defer c.discharge(m.group)

	running, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(c.life, stop)()
	// Deferred, so that a handler's panic too leaves no partition waiting.
	defer func() {
		if running.Err() != nil && errors.Is(err, running.Err()) && !m.failed {
			if err = nil; ctx.Err() == nil {
				err = ErrClosed
			}
		}
		if err = cmp.Or(err, m.leave(running)); err != nil {
			err = m.failure(err)
		}
	}()
	if err := m.open(running); err != nil {
		return err
	}
	return m.run(running)
}

func (config *GroupConfig) check() error {
	sameTopic := config.DeadLetterStream == config.Stream && config.DeadLetterTopic == config.Topic
	switch {
	case config.Attempts < 0 || config.RetryPause < 0:
		return errors.New("a group's Attempts and RetryPause must not be negative")
	case config.OnFailure > DeadLetter:
		return fmt.Errorf("unknown failure policy %d", config.OnFailure)
	case (config.OnFailure == DeadLetter) != (config.DeadLetterTopic != ""):
		return errors.New("set both the DeadLetter policy and a DeadLetterTopic, or neither")
	case sameTopic && config.Topic != "":
		return errors.New("the dead-letter topic must not be the one that is consumed")
	}
	return checkName("group", config.Group)
}

// enlist refuses a second member on one session. The broker would take the two
// for one, and give both the same messages.
func (c *Client) enlist(group wire.GroupRef) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.groups[group] {
		return errors.New("this client is already a member; use a client for each")
	}
	c.groups[group] = true
	c.stopLeaving(group)
	return nil
}

func (c *Client) discharge(group wire.GroupRef) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.groups, group)
}

// leaveLater repeats a leave that did not get through, until the client closes
// or joins again. Its pings would otherwise keep partitions that nobody reads.
func (c *Client) leaveLater(group wire.GroupRef, leave command) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed.Load() {
		return
	}
	ctx, cancel := context.WithCancel(c.life)
	c.leaving[group] = cancel
	c.goroutines.Go(func() {
		for sleep(ctx, longestPause) == nil {
			if !isPassing(c.run(ctx, leave)) {
				break
			}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if ctx.Err() == nil { // or else the entry is a later leave's
			c.stopLeaving(group)
		}
	})
}

// stopLeaving needs c.mu.
func (c *Client) stopLeaving(group wire.GroupRef) {
	if cancel := c.leaving[group]; cancel != nil {
		cancel()
		delete(c.leaving, group)
	}
}
