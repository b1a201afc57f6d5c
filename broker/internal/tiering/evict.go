package tiering

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/core"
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
	case t.evictions <- s.evictions(t.config.LocalRetention, max(s.localBytes()-budget, short)):
	default: // the last ones are still under way
	}

	sealEarly(caller, s.active, s.activeBytes-budget/2, minSealedEarly)
	if s.activeBytes <= budget/2 {
		// Something else may be what fills the disk, so small segments wait until it is very full.
		sealEarly(caller, s.active, short-s.copiedBytes-s.waitingBytes, (lowDisk-short)/64)
	}
}

// evictions returns the copies that have stayed long enough, and the next oldest up to excess bytes.
func (s *survey) evictions(retention time.Duration, excess int64) (due []eviction) {
	slices.SortStableFunc(s.copied, func(a, b segment) int { return cmp.Compare(a.Copy.Since, b.Copy.Since) })
	places := map[core.Key]int{}
	for _, copied := range s.copied {
		if excess <= 0 && retention > 0 && s.now.Sub(time.UnixMicro(int64(copied.Copy.Since))) < retention {
			break
		}
		excess -= copied.FileSize
		i, known := places[copied.plan.Key]
		if !known {
			i, places[copied.plan.Key], due = len(due), len(due), append(due, eviction{key: copied.plan.Key})
		}
		due[i].upTo = max(due[i].upTo, copied.LastIndex)
	}
	return due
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

// evict drops a file only if its object is there now. So nothing goes while the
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

var errNotThere = errors.New("is missing from the store, or has the wrong size")

func (t *Tiers) confirm(ctx context.Context, remote *core.Remote) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := t.config.Objects.List(ctx, remote.Object, "", 1)
	if err == nil && (len(found) == 0 || found[0].Key != remote.Object || found[0].Size != remote.ObjectSize()) {
		return fmt.Errorf("object %s %w", remote.Object, errNotThere)
	}
	return err
}
