package tiering

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// lowDisk is the free space below which a disk counts as nearly full.
	lowDisk = 1 << 30
	// minSealedEarly keeps a tight budget from making a great many tiny objects.
	minSealedEarly = 256 << 10
	evictionRetry  = 5 * time.Second
)

// eviction asks for a partition's files to go, as far as a record.
type eviction struct {
	key  core.Key
	upTo uint64
}

// makeRoom drops the copied segments that are due or in the way, and seals
// active ones if that cannot be enough.
func (t *Tiers) makeRoom(caller *store.Caller, s *survey) {
	budget := int64(min(t.config.LocalSize, 1<<62))
	var short int64
	if free, err := t.config.FreeSpace(t.config.DataDir); err == nil && free < lowDisk {
		short = lowDisk - int64(free)
	}
	select {
	case t.evictions <- s.evictions(t.config.LocalRetention, s.localBytes()-budget, short):
	default: // the last ones are still under way
	}

	sealEarly(caller, s.active, s.activeBytes-budget/2, minSealedEarly)
	if s.activeBytes <= budget/2 {
		// Something else may be what fills the disk, so small segments wait until it is very full.
		sealEarly(caller, s.active, short-s.copiedBytes-s.waitingBytes, (lowDisk-short)/64)
	}
}

// evictions returns the copies that have stayed long enough, and the next oldest
// up to the bytes by which the budget is exceeded, or the disk is short. Those that
// a replica lacks go last, and only for the disk: it would have to start over, and
// might never catch up with a busy partition.
func (s *survey) evictions(retention time.Duration, excess, short int64) (due []eviction) {
	slices.SortStableFunc(s.copied, func(a, b segment) int { return cmp.Compare(a.turn(), b.turn()) })
	places := map[core.Key]int{}
	for _, copied := range s.copied {
		stayed := retention == 0 || s.now.Sub(time.UnixMicro(int64(copied.Copy.Since))) >= retention
		if short <= 0 && (copied.lacked || excess <= 0 && !stayed) {
			break
		}
		excess, short = excess-copied.FileSize, short-copied.FileSize
		i, known := places[copied.plan.Key]
		if !known {
			i, places[copied.plan.Key], due = len(due), len(due), append(due, eviction{key: copied.plan.Key})
		}
		due[i].upTo = max(due[i].upTo, copied.LastIndex)
	}
	return due
}

// turn orders copies by when they were made, with the lacked ones after all others.
func (s segment) turn() uint64 {
	if s.lacked {
		return s.Copy.Since + 1<<63
	}
	return s.Copy.Since
}

// sealEarly seals the largest active segments, up to excess bytes. It leaves a
// follower's to its leader, which sees the same.
func sealEarly(caller *store.Caller, active []segment, excess, smallest int64) {
	if excess <= 0 {
		return
	}
	slices.SortStableFunc(active, func(a, b segment) int { return cmp.Compare(b.FileSize, a.FileSize) })
	for _, largest := range active {
		if excess <= 0 || largest.FileSize < smallest {
			return
		}
		if excess -= largest.FileSize; largest.plan.Leading {
			roll := &core.Trim{Roll: true}
			roll.Key = largest.plan.Key
			_ = caller.Do(roll, &roll.Call) // the next sweep tries again
		}
	}
}

// evictAsTold has a goroutine of its own, as it waits for the store.
func (t *Tiers) evictAsTold(ctx context.Context) {
	caller := t.store.NewCaller()
	for {
		select {
		case due := <-t.evictions:
			err := t.evictAll(ctx, caller, due)
			if ctx.Err() != nil {
				return
			}
			if t.troubles.note(drops, err); err != nil {
				sleep(ctx, evictionRetry)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (t *Tiers) evictAll(ctx context.Context, caller *store.Caller, due []eviction) (missing error) {
	for _, one := range due {
		switch err := t.evict(ctx, caller, one); {
		case errors.Is(err, errNotThere):
			missing = err // it spares the other partitions
		case err != nil:
			return err
		}
	}
	return missing
}

// evict drops a file only if its object can be read now. So nothing goes while the
// store is down, nor after the broker was pointed at the wrong one.
func (t *Tiers) evict(ctx context.Context, caller *store.Caller, due eviction) (err error) {
	plan, unknown := caller.Glance(due.key)
	if unknown != nil {
		return nil
	}
	confirmed := &core.Evict{Call: core.Call{Key: due.key}}
	for span := range plan.View.LocalSpans(plan.Start) {
		if span.Copy == nil || span.LastIndex > due.upTo {
			break
		}
		if err = t.confirm(ctx, span.Copy); err != nil {
			break
		}
		confirmed.UpTo = span.LastIndex
	}
	if confirmed.UpTo > 0 {
		_ = caller.Do(confirmed, &confirmed.Call) // it fails only if the partition has closed
	}
	return err
}

var errNotThere = errors.New("is missing from the store, or is not what was uploaded")

// confirm reads the digest with which an object ends. A listing would not show
// that the store lets it be read.
func (t *Tiers) confirm(ctx context.Context, remote *core.Remote) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	want := binary.LittleEndian.AppendUint64(nil, remote.Digest)
	var found []byte
	body, err := t.config.Objects.Get(ctx, remote.Object, remote.ObjectSize()-int64(len(want)), int64(len(want)))
	if err == nil {
		defer body.Close()
		found, err = io.ReadAll(io.LimitReader(body, int64(len(want))))
	}
	if errors.Is(err, module.ErrNoObject) || err == nil && !bytes.Equal(found, want) {
		return fmt.Errorf("object %s %w", remote.Object, errNotThere)
	}
	return err
}
