package shard_test

import (
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

// member is a node whose replicator does only what a test tells it to.
type member struct {
	*node
	logs map[core.Key]*fakeGroup
}

// fakeGroup is what a member's replicator has heard of one log.
type fakeGroup struct {
	log      replication.Log
	proposed []replication.Entry
	synced   uint64
	// round, unless 0, is what reads have to wait for.
	round             uint64
	damaged, detached bool
}

func (*member) Open(string) error               { return nil }
func (*member) HasPeers(replication.LogID) bool { return true }
func (*member) Removed(replication.LogID)       {}
func (*member) Close(done func())               { done() }

func (m *member) Attach(id replication.LogID, log replication.Log) replication.Group {
	m.logs[id] = &fakeGroup{log: log, synced: log.Bounds().Synced}
	return m.logs[id]
}

func (g *fakeGroup) Proposed(entry replication.Entry, _ *bufpool.Buffer) {
	g.proposed = append(g.proposed, entry)
}
func (g *fakeGroup) Synced()                 { g.synced = g.log.Bounds().Synced }
func (g *fakeGroup) MayRead() (bool, uint64) { return g.round == 0, g.round }
func (g *fakeGroup) Damaged()                { g.damaged = true }
func (g *fakeGroup) Detached(bool)           { g.detached = true }

// with runs f inside a log's shard, and then the work that comes of it.
func (m *member) with(key core.Key, f func(replication.Log)) {
	m.Helper()
	ran, log := false, m.logs[key].log
	log.Do(func() {
		f(log)
		ran = true
	})
	if m.Executor.Settle(); !ran {
		m.Fatalf("the log of %v is closed", key)
	}
}

func appendTo(log replication.Log, entry replication.Entry) error {
	_, err := log.Append(entry)
	return err
}

func (m *member) last(key core.Key) (index, term uint64) {
	m.with(key, func(log replication.Log) { index = log.Bounds().Last })
	return index, m.term(key, index)
}

func (m *member) term(key core.Key, index uint64) (term uint64) {
	m.with(key, func(log replication.Log) { term, _ = log.Term(index) })
	return term
}

func (m *member) commit(key core.Key, index uint64) {
	m.with(key, func(log replication.Log) { log.Commit(index) })
}

// ship makes a follower's log match m's up to an index, as raft would.
func (m *member) ship(key core.Key, follower *member, upTo uint64) {
	m.Helper()
	shared, _ := follower.last(key)
	for shared = min(shared, upTo); follower.term(key, shared) != m.term(key, shared); {
		shared--
	}
	if shared < upTo {
		follower.with(key, func(log replication.Log) { m.must(log.Truncate(shared)) })
	}
	for shared < upTo {
		var read func() ([]replication.Entry, error)
		m.with(key, func(log replication.Log) { read = log.Entries(shared+1, 1<<10) })
		entries, err := read()
		m.must(err)
		for _, entry := range entries[:min(uint64(len(entries)), upTo-shared)] {
			follower.with(key, func(log replication.Log) { m.must(appendTo(log, entry)) })
			shared++
		}
	}
}

// cluster is three members that have topic 1, of one partition.
type cluster struct {
	members []*member
	key     core.Key
	term    uint64
}

var catalogLog core.Key

// newCluster returns a cluster whose first member leads both logs.
func newCluster(t *testing.T) *cluster {
	c := &cluster{}
	for shards := range 3 {
		m := &member{logs: map[core.Key]*fakeGroup{}}
		m.node = newNode(t, rig.Options{Replicator: m, Shards: 1 + shards, SegmentSize: 1 << 10})
		c.members = append(c.members, m)
	}
	first := c.members[0]
	c.elect(catalogLog, first)
	c.replicate(catalogLog, first)
	c.change(rig.Change{Verb: rig.Create, Topic: 1, Partitions: 1})
	c.key = first.Key(1, 0)
	c.elect(c.key, first)
	c.replicate(c.key, first)
	return c
}

func (c *cluster) change(change rig.Change) {
	command := change.Command()
	c.members[0].begin(command, &command.Call)
	c.replicate(catalogLog, c.members[0])
}

func (c *cluster) elect(key core.Key, leader *member) {
	c.term++
	for _, m := range c.members {
		m.with(key, replication.Log.Follow)
	}
	leader.with(key, func(log replication.Log) { log.Lead(c.term) })
}

// replicate ships the leader's whole log to everyone, and commits it.
func (c *cluster) replicate(key core.Key, leader *member) {
	index, _ := leader.last(key)
	for _, m := range c.members {
		leader.ship(key, m, index)
	}
	for _, m := range c.members {
		m.commit(key, index)
	}
}
