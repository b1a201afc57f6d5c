// Package retention decides which segments a partition gives up. Each sweep
// derives everything afresh from the catalog and the logs.
//
// Only whole segments go, oldest first, and no stored offset holds one back.
// The active segment is sealed early when that is the only way to meet a limit.
//
// The only state is the count of sweeps, which belongs to the goroutine that sweeps.
package retention

import (
	"context"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Keeper trims partitions, and reports the consumers that lose messages by it.
type Keeper struct {
	Logger  hclog.Logger
	Metrics *metrics.Registry
	// SparesRemote keeps sweeps from partitions with remote segments, on a
	// broker that has lost its tiering block.
	SparesRemote bool

	sweeps uint64
}

// Interval is the time between sweeps.
const Interval = time.Second

// expiryIsDue spaces out the checks of age, which read the disk: a hundredth of
// the expiry apart, and at most a minute.
func (k *Keeper) expiryIsDue(topic *catalog.Topic) bool {
	expiry := topic.Options.Expiry()
	period := min(uint64(expiry)/100/uint64(Interval.Microseconds())+1, uint64(time.Minute/Interval))
	return expiry != config.Unlimited && (k.sweeps+topic.TopicIncarnation)%period == 0
}

// Sweep applies every topic's limits. One goroutine calls it, and what fails is
// left to a later sweep.
func (k *Keeper) Sweep(ctx context.Context, caller *store.Caller) {
	k.sweeps++
	for topic := range caller.Catalog.View().Topics() {
		byAge := k.expiryIsDue(topic)
		if !byAge && topic.Options.MaxSize() == config.Unlimited {
			continue
		}
		for partition := range uint32(len(topic.Partitions)) {
			plan, err := caller.Glance(topic.Key(partition))
			if ctx.Err() != nil {
				return
			}
			if err != nil || !plan.Leading || plan.Start == plan.End || k.SparesRemote && len(plan.View.Remote()) > 0 {
				continue
			}
			trim := limit(topic, plan, byAge)
			if trim.Below = spareLacked(plan, trim.Below, caller.FirstLacked(plan.Key)); trim.Roll || trim.Below > plan.Start {
				_ = k.trim(caller, topic, &trim)
			}
		}
	}
}

// limit returns the trim that brings a partition within its topic's limits.
func limit(topic *catalog.Topic, plan *core.Plan, byAge bool) core.Trim {
	expiredBelow := plan.Start
	if byAge {
		expiredBelow = firstUnexpired(plan, topic.Options.Expiry())
	}
	share := topic.Share()
	_, bytes := plan.View.Extent(plan.Start)

	trim := core.Trim{Below: plan.Start}
	trim.Key = plan.Key
	for segment := range plan.View.Spans(plan.Start) {
		// A size limit never takes the newest messages.
		tooLarge := bytes > share && segment.Next < plan.End
		if segment.Next > expiredBelow && !tooLarge {
			// Once sealed it stops growing, and so can go in its turn. Segments of
			// a quarter of the share keep a full partition from dropping it all at once.
			trim.Roll = segment.Active && segment.First < segment.Next && (segment.First < expiredBelow || segment.Bytes > share/4)
			break
		}
		trim.Below, bytes = max(trim.Below, segment.Next), bytes-segment.Bytes
		trim.Roll = segment.Active && segment.First < segment.Next
	}
	return trim
}

// catchUpTime is ample for a state transfer of a short log, and for the replica to rejoin after it.
const catchUpTime = 10 * time.Second

// spareLacked lowers a trim so that it keeps the recent segments that a replica
// lacks. That could never catch up with a log that turns over faster than it rejoins.
func spareLacked(plan *core.Plan, below, firstLacked uint64) uint64 {
	for segment := range plan.View.LocalSpans(plan.Start) {
		if segment.First >= below {
			break
		}
		if segment.LastIndex >= firstLacked && time.Since(time.UnixMicro(int64(segment.LastTime))) < catchUpTime {
			return max(segment.First, plan.Start)
		}
	}
	return below
}

func firstUnexpired(plan *core.Plan, expiry config.Expiry) uint64 {
	now := uint64(time.Now().UnixMicro())
	if uint64(expiry) >= now {
		return plan.Start
	}
	cutoff := now - uint64(expiry) + 1
	if offset, err := plan.View.OffsetAt(plan.Start, cutoff); err == nil {
		return offset
	}
	// Neither damage nor the object store may stop retention, so fall back on when each segment ended.
	offset := plan.Start
	for segment := range plan.View.Spans(plan.Start) {
		if segment.LastTime >= cutoff {
			break
		}
		offset = segment.Next
	}
	return offset
}

// DeleteSegments drops a partition's oldest sealed segments that hold messages.
func (k *Keeper) DeleteSegments(caller *store.Caller, topic *catalog.Topic, partition, count uint32, by core.Identity) error {
	plan, err := caller.Plan(topic.Key(partition), core.Consumer{})
	if err != nil {
		return err
	}
	trim := core.Trim{Below: plan.Start}
	trim.Key, trim.Identity, trim.Sync = plan.Key, by, true
	for segment := range plan.View.Spans(plan.Start) {
		if count == 0 || segment.Active && !segment.Full(topic.Options.SegmentSize()) {
			break
		}
		if segment.Next > trim.Below {
			trim.Below, trim.Roll, count = segment.Next, segment.Active, count-1
		}
	}
	return k.trim(caller, topic, &trim)
}

func (k *Keeper) trim(caller *store.Caller, topic *catalog.Topic, trim *core.Trim) error {
	if err := caller.Do(trim, &trim.Call); err != nil {
		return err
	}
	stream, _, status := caller.Catalog.View().Find(topic.Target)
	if status != wire.StatusOK {
		return nil
	}
	for _, behind := range trim.Overtaken {
		consumer := describe(topic, behind.Consumer)
		if consumer == "" {
			continue
		}
		k.Metrics.Overtaken(stream.Name, topic.Name, consumer, behind.Lost)
		if behind.First {
			k.Logger.Warn("dropped messages that a consumer had not read", "stream", stream.Name, "topic", topic.Name,
				"partition", trim.Key.Partition, "consumer", consumer, "messages", behind.Lost)
		}
	}
	return nil
}

// describe returns "" for offsets that no reader here goes by.
func describe(topic *catalog.Topic, consumer core.Consumer) string {
	switch group := topic.Group(wire.Identifier{ID: consumer.ID}); {
	case !consumer.Group && consumer.Name != "":
		return consumer.Name
	case !consumer.Group:
		return strconv.FormatUint(uint64(consumer.ID), 10)
	case group != nil && consumer.Name == "":
		return "group " + group.Name
	}
	return ""
}
