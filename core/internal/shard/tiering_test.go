package shard_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (n *node) glance(key core.Key) *core.Plan {
	n.Helper()
	plan := &core.Plan{Call: core.Call{Key: key}, Passive: true}
	n.must(n.Do(plan, &plan.Call))
	return plan
}

// upload puts the oldest segment that has no copy, or one after it, into objects.
func (n *node) upload(objects *rig.Objects, key core.Key, skip int) *core.Tier {
	n.Helper()
	upload, err := objects.Upload(n.glance(key), skip)
	if upload == nil {
		n.Fatalf("nothing was uploaded: %v", err)
	}
	return &core.Tier{Write: core.Write{Call: core.Call{Key: key}}, Upload: upload}
}

func (n *node) beginTier(tier *core.Tier) *core.Call { return n.begin(tier, &tier.Call) }

// Each of these fills a segment of the cluster's.
func segmentPayloads(count int) (payloads []string) {
	for i := range count {
		payloads = append(payloads, strings.Repeat(string(rune('a'+i)), 1<<10))
	}
	return payloads
}

func TestLeadershipMovesMidUpload(t *testing.T) {
	c, objects, payloads := newCluster(t), &rig.Objects{}, segmentPayloads(5)
	old, next, key := c.members[0], c.members[1], c.key
	for _, payload := range payloads {
		old.send(key, payload)
	}
	c.replicate(key, old)

	// The first record reaches the next leader, and the second nobody. The third upload is still under way.
	first, second, third := old.upload(objects, key, 0), old.upload(objects, key, 1), old.upload(objects, key, 2)
	old.beginTier(first)
	old.ship(key, next, first.Result.Index)
	old.commit(key, first.Result.Index)
	old.beginTier(second)
	deposed := &core.Settle{Write: core.Write{Call: core.Call{Key: key}}}
	old.begin(deposed, &deposed.Call)
	evict := &core.Evict{Call: core.Call{Key: key}, UpTo: math.MaxUint64}
	old.must(old.Do(evict, &evict.Call))
	if files, _ := old.glance(key).View.LocalExtent(0); files != 5 { // one has gone, and the first record began one
		t.Errorf("the old leader has %d files", files)
	}
	again := next.upload(objects, key, 0)

	c.elect(key, next)
	c.replicate(key, next)
	old.want(wire.StatusOutcomeUnknown, &second.Call, &deposed.Call)
	old.want(wire.StatusNotPrimary, old.beginTier(third))
	next.want(wire.StatusNotFound, next.beginTier(again), next.beginTier(next.upload(objects, key, 1)))
	for range 4 {
		// Both are admitted, as neither is applied yet. Only one counts.
		next.beginTier(next.upload(objects, key, 0))
		next.beginTier(next.upload(objects, key, 0))
		c.replicate(key, next)
	}
	settled := &core.Settle{Write: core.Write{Call: core.Call{Key: key}}}
	next.begin(settled, &settled.Call)
	c.replicate(key, next)
	next.want(wire.StatusOK, &settled.Call)
	// Even the deposed leader's view names nothing that was committed since.
	objects.Delete(append(objects.Abandoned(deposed), objects.Abandoned(settled)...)...)
	if len(objects.Stored) != 5 {
		t.Errorf("%d objects are left for 5 segments", len(objects.Stored))
	}

	for i, m := range c.members {
		evict := &core.Evict{Call: core.Call{Key: key}, UpTo: math.MaxUint64}
		m.must(m.Do(evict, &evict.Call))
		plan := m.glance(key)
		if _, bytes := plan.View.LocalExtent(0); bytes != 0 || !slices.Equal(plan.View.Remote(), settled.View.Remote()) {
			t.Errorf("member %d has %d bytes of batches, and lists %+v", i, bytes, plan.View.Remote())
		}
		messages, err := rig.Read(plan, core.Query{Count: 10, MaxBytes: math.MaxInt32, Archive: objects})
		if !slices.Equal(rig.Payloads(messages), payloads) {
			t.Errorf("member %d serves %d messages (%v)", i, len(messages), err)
		}
	}
}

// A recovery may have dropped the records that the upload read, and others may have their places.
func TestAnUploadFromBeforeARecoveryIsRefused(t *testing.T) {
	n, objects := newNode(t, rig.Options{SegmentSize: 1 << 10}), &rig.Objects{}
	key := n.create(1)
	for _, payload := range segmentPayloads(2) {
		n.send(key, payload)
	}
	stale := n.upload(objects, key, 0)
	n.restart()
	n.want(wire.StatusNotFound, n.beginTier(stale))
	n.want(wire.StatusOK, n.beginTier(n.upload(objects, key, 0)))
}
