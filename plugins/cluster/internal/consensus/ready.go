package consensus

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/galgo-mq/galgo/internal/replication"
)

// This file does what raft asks for, in its order: store, send, apply.

// advance works until raft and the kernel have nothing more for each other. Any
// call to the kernel may close the group.
func (g *group) advance() {
	for again := true; again && !g.closed; {
		g.propose()
		g.startRead()
		g.release()
		if again = g.raft.HasReady(); again {
			g.handle(g.raft.Ready())
		} else if g.lead != nil {
			g.admitPleaders()
			g.proceedWithHandOver()
			again = !g.closed && (len(g.proposals) > 0 || g.raft.HasReady())
		}
	}
	if g.closed {
		return
	}
	g.trimCache()
	g.checkRecovered()
	g.checkCaughtUp()
	g.checkLeft()
	if status := g.status.Load(); status != nil && (status.Leader != g.leader || status.Term != g.record.term || status.CaughtUp != g.isCaughtUp()) {
		g.publish()
	}
}

func (g *group) propose() {
	if len(g.proposals) == 0 {
		return
	}
	entries := make([]*pb.Entry, len(g.proposals))
	for i, record := range g.proposals {
		entries[i] = &pb.Entry{Data: record.Bytes}
	}
	err := g.raft.Step(&pb.Message{Type: pb.MsgProp.Enum(), From: new(g.idOf(g.self())), Entries: entries})
	for _, record := range g.proposals {
		record.Release() // raft has made its own copy
	}
	if g.proposals = nil; err != nil {
		g.restartRaft() // the log has them, as a former leader's
	}
	g.wake()
}

func (g *group) handle(ready raft.Ready) {
	if state := ready.HardState; state != nil {
		g.vote(state.GetTerm(), state.GetVote())
	}
	if state := ready.SoftState; state != nil {
		if g.state, g.leader = state.RaftState, g.nameOf(state.Lead); g.state != raft.StateLeader {
			g.stepDown()
		}
	}
	if len(ready.Entries) > 0 && !g.store(ready.Entries) {
		return
	}
	current := g.raft
	for _, m := range ready.Messages {
		switch {
		case g.closed || g.raft != current:
			return
		case m.GetType() == pb.MsgStorageAppend:
			g.hold(m.GetResponses())
		case m.GetType() == pb.MsgStorageApply:
			g.apply(m)
		default:
			g.sendOnceVoted(m)
		}
	}
	for _, confirmed := range ready.ReadStates {
		g.endRead(confirmed.RequestCtx)
	}
}

// store makes the kernel's log match raft's, and says whether it could.
func (g *group) store(entries []*pb.Entry) bool {
	switch {
	case g.state != raft.StateLeader:
		if err := g.append(entries); err != nil {
			g.refuse(err)
			return false
		}
	case g.lead == nil:
		g.takeLead(entries[0])
	}
	if g.last = entries[len(entries)-1].GetIndex(); g.lead != nil {
		g.cache(entries)
	}
	return !g.closed
}

func (g *group) append(entries []*pb.Entry) error {
	g.endImport() // it would drop what is about to be acknowledged
	if kept := entries[0].GetIndex() - 1; kept < g.last {
		if err := g.log.Truncate(kept); err != nil {
			return err
		}
		// An answer that waits for these records would wait for ever.
		g.mustSync, g.held = min(g.mustSync, kept), slices.DeleteFunc(g.held, func(answer heldAnswer) bool { return answer.last > kept })
	}
	for _, entry := range entries {
		mustSync, err := g.log.Append(replication.Entry{Index: entry.GetIndex(), Term: entry.GetTerm(), Data: entry.GetData()})
		if err != nil {
			return err
		}
		g.noteAppended(entry.GetIndex(), mustSync)
	}
	g.trouble = ""
	return nil
}

// refuse makes raft forget entries that were not stored. The leader sends them again.
func (g *group) refuse(err error) {
	g.node.counts.refused.Add(1)
	if !g.closed {
		g.complain("cannot store the leader's records: " + err.Error())
		g.restartRaft()
	}
}

func (g *group) complain(trouble string) {
	if trouble != g.trouble {
		g.trouble = trouble
		g.logger().Error(trouble)
	}
}

func (g *group) apply(m *pb.Message) {
	g.log.Commit(m.GetEntries()[len(m.GetEntries())-1].GetIndex())
	if g.closed {
		return
	}
	g.stepLocal(m.GetResponses()[0])
	g.applyMembership()
	g.noteBusy()
}

func (g *group) stepLocal(m *pb.Message) {
	_ = g.raft.Step(m) // it refuses only the votes of a replica that is no longer a member
}

// sendRaft sends one of raft's messages, or steps it if it is for this replica.
func (g *group) sendRaft(m *pb.Message) {
	to := g.nameOf(m.GetTo())
	if to == g.self() {
		g.stepLocal(m)
		return
	}
	out := raftMessage{
		what: m.GetType(), term: m.GetTerm(), commit: m.GetCommit(), rejectHint: m.GetRejectHint(),
		at: position{m.GetLogTerm(), m.GetIndex()}, committed: g.applied(), reject: m.GetReject(), context: m.GetContext(),
	}
	if snapshot := m.GetSnapshot().GetMetadata(); snapshot != nil {
		out.at = position{snapshot.GetTerm(), snapshot.GetIndex()}
	}
	out.entries = slices.Grow(out.entries, len(m.GetEntries()))
	for _, entry := range m.GetEntries() {
		out.entries = append(out.entries, replication.Entry{Index: entry.GetIndex(), Term: entry.GetTerm(), Data: entry.GetData()})
	}
	if !g.send(to, &out) && g.lead != nil {
		g.raft.ReportUnreachable(m.GetTo())
	}
}
