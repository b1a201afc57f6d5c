package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxParallelCommits lets the commits of many partitions share the wait for the disk.
const maxParallelCommits = 32

// claim is a member's hold on a partition.
type claim struct {
	cursor
	// inRead is set while the messages of the latest read are its to deliver.
	inRead bool
	// processed is the offset to commit, if dirty is set.
	processed uint64
	dirty     bool
	// loss is why something that was processed could not be committed.
	loss error
}

func (m *member) join(ctx context.Context) error {
	m.mayBeJoined = true
	ctx, cancel := withGrace(ctx)
	defer cancel()
	// Joining twice is harmless, so doubt is settled by joining again.
	err := m.client.run(ctx, m.command("join group", wire.CommandJoinGroup, nil))
	if errors.Is(err, errSessionEnded) {
		return nil
	}
	return err
}

// sync learns the member's partitions. Nothing may be in hand, or uncommitted.
func (m *member) sync(ctx context.Context) error {
	var assignment wire.Assignment
	cmd := m.command("sync group", wire.CommandSyncGroup, &assignment)
	cmd.ifEmpty = wire.StatusNotMember
	var retry backoff
	for {
		err := m.client.run(ctx, cmd)
		if err == nil {
			return m.assign(ctx, assignment.Partitions)
		} else if !errors.Is(err, wire.StatusNotMember) {
			return err
		}
		m.releaseAll(wire.StatusNotMember)
		if err := m.client.pause(ctx, &retry, wire.StatusNotMember); err != nil {
			return err
		}
		if err := m.join(ctx); err != nil {
			return err
		}
	}
}

func (m *member) assign(ctx context.Context, partitions []uint32) error {
	slices.Sort(partitions)
	interval := syncInterval
	for _, id := range slices.Sorted(maps.Keys(m.claims)) {
		_, kept := slices.BinarySearch(partitions, id)
		if !kept {
			interval = handoverSync
		}
		// If it is kept but refused, it was reset, or has been away and come back.
		if held := m.claims[id]; !kept || held.moved == wire.StatusPartitionNotOwned {
			m.release(held, nil)
		}
	}
	m.nextSync = time.Now().Add(interval)

	unplaced := slices.DeleteFunc(partitions, func(id uint32) bool { return m.claims[id] != nil && m.claims[id].moved == wire.StatusOK })
	if len(unplaced) > 0 {
		if err := m.place(ctx, unplaced); err != nil {
			return err
		}
	}
	cursors := m.cursors[:0]
	for _, held := range m.claims {
		cursors = append(cursors, &held.cursor)
	}
	m.setCursors(cursors)
	return nil
}

// place starts partitions, which are new or were purged, at the stored offset.
func (m *member) place(ctx context.Context, partitions []uint32) error {
	topic, err := m.client.Topic(ctx, m.config.Stream, m.config.Topic)
	if err != nil {
		return err
	}
	for _, p := range topic.Partitions {
		if _, wanted := slices.BinarySearch(partitions, p.ID); !wanted {
			continue
		}
		m.client.observe(p.Fence.MetadataOp)
		isNew := m.claims[p.ID] == nil
		m.claims[p.ID] = &claim{cursor: cursor{partition: p.ID, incarnation: p.Fence.Incarnation, afterStored: true}}
		if isNew {
			m.notify(GroupEvent{Kind: Assigned, Partition: p.ID})
		}
	}
	return nil
}

// release gives a partition up. loss is nil unless the membership has ended.
func (m *member) release(held *claim, loss error) {
	delete(m.claims, held.partition)
	event := GroupEvent{Kind: HandedOver, Partition: held.partition, Err: cmp.Or(held.loss, loss)}
	if event.Err != nil {
		event.Kind = Lost
	}
	m.notify(event)
}

func (m *member) releaseAll(loss error) {
	for _, id := range slices.Sorted(maps.Keys(m.claims)) {
		m.release(m.claims[id], loss)
	}
	m.cursors = nil
}

// commit stores what has been processed. Afterwards no claim is dirty.
func (m *member) commit(ctx context.Context) error {
	var dirty []*claim
	for _, held := range m.claims {
		if held.dirty {
			dirty, held.dirty = append(dirty, held), false
		}
	}
	if len(dirty) == 0 {
		return nil
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	if err := m.flush(ctx); err != nil {
		for _, held := range dirty {
			held.loss = err
		}
		m.failed = true
		return ownError{fmt.Errorf("flush: %w", err)}
	}

	outcomes := make([]error, len(dirty))
	var workers sync.WaitGroup
	for first := range min(len(dirty), maxParallelCommits) {
		workers.Go(func() {
			for i := first; i < len(dirty); i += maxParallelCommits {
				outcomes[i] = m.storeOffset(ctx, &dirty[i].cursor, dirty[i].processed)
			}
		})
	}
	workers.Wait()
	var failed error
	for i, held := range dirty {
		failed = cmp.Or(failed, m.settle(held, outcomes[i]))
	}
	return failed
}

func (m *member) flush(ctx context.Context) error {
	if m.config.Flush == nil {
		return nil
	}
	return m.config.Flush(ctx)
}

// settle acts on a commit's outcome, and returns it if the member cannot go on.
func (m *member) settle(held *claim, err error) error {
	switch {
	case err == nil:
		return nil
	case isAny(err, wire.StatusWrongIncarnation, wire.StatusPartitionNotFound):
		held.moved = statusOf(err) // the messages are gone, so nothing can be repeated
	case isMoved(err) || isOutsider(err):
		held.moved, held.loss = wire.StatusPartitionNotOwned, err
	default:
		held.loss, m.failed = err, true
		return err
	}
	held.inRead, m.nextSync = false, time.Time{}
	return nil
}
