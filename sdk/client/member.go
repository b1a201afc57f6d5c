package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	syncInterval = time.Second
	// handoverSync is the wait after a sync that shows a handover. It brings the
	// sync after next to just past 1.5 s, from when the broker lets one end it.
	handoverSync = 550 * time.Millisecond
	// stopGrace is how long each write may take once the member is to stop.
	stopGrace = 5 * time.Second
)

// member is one run of ConsumeGroup.
//
// A broker may end a handover at any sync after the first that omits the
// partition. So one goroutine reads, handles, commits and syncs, and syncs only
// between messages, straight after a commit. Whenever the broker may take a
// partition, nothing is in hand and nothing is uncommitted.
type member struct {
	fetcher
	config GroupConfig
	group  wire.GroupRef
	handle Handler

	claims   map[uint32]*claim
	nextSync time.Time
	// mayBeJoined is set from the first attempt to join.
	mayBeJoined bool
	// failed is set once a commit or a dead letter has, which makes the stop unclean.
	failed bool
	// ends holds each partition's next offset at the start, for StopAtEnd.
	ends        map[uint32]uint64
	deadLetters *Producer

	stopReconnecting context.CancelFunc
	reconnecting     sync.WaitGroup
}

// newMember returns a member even with an error, for its failure method.
func newMember(c *Client, config GroupConfig, handle Handler) (m *member, err error) {
	config.Attempts = cmp.Or(config.Attempts, 5)
	config.RetryPause = cmp.Or(config.RetryPause, 100*time.Millisecond)
	config.DeadLetterStream = cmp.Or(config.DeadLetterStream, config.Stream)
	m = &member{config: config, group: namedGroup(config.Stream, config.Topic, config.Group), handle: handle, claims: map[uint32]*claim{}}
	m.client, m.owner = c, wire.Consumer{Kind: wire.ConsumerGroup, ID: m.group.Group}
	if handle == nil {
		return m, errors.New("the handler is nil")
	}
	if m.topic, err = topicRef(config.Stream, config.Topic); err != nil {
		return m, err
	}
	if m.count, m.maxBytes, err = readLimits(config.MaxMessages, config.MaxBytes); err != nil {
		return m, err
	}
	return m, config.check()
}

func (m *member) open(ctx context.Context) (err error) {
	c, config := m.client, &m.config
	if config.OnFailure == DeadLetter {
		if m.deadLetters, err = c.NewProducer(ctx, ProducerConfig{Stream: config.DeadLetterStream, Topic: config.DeadLetterTopic}); err != nil {
			return ownError{fmt.Errorf("dead letters: %w", err)}
		}
	}
	if _, err = c.Group(ctx, config.Stream, config.Topic, config.Group); errors.Is(err, wire.StatusGroupNotFound) {
		if _, err = c.CreateGroup(ctx, config.Stream, config.Topic, config.Group); errors.Is(err, wire.StatusGroupExists) {
			err = nil
		}
	}
	if err == nil && config.StopAtEnd {
		err = m.noteEnds(ctx)
	}
	if err != nil {
		return err
	}
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.stopReconnecting = stop
	m.reconnecting.Go(func() { c.stayConnected(alive) })
	return m.join(ctx)
}

func (m *member) run(ctx context.Context) error {
	var retry backoff
	for {
		if err := m.checkpoint(ctx); err != nil {
			return err
		}
		if done, err := m.reachedEnd(ctx); done || err != nil {
			return err
		}
		if len(m.cursors) == 0 {
			if err := sleep(ctx, time.Until(m.nextSync)); err != nil {
				return err
			}
			continue
		}
		refusal := m.read(ctx, max(time.Until(m.nextSync), 0).Truncate(time.Millisecond)+time.Millisecond)
		if isMoved(refusal) || isOutsider(refusal) || m.anyMoved() {
			m.nextSync = time.Time{}
		}
		progress := refusal == nil || len(m.result.Messages) > 0
		if err := m.deliver(ctx, m.result.Messages); err != nil {
			return err
		}
		_, ofPartition := errors.AsType[partitionRefusal](refusal)
		switch {
		case refusal != nil && !isMoved(refusal) && !isOutsider(refusal) && (!ofPartition || !isPassing(refusal)):
			return refusal
		case progress:
			retry = backoff{}
		default:
			if err := m.client.pause(ctx, &retry, refusal); err != nil {
				return err
			}
		}
	}
}

