package consensus

import (
	"encoding/binary"
	"time"
)

// A leader may have been deposed without knowing, so a read waits until a quorum
// has answered a heartbeat (raft's ReadIndex). Whoever answers one promises not
// to vote for a while, and so the reads that follow need not wait. That relies
// on the rates of the clocks, and not on what they show.
const (
	promiseTime = 500 * time.Millisecond
	leaseTime   = 400 * time.Millisecond
)

type reads struct {
	// round is the last that was started, at startedAt. readWaits says that a
	// read needs another.
	round                 uint64
	startedAt             time.Time
	confirming, readWaits bool

	leaseUntil     time.Time
	leaseForfeited bool
}

// MayRead implements [replication.Group].
func (g *group) MayRead() (sure bool, round uint64) {
	lead := g.lead
	if len(g.members.voters) == 1 || !lead.leaseForfeited && g.now().Before(lead.leaseUntil) {
		return true, 0
	}
	lead.readWaits = true
	g.flushSoon()
	return false, lead.round + 1
}

func (g *group) startRead() {
	if lead := g.lead; lead != nil && lead.readWaits && !lead.confirming {
		lead.round++
		lead.startedAt, lead.confirming, lead.readWaits = g.now(), true, false
		g.raft.ReadIndex(binary.LittleEndian.AppendUint64(nil, lead.round))
		g.wake()
	}
}

// endRead comes after all that raft has committed is applied.
func (g *group) endRead(round []byte) {
	if lead := g.lead; lead != nil && lead.confirming && binary.LittleEndian.Uint64(round) == lead.round {
		lead.confirming, lead.leaseUntil = false, lead.startedAt.Add(leaseTime)
		g.log.Confirm(lead.round)
	}
}

// restartReads is for a change of voters. Those that promised may no longer be a
// quorum, and raft may never finish the round that is under way.
func (r *reads) restartReads() {
	r.readWaits, r.confirming, r.leaseUntil = r.readWaits || r.confirming, false, time.Time{}
}

func (g *group) promise()         { g.promisedUntil = g.now().Add(promiseTime) }
func (g *group) isPromised() bool { return g.now().Before(g.promisedUntil) }
