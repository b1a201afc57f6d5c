// Package replication is the contract of a cluster module: with the kernel,
// whose logs it orders and commits, and with the broker, whose peers it reaches.
// Without a Replicator, a record commits as soon as it is as durable as it asks
// to be.
package replication

import "github.com/galgo-mq/galgo/internal/bufpool"

// LogID names one incarnation of a partition. The zero LogID is the catalog.
type LogID struct {
	Stream, Topic, Partition uint32
	Incarnation              uint64
}

// Entry is one record of a log, as it travels between replicas.
type Entry struct {
	Index, Term uint64
	// MustSync says that only synced copies count towards a quorum.
	MustSync bool
	// Gap marks what a repair left. It may stand for several indexes, so only a
	// state transfer brings a replica past it.
	Gap bool
	// Data is the whole record, with its checksums.
	Data []byte
}

// Replicator takes charge of logs as the kernel opens them.
type Replicator interface {
	// Open comes first, once the data directory is locked. dir exists, and is the
	// replicator's alone.
	Open(dir string) error
	// HasPeers says whether another node holds the log too. If so, a copy that is
	// too damaged to open is set aside, and an empty one is attached.
	HasPeers(id LogID) bool
	// Attach is called inside the log's shard. The replica starts as a
	// follower, with the records after its checkpoint not yet committed.
	Attach(id LogID, log Log) Group
	// Removed says that the log's files are gone.
	Removed(id LogID)
	// Close comes last. The directory stays locked until it calls done.
	Close(done func())
}

// Group hears what happens to one log. Its methods are called inside the log's
// shard, so they must not block.
type Group interface {
	// Proposed hands over a record that the leader has just appended. Its Data is
	// all of memory, which the group may release.
	Proposed(entry Entry, memory *bufpool.Buffer)
	// Synced says that more of the local log is durable.
	Synced()
	// MayRead says whether the leader is sure that no other has committed
	// anything. If not, the group finds out, and calls Log.Confirm with a round
	// that is at least the one returned.
	MayRead() (sure bool, round uint64)
	// Damaged says that Log.Mend has work.
	Damaged()
	// Detached says that the log is closed, and that its Log is inert. Unless
	// synced, the files may lack records that were appended.
	Detached(synced bool)
}

// Log is the local copy of a log. All but Do may be used only inside its shard.
// Whatever waits for the disk is handed out as a value, to use outside.
type Log interface {
	// Do runs f inside the shard, now or later, unless the log has closed.
	Do(f func())

	// Lead makes this replica the leader. It appends a no-op, and serves
	// nothing until that has been committed.
	Lead(term uint64)
	// Pause makes requests wait, until Pause(false) or the end of leadership.
	Pause(paused bool)
	// Follow ends leadership. Writes in flight are told that their outcome is
	// unknown; their records stay until they are committed or truncated.
	Follow()
	// Propose has the leader append a synced record of the log's replicas, or a
	// no-op if membership is nil. If it cannot, Proposed is not called.
	Propose(membership []byte)
	// Confirm answers the reads that wait for a round up to this one.
	Confirm(round uint64)

	// Commit applies the records up to index.
	Commit(index uint64)
	// Append verifies every byte of a leader's entry, and appends it.
	Append(entry Entry) (mustSync bool, err error)
	// Truncate drops a follower's records after index. It refuses to drop
	// committed ones.
	Truncate(index uint64) error

	Bounds() Bounds
	// Term returns the term of a record, or of the one before the first.
	Term(index uint64) (term uint64, known bool)
	// Membership returns the body of the last such record that is applied, and
	// the indexes of those that are not.
	Membership() (applied []byte, pending []uint64)
	// Entries returns a function that reads entries from index on: at least one,
	// and then up to maxBytes. Damage that it meets is reported to the group.
	Entries(index uint64, maxBytes int) func() ([]Entry, error)

	// Checkpoint returns the applied state, as the head of a state transfer. It
	// is nil if there can be none now.
	Checkpoint() []byte
	// Import returns a Sink for the records that another replica's checkpoint covers.
	Import(checkpoint []byte) Sink
	// Replace closes the log, to be attached again with what an import has taken in.
	Replace(imported Sink)
	// Mend returns a Sink for the committed records of one damaged segment, or nil.
	Mend() Sink
}

// Bounds are indexes of a log. First is one more than Last if it has no records.
type Bounds struct {
	First, Last, Applied, Synced uint64
}

// Sink takes committed records from another replica. One goroutine uses it at a time.
type Sink interface {
	// Put verifies and stores those of the entries that it lacks. It returns the
	// next that it wants, or 0 once it has them all durably. Begin with none.
	Put(entries []Entry) (want uint64, err error)
	// Discard gives up what an unfinished import has stored.
	Discard()
}
