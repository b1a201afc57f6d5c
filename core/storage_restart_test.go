package core_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAKillLosesNoAcknowledgedMessageAndReusesNoOffset(t *testing.T) {
	for durability, sync := range map[string]bool{"persisted": true, "replicated": false} {
		t.Run(durability, func(t *testing.T) {
			n := storageStart(t, rig.Options{SegmentSize: 2000})
			for round := range 12 {
				for range round {
					n.send(1+round%3, 100, sync)
				}
				n = n.on(n.disk().Kill())
				n.expectFrom(0)
			}
		})
	}
}

func TestAReplicatedWriteIsSyncedWithinASecond(t *testing.T) {
	n := storageStart(t, rig.Options{})
	for _, pause := range []time.Duration{0, 300 * time.Millisecond, time.Minute} {
		n.Pass(pause)
		n.send(1, 0, false)
		n.Pass(time.Second)
		n.on(n.disk().PowerCut(nil)).expectFrom(0)
	}
}

// pollNext reads after the consumer's stored offset and commits what it got, as
// an auto-committing poll does.
func (n *storageNode) pollNext(count uint32) []rig.Message {
	n.t.Helper()
	plan, err := n.Plan(n.key, storageConsumer)
	n.check(err)
	query := core.Query{Count: count, MaxBytes: math.MaxInt32}
	if plan.Stored.Exists {
		query.Offset = plan.Stored.Offset + 1
	}
	messages, err := rig.Read(plan, query)
	if n.check(err); len(messages) > 0 {
		last := core.Stored{Exists: true, Offset: messages[len(messages)-1].Offset}
		commit := &core.StoreOffset{Write: core.Write{Call: core.Call{Key: n.key}}, Consumer: storageConsumer, To: last, If: &plan.Stored}
		n.check(n.Do(commit, &commit.Call))
	}
	return messages
}

func TestNextHasNoGapOrRepeatWhereABacklogMeetsNewMessages(t *testing.T) {
	for _, segmentSize := range []int64{1, 3000, 1 << 20} {
		for _, count := range []uint32{4, 7, 100} {
			n := storageStart(t, rig.Options{SegmentSize: segmentSize})
			consumed := 0
			consume := func() {
				for _, m := range n.pollNext(count) {
					if m.Offset != uint64(consumed) || m.Payload != n.sent[consumed] {
						t.Fatalf("segments of %d, polls of %d: got offset %d, want %d", segmentSize, count, m.Offset, consumed)
					}
					consumed++
				}
			}
			for _, clean := range []bool{true, false} {
				n.send(3, 10, true)
				consume()
				for range 10 {
					n.send(3, 500, false)
				}
				if clean {
					n.check(n.Close())
				}
				n = n.on(n.disk().Kill())
				for range 40 {
					n.send(3, 10, false)
					consume()
				}
				if consumed != len(n.sent) {
					t.Fatalf("segments of %d, polls of %d: consumed %d of %d", segmentSize, count, consumed, len(n.sent))
				}
			}
		}
	}
}

// storageChurn sends, trims and polls without waiting for background work, and
// crashes in the middle of it.
type storageChurn struct {
	*storageNode
	rng *rand.Rand
	// written is the end of the messages that survive a kill, and synced of
	// those that survive a power cut. trimmed is the furthest trim asked for.
	written, synced, trimmed uint64
	plans                    []*core.Plan
}

func (c *storageChurn) act() {
	switch c.rng.IntN(8) {
	case 0, 1:
		send, payloads := c.next(1+c.rng.IntN(3), c.rng.IntN(300))
		c.sent, send.Sync = append(c.sent, payloads...), c.rng.IntN(2) == 0
		end := uint64(len(c.sent))
		send.Done = func() {
			if send.Status != wire.StatusOK || send.Result.Offset != end-uint64(len(payloads)) {
				c.t.Fatalf("a send that ends at %d got offset %d and %v", end, send.Result.Offset, send.Status)
			}
			if c.written = end; send.Sync {
				c.synced = end
			}
		}
		c.Kernel.Submit(send)
	case 2:
		trim := &core.Trim{Write: core.Write{Call: core.Call{Key: c.key}}, Below: c.written - min(c.written, c.rng.Uint64N(12))}
		c.trimmed = max(c.trimmed, trim.Below)
		c.Submit(trim, &trim.Call)
	case 3:
		plan := &core.Plan{Call: core.Call{Key: c.key}}
		plan.Done = func() { c.plans = append(c.plans, plan) }
		c.Kernel.Submit(plan)
	case 4:
		if len(c.plans) > 0 {
			c.read(c.plans[0])
			c.plans = c.plans[1:]
		}
	case 5:
		c.Clock.Advance(200 * time.Millisecond)
	default:
		c.Executor.Step()
	}
}

func (c *storageChurn) read(plan *core.Plan) {
	messages, err := rig.Read(plan, core.Query{Count: 10, MaxBytes: math.MaxInt32})
	if errors.Is(err, core.ErrGone) && c.trimmed > plan.Start {
		return
	}
	if err != nil || len(messages) == 0 && plan.End > plan.Start {
		c.t.Fatalf("a read of %d..%d gave %v", plan.Start, plan.End, err)
	}
	for i, m := range messages {
		if m.Offset != plan.Start+uint64(i) || m.Payload != c.sent[m.Offset] {
			c.t.Fatalf("message %d from %d is %.20q at %d", i, plan.Start, m.Payload, m.Offset)
		}
	}
}

// crashAt acts until the nth file operation, and starts again from there.
func (c *storageChurn) crashAt(nth int) {
	var crashed *memfs.FS
	var kept uint64
	c.disk().SetFault(func(memfs.Op) error {
		if nth--; nth == 0 && c.rng.IntN(2) == 0 {
			crashed, kept = c.disk().Kill(), c.written
		} else if nth == 0 {
			crashed, kept = c.disk().PowerCut(c.rng), c.synced
		}
		return nil
	})
	for crashed == nil {
		c.act()
	}
	c.storageNode, c.plans = c.on(crashed), nil
	plan, err := c.Plan(c.key, core.Consumer{})
	if err != nil || plan.End < kept || plan.End > uint64(len(c.sent)) || plan.Start > c.trimmed {
		c.t.Fatalf("restarted with %d..%d, %v and problems %q; want a start up to %d and an end from %d", plan.Start, plan.End, err, c.Kernel.Problems(), c.trimmed, kept)
	}
	c.sent, c.written, c.synced, c.trimmed = c.sent[:plan.End], plan.End, plan.End, plan.Start
	c.expectFrom(int(plan.Start))
	c.Executor.Order = c.rng
}

func TestTinySegmentsAlwaysStartAgainAmidRollsTrimsPollsAndCrashes(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			options := rig.Options{SegmentSize: 1 + 400*int64(seed%4), CacheSize: 1 + int(seed%3)}
			c := &storageChurn{storageNode: storageStart(t, options), rng: rand.New(rand.NewPCG(seed, 0))}
			for range 30 {
				c.crashAt(1 + c.rng.IntN(150))
			}
		})
	}
}