// isOutsider says whether the broker no longer knows the client as a member.
func isOutsider(err error) bool {
	return isAny(err, wire.StatusNotMember, wire.StatusGroupNotFound) || errors.Is(err, errSessionEnded)
}

// checkpoint commits, and syncs if that is due.
func (m *member) checkpoint(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := m.commit(ctx); err != nil || !m.syncIsDue() {
		return err
	}
	return m.sync(ctx)
}

func (m *member) syncIsDue() bool { return !time.Now().Before(m.nextSync) }

func (m *member) noteEnds(ctx context.Context) error {
	lag, err := m.client.GroupLag(ctx, m.config.Stream, m.config.Topic, m.config.Group)
	m.ends = map[uint32]uint64{}
	for _, p := range lag.Partitions {
		m.ends[p.Partition] = p.End
	}
	return err
}

// reachedEnd asks the broker, as a partition that the member does not have now
// may still come to it.
func (m *member) reachedEnd(ctx context.Context) (bool, error) {
	if !m.config.StopAtEnd {
		return false, nil
	}
	lag, err := m.client.GroupLag(ctx, m.config.Stream, m.config.Topic, m.config.Group)
	for _, p := range lag.Partitions {
		// A cursor can end below End, where a repair has left a gap.
		if own := m.claims[p.Partition]; p.Lag > 0 && p.Next < m.ends[p.Partition] && (own == nil || !own.ended) {
			return false, nil
		}
	}
	return err == nil, err
}

// leave commits first, since leaving moves the partitions at once.
func (m *member) leave(ctx context.Context) error {
	m.spread.stop()
	err := m.commit(ctx)
	m.releaseAll(nil)
	ctx, cancel := withGrace(ctx)
	defer cancel()
	if m.deadLetters != nil {
		_ = m.deadLetters.Close(ctx) // each letter's outcome has been awaited
	}
	if !m.mayBeJoined {
		return err
	}
	m.stopReconnecting()
	m.reconnecting.Wait()
	// Within the grace even if ctx goes on: a broker that is down has been waited for.
	ctx, cancel = context.WithTimeout(ctx, stopGrace)
	defer cancel()
	cmd := m.command("leave group", wire.CommandLeaveGroup, nil)
	left := m.client.run(ctx, cmd)
	if isPassing(left) || errors.Is(left, context.DeadlineExceeded) || errors.Is(left, context.Canceled) {
		m.client.leaveLater(m.group, cmd)
	}
	if isOutsider(left) || isAny(left, wire.StatusStreamNotFound, wire.StatusTopicNotFound) {
		left = nil
	}
	return cmp.Or(err, left)
}

func (m *member) command(action string, code wire.Command, reply wire.Body) command {
	return groupCommand(action, code, m.config.Stream, m.config.Topic, m.config.Group, reply)
}

func (m *member) notify(event GroupEvent) {
	if m.config.Notify != nil {
		m.config.Notify(event)
	}
}

// ownError is one that the member passes on as it is, such as the handler's.
type ownError struct{ error }

func (e ownError) Unwrap() error { return e.error }

func (m *member) failure(err error) error {
	action := fmt.Sprintf("consume %s/%s in group %s", m.config.Stream, m.config.Topic, m.config.Group)
	if own, ok := errors.AsType[ownError](err); ok {
		return fmt.Errorf("%s: %w", action, own.error)
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return &failure{action: action, unknown: f.unknown, cause: f.cause}
	}
	return rejected(action, err)
}

// withGrace returns a context that outlasts ctx by stopGrace, for a write that
// must not be left in doubt.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = sleep(lasting, stopGrace)
		cancel()
	})
	return lasting, func() {
		stop()
		cancel()
	}
}
