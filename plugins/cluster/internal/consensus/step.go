package consensus

import (
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"
)

// transferContext marks the votes that etcd's raft asks for on a leader's behalf.
const transferContext = "CampaignTransfer"

// step gives raft a peer's message, unless that would break a promise, or make
// raft panic over a log that is not what the peer believes.
func (g *group) step(from string, m *raftMessage) {
	if g.isSilent() {
		return
	}
	g.pleas = slices.DeleteFunc(g.pleas, func(p *pleader) bool { return p.name == from })
	// The answers to a leader's last heartbeat come after it has gone to rest.
	if isAnswer := m.what == pb.MsgHeartbeatResp || m.what == pb.MsgAppResp; !isAnswer || m.reject || m.term != g.record.term {
		g.wake()
	}
	if g.leader == "" && (m.what == pb.MsgPreVote || m.what == pb.MsgPreVoteResp) {
		if g.learnCommitted(m.committed); g.closed {
			return
		}
	}
	current := m.term >= g.record.term
	switch m.what {
	case pb.MsgPreVote, pb.MsgVote:
		if !g.mayVoteFor(m.at) || g.isPromised() && string(m.context) != transferContext {
			return
		}
	case pb.MsgTimeoutNow:
		if !g.mayCampaign() {
			return
		}
	case pb.MsgAppResp:
		if m.at.index > g.last && m.term == g.record.term {
			return
		}
	case pb.MsgApp, pb.MsgHeartbeat, pb.MsgSnap:
		if current && !g.follows(from, m) {
			return
		}
	}
	_ = g.raft.Step(g.forRaft(from, m)) // it refuses only the answers of a non-member
}

// follows deals with a leader's message, and says whether raft is to have it.
func (g *group) follows(leader string, m *raftMessage) bool {
	g.silence, g.eager = 0, false
	applied := g.log.Bounds().Applied
	term, known := g.log.Term(m.at.index)
	switch {
	case m.what == pb.MsgHeartbeat && m.commit > g.last:
		g.logger().Error("the leader knows of records that this replica acknowledged and no longer has")
		g.restartRaft()
		g.suspect()
		return false
	case m.what != pb.MsgHeartbeat && m.at.index <= applied && known && term != m.at.term:
		g.complain("its committed records differ from the leader's; to refill it, stop this node and move the log's directory away")
		return false
	case m.what == pb.MsgSnap && m.at.index > applied && (!known || term != m.at.term):
		// The kernel installs it, and raft starts again from the result.
		g.startImport(leader, m.at.index)
		*m = raftMessage{what: pb.MsgHeartbeat, term: m.term, committed: m.committed}
	case len(m.context) > 0:
		g.promise()
	}
	// A new leader knows what is committed once that includes a record of its own.
	if g.currentAt == 0 && m.committed.term == m.term && g.positionAt(m.committed.index) == m.committed {
		g.currentAt = m.committed.index
	}
	return true
}

func (g *group) forRaft(from string, m *raftMessage) *pb.Message {
	self := g.idOf(g.self())
	in := &pb.Message{
		Type: &m.what, From: new(g.idOf(from)), To: &self, Term: &m.term, LogTerm: &m.at.term, Index: &m.at.index,
		Commit: &m.commit, Reject: &m.reject, RejectHint: &m.rejectHint, Context: m.context,
	}
	if m.what == pb.MsgSnap {
		// The log has this position, so raft only answers, and takes nothing else from it.
		in.Snapshot = &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Term: in.LogTerm, Index: in.Index, ConfState: &pb.ConfState{Voters: []uint64{self}}}}
	}
	in.Entries = slices.Grow(in.Entries, len(m.entries))
	for i := range m.entries {
		entry := &m.entries[i]
		in.Entries = append(in.Entries, &pb.Entry{Index: &entry.Index, Term: &entry.Term, Data: entry.Data})
	}
	return in
}
