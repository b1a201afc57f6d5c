// Package replication is the contract between the kernel and whatever orders
// and commits its logs across nodes. Without a Replicator, a record commits as
// soon as it is as durable as it asks to be.
package replication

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
	// Data is the whole record, with its checksums.
	Data []byte
}

// Replicator takes charge of logs as the kernel opens them.
type Replicator interface {
	// Attach is called inside the log's shard. The replica starts as a
	// follower, with the records after its checkpoint not yet committed.
	Attach(id LogID, replica Replica) Group
}

// Group hears what happens to one log. Its methods are called inside the log's
// shard, so they must not block.
type Group interface {
	// Proposed hands over a record that the leader has just appended.
	Proposed(entry Entry)
	// Synced says that the local log is durable up to index.
	Synced(index uint64)
	// Detached says that the log is closed, and that its Replica is inert.
	Detached()
}

// Replica is the way into a log's shard.
type Replica interface {
	// Do runs f inside the shard, now or later, unless the log has closed.
	Do(f func(Log))
}

// Log is the local copy of a log. It may be used only within Replica.Do.
type Log interface {
	// Lead makes this replica the leader. It appends a no-op, and serves
	// nothing until that has been committed.
	Lead(term uint64)
	// Follow ends leadership. Writes in flight are told that their outcome is
	// unknown; their records stay until they are committed or truncated.
	Follow()
	// Commit applies the records up to index.
	Commit(index uint64)
	// Append verifies every byte of a leader's entry, and appends it.
	Append(entry Entry) error
	// Truncate drops a follower's records after index. It refuses to drop
	// committed ones.
	Truncate(index uint64) error
	LastIndex() uint64
	// Term returns the term of a record, without reading the disk.
	Term(index uint64) (term uint64, known bool)
	// Entries returns a function, to be called outside the shard, that reads
	// entries from index on: at least one, and then up to maxBytes.
	Entries(index uint64, maxBytes int) func() ([]Entry, error)
}
