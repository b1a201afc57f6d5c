package consensus

import (
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/galgo-mq/galgo/internal/replication"
)

const (
	// maxHeld bounds the messages that wait for the disk. Raft mends the loss of any.
	maxHeld = 8192
	// calmSweeps without an unsynced record make a replica no longer volatile.
	calmSweeps = 10
)

// durability holds messages back until what they vouch for is on the disk.
type durability struct {
	record record
	// votedAt is the change of the record that any message waits for, and
	// volatileAt the one that an acknowledgement of unsynced records does.
	votedAt, volatileAt uint64
	awaitingSave        bool
	// mustSync is the last record that counts only once it is synced.
	mustSync uint64
	unsent   []*pb.Message
	held     []heldAnswer

	busy bool
	calm int
}

// heldAnswer is a vote or an acknowledgement, with the log as it then was.
type heldAnswer struct {
	message        *pb.Message
	mustSync, last uint64
}

// recall loads the replica's record, and says whether the log lives up to it.
func (g *group) recall(placement replication.Placement) (intact bool) {
	var known, trusted bool
	g.record, known, trusted = g.node.votes.get(g.id, placement.Created)
	g.record.created, g.last = placement.Created, g.log.Bounds().Last
	floor := g.record.floor
	term, inLog := g.log.Term(floor.index)
	reachesFloor := floor.index <= g.last && (!inLog || term == floor.term)
	if known {
		intact = !g.record.suspect && reachesFloor && (g.last > 0 || g.record.term == 0)
	} else {
		intact = trusted && g.last == 0 && placement.Founders == nil
	}
	// Opening the log has synced it. An earlier replica's last change may not be saved.
	if g.record.volatile = false; g.record.term < g.end().term {
		g.record.term, g.record.vote = g.end().term, 0
	}
	if g.record.suspect = !intact; known || !intact {
		g.votedAt = g.saveRecord()
	}
	if reachesFloor {
		g.log.Commit(floor.index)
	}
	return intact
}

func (g *group) saveRecord() uint64 { return g.node.votes.put(g.id, g.record) }

func (g *group) vote(term, vote uint64) {
	if term != g.record.term {
		// They may vouch for records that a new leader is about to replace.
		g.unsent, g.held = nil, nil
	}
	g.eager = g.eager && vote == 0
	if term != g.record.term || vote != g.record.vote {
		g.record.term, g.record.vote = term, vote
		g.votedAt = g.saveRecord()
	}
}

func (g *group) noteAppended(index uint64, mustSync bool) {
	if mustSync {
		g.mustSync = index
		return
	}
	if g.calm = 0; !g.record.volatile {
		g.record.volatile = true
		g.volatileAt = g.saveRecord()
		g.noteBusy()
	}
}

// isSaved says whether a change of the record is durable, and if not, has an
// event come when it may be.
func (g *group) isSaved(change uint64) bool {
	if g.node.votes.durable.Load() >= change {
		return true
	}
	if !g.awaitingSave {
		g.awaitingSave = true
		g.node.votes.await(func() {
			g.run(func() {
				if g.awaitingSave = false; g.isSilent() && g.doubt.ticks == 0 {
					g.plead()
				}
			})
		})
	}
	return false
}

func (g *group) sendOnceVoted(m *pb.Message) {
	if g.isSaved(g.votedAt) {
		g.sendRaft(m)
	} else if len(g.unsent) < maxHeld {
		g.unsent = append(g.unsent, m)
	}
}

func (g *group) hold(answers []*pb.Message) {
	for _, m := range answers {
		if m.GetType() == pb.MsgStorageAppendResp {
			g.stepLocal(m) // it says only that the entries can be read from the log
			continue
		}
		if len(g.held) == maxHeld {
			g.held = g.held[1:]
		}
		g.held = append(g.held, heldAnswer{m, g.mustSync, g.last})
	}
}

// release sends what need wait no longer.
func (g *group) release() {
	if len(g.unsent)+len(g.held) == 0 || !g.isSaved(g.votedAt) {
		return
	}
	for _, m := range g.unsent {
		g.sendRaft(m)
	}
	g.unsent = nil
	synced := g.log.Bounds().Synced
	n := slices.IndexFunc(g.held, func(answer heldAnswer) bool {
		return synced < answer.mustSync || synced < answer.last && !g.isSaved(g.volatileAt)
	})
	if n < 0 {
		n = len(g.held)
	}
	for _, answer := range g.held[:n] {
		g.sendRaft(answer.message)
	}
	g.held = slices.Delete(g.held, 0, n)
}

func (g *group) noteBusy() {
	if !g.busy {
		g.busy = true
		g.node.enlist(&g.node.busy, g)
	}
}

// sweep brings the record up to date with the log, at no cost to any request.
func (g *group) sweep() {
	bounds := g.log.Bounds()
	g.busy = false
	g.calm++
	if g.updateRecord(bounds, g.calm >= calmSweeps); g.record.volatile || g.record.floor.index < bounds.Applied {
		g.noteBusy()
	}
}

func (g *group) updateRecord(bounds replication.Bounds, calm bool) {
	before := g.record
	if index := min(bounds.Applied, bounds.Synced); index > g.record.floor.index && index+1 >= bounds.First {
		g.record.floor = g.positionAt(index)
	}
	if calm && bounds.Synced == bounds.Last {
		g.record.volatile = false
	}
	if g.record != before {
		g.saveRecord()
	}
}

// settleRecord is for a log that has closed.
func (g *group) settleRecord(synced bool) {
	if g.record.volatile && !synced {
		g.record.suspect = true
		g.saveRecord()
	}
	g.updateRecord(g.log.Bounds(), true)
}
