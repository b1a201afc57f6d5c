package consensus

import (
	"errors"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/replication"
)

const (
	// toApply is the size limit with which raft asks for entries to apply, and so
	// tells that from a request for entries to send.
	toApply = 1 << 62
	// maxWindowBytes are read at once for a replica that is behind.
	maxWindowBytes = 4 << 20
	// maxRecentBytes bounds what one leader keeps for followers that it may not
	// send more, and maxCachedBytes all that a node's leaders keep.
	maxRecentBytes = 16 << 20
	maxCachedBytes = 64 << 20
	maxWindows     = 4
)

// storage is the log as raft reads it. It never touches the disk: entries that
// are not in memory are fetched in the background, and raft is told of none.
type storage struct{ *group }

func (s storage) InitialState() (*pb.HardState, *pb.ConfState, error) {
	state := &pb.HardState{Term: new(s.record.term), Vote: new(s.record.vote), Commit: new(s.log.Bounds().Applied)}
	return state, &pb.ConfState{Voters: s.idsOf(s.members.voters), Learners: s.idsOf(s.members.learners)}, nil
}

func (s storage) FirstIndex() (uint64, error) {
	if s.lead != nil {
		return max(s.log.Bounds().First, s.lead.pastGaps), nil
	}
	return s.log.Bounds().First, nil
}

func (s storage) LastIndex() (uint64, error) { return s.last, nil }

func (s storage) Term(index uint64) (uint64, error) {
	if term, known := s.log.Term(index); known {
		return term, nil
	}
	return 0, raft.ErrCompacted
}

// Snapshot is only a position. The follower asks for the state.
func (s storage) Snapshot() (*pb.Snapshot, error) {
	applied := s.applied()
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Term: &applied.term, Index: &applied.index}}, nil
}

func (s storage) Entries(lo, hi, maxSize uint64) ([]*pb.Entry, error) {
	if maxSize > maxAppendBytes {
		// The kernel has the records, and needs only to know the last.
		return []*pb.Entry{{Index: new(hi - 1)}}, nil
	}
	if s.lead == nil {
		return nil, nil
	}
	if entries := s.lead.recent.slice(lo, hi, maxSize); entries != nil {
		return entries, nil
	}
	for i, w := range s.lead.windows {
		if entries := w.slice(lo, hi, maxSize); entries != nil {
			if next := lo + uint64(len(entries)); !w.has(next) {
				s.dropWindow(i)
				s.fetch(next)
			}
			return entries, nil
		}
	}
	s.fetch(lo)
	return nil, nil
}

// window is consecutive entries in memory.
type window struct {
	entries []*pb.Entry
	bytes   int64
	age     int
}

// entryOverhead is what an entry takes in memory beside its record.
const entryOverhead = 128

func sizeOf(entry *pb.Entry) int64 { return int64(len(entry.GetData())) + entryOverhead }

func (w *window) has(index uint64) bool {
	return len(w.entries) > 0 && index-w.entries[0].GetIndex() < uint64(len(w.entries))
}

func (w *window) slice(lo, hi, maxSize uint64) []*pb.Entry {
	if !w.has(lo) {
		return nil
	}
	entries := w.entries[lo-w.entries[0].GetIndex():]
	n, size := 1, sizeOf(entries[0])
	for ; n < len(entries) && lo+uint64(n) < hi && uint64(size+sizeOf(entries[n])) <= maxSize; n++ {
		size += sizeOf(entries[n])
	}
	return slices.Clone(entries[:n])
}

func (g *group) extend(w *window, entries ...*pb.Entry) {
	for _, entry := range entries {
		w.entries = append(w.entries, entry)
		w.bytes += sizeOf(entry)
		g.node.cachedBytes.Add(sizeOf(entry))
	}
}

func (g *group) cache(entries []*pb.Entry) { g.extend(&g.lead.recent, entries...) }

// trimCache drops the recent entries that no follower waits for, or that do not fit.
func (g *group) trimCache() {
	if g.lead == nil || len(g.lead.recent.entries) == 0 {
		return
	}
	recent, needed := &g.lead.recent, g.last+1
	g.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if p.State == tracker.StateReplicate && recent.has(p.Next) && g.nameOf(id) != g.self() {
			needed = min(needed, p.Next)
		}
	})
	n := 0
	for _, entry := range recent.entries {
		if entry.GetIndex() >= needed && recent.bytes <= maxRecentBytes && g.node.cachedBytes.Load() <= maxCachedBytes {
			break
		}
		recent.bytes -= sizeOf(entry)
		g.node.cachedBytes.Add(-sizeOf(entry))
		n++
	}
	recent.entries = slices.Delete(recent.entries, 0, n)
}

func (g *group) dropWindow(i int) {
	g.node.cachedBytes.Add(-g.lead.windows[i].bytes)
	g.lead.windows = slices.Delete(g.lead.windows, i, i+1)
}

// ageWindows drops what was fetched for a follower that has not come for it.
func (g *group) ageWindows() {
	for i, w := range slices.Backward(g.lead.windows) {
		if w.age++; w.age > electionTicks {
			g.dropWindow(i)
		}
	}
}

func (g *group) dropCache() {
	for len(g.lead.windows) > 0 {
		g.dropWindow(0)
	}
	g.node.cachedBytes.Add(-g.lead.recent.bytes)
	g.lead.recent = window{}
}

var errNoRoom = errors.New("the node holds enough for its followers")

// fetch reads a window, and then has the followers ask again. A failure leaves
// that to the next heartbeat.
func (g *group) fetch(from uint64) {
	lead := g.lead
	if lead.fetching || from > g.last || lead.recent.has(from) {
		return
	}
	lead.fetching = true
	read := g.log.Entries(from, maxWindowBytes)
	g.node.config.Executor.Go(executor.Replicate, func() {
		var entries []replication.Entry
		err := errNoRoom
		if g.node.cachedBytes.Load() < maxCachedBytes {
			entries, err = read()
		}
		g.run(func() {
			if lead.fetching = false; g.lead == lead && err == nil && len(entries) > 0 {
				g.fetched(entries)
			}
		})
	})
}

func (g *group) fetched(entries []replication.Entry) {
	w := &window{}
	for _, entry := range entries {
		if entry.Gap {
			g.lead.pastGaps = g.log.Bounds().Applied + 1
			break
		}
		g.extend(w, &pb.Entry{Index: new(entry.Index), Term: new(entry.Term), Data: entry.Data})
	}
	if len(g.lead.windows) == maxWindows {
		g.dropWindow(0)
	}
	g.lead.windows = append(g.lead.windows, w)
	g.wake()
	g.beat()
}
