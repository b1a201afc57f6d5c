// Package rig runs the real kernel on one goroutine, with a clock, an executor,
// a handle cache and a catalog that a test controls. Nothing happens in a Node
// unless one of its methods is running.
package rig

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Options describe a node. All but FS have defaults.
type Options struct {
	FS  vfs.FS
	Dir string // /data
	// Shards is 2, SegmentSize 1 MiB, CacheSize 16 and Descriptors 1024, unless set.
	Shards, CacheSize, Descriptors int
	SegmentSize                    int64
	Replicator                     replication.Replicator
	Logger                         hclog.Logger
	// Clock and Executor are new ones, unless set.
	Clock    *Clock
	Executor *Executor
}

// Node is a kernel and what it was opened with.
type Node struct {
	Options
	Kernel  *core.Kernel
	Catalog *Catalog
	Cache   *Cache
}

// Start opens a kernel, and leaves its partitions to be built.
func Start(o Options) (*Node, error) {
	o.Dir, o.Shards, o.SegmentSize = cmp.Or(o.Dir, "/data"), cmp.Or(o.Shards, 2), cmp.Or(o.SegmentSize, 1<<20)
	o.CacheSize, o.Descriptors = cmp.Or(o.CacheSize, 16), cmp.Or(o.Descriptors, 1024)
	o.Logger, o.Clock, o.Executor = cmp.Or(o.Logger, hclog.NewNullLogger()), cmp.Or(o.Clock, NewClock()), cmp.Or(o.Executor, &Executor{})
	n := &Node{Options: o, Catalog: &Catalog{SegmentSize: o.SegmentSize}, Cache: &Cache{Capacity: int64(o.CacheSize)}}
	var err error
	n.Kernel, err = core.Open(core.Config{
		FS: o.FS, Clock: o.Clock, Executor: o.Executor, Cache: n.Cache,
		Dir: o.Dir, Shards: o.Shards, Descriptors: o.Descriptors, Logger: o.Logger,
		Catalog: n.Catalog, Forget: n.forget, Replicator: o.Replicator,
	})
	if err != nil {
		return nil, err
	}
	return n, nil
}

// Open is Start, and then builds the partitions.
func Open(o Options) (*Node, error) {
	n, err := Start(o)
	if err == nil {
		n.Executor.Settle()
	}
	return n, err
}

func (n *Node) forget(keys []core.Key) {
	// The first pass runs inside core.Open, so there may be no kernel yet.
	n.Clock.AfterFunc(0, func() {
		command := Change{Verb: Forget, Forgotten: keys}.Command()
		n.Submit(command, &command.Call)
	})
}

// Submit submits a request, whose Call is given beside it, and runs no
// background work. It returns a function that says whether it was answered.
func (n *Node) Submit(request core.Request, call *core.Call) (answered func() bool) {
	done := false
	call.Done = func() {
		if done {
			panic("a request was answered twice")
		}
		done = true
	}
	n.Kernel.Submit(request)
	return func() bool { return done }
}

// ErrNoAnswer means that a minute passed without what a helper waited for.
var ErrNoAnswer = errors.New("no answer within a minute")

// Await runs background work until it is quiet, and lets time pass while done is false.
func (n *Node) Await(done func() bool) error {
	n.Executor.Settle()
	for deadline := n.Clock.Now().Add(time.Minute); !done(); n.Pass(step) {
		if n.Clock.Now().After(deadline) {
			return ErrNoAnswer
		}
	}
	return nil
}

const step = 100 * time.Millisecond

// Pass lets time pass, and runs the background work that comes of it.
func (n *Node) Pass(d time.Duration) {
	for n.Executor.Settle(); d > 0; d -= step {
		n.Clock.Advance(min(d, step))
		n.Executor.Settle()
	}
}

// Do submits a request and awaits its answer. Any status but OK is the error.
func (n *Node) Do(request core.Request, call *core.Call) error {
	if err := n.Await(n.Submit(request, call)); err != nil {
		return err
	}
	if call.Status != wire.StatusOK {
		return call.Status
	}
	return nil
}

// Commit commits a change to the catalog, and fences what that made obsolete.
func (n *Node) Commit(change Change) error {
	command := change.Command()
	if err := n.Do(command, &command.Call); err != nil {
		return err
	}
	fenced := false
	n.Kernel.Fence(func() { fenced = true })
	return n.Await(func() bool { return fenced })
}

// Create creates a topic, and returns the key of its partition 0.
func (n *Node) Create(topic, partitions uint32) (core.Key, error) {
	err := n.Commit(Change{Verb: Create, Topic: topic, Partitions: partitions})
	return n.Key(topic, 0), err
}

// Purge purges a topic, and returns the new key of its partition 0.
func (n *Node) Purge(topic uint32) (core.Key, error) {
	err := n.Commit(Change{Verb: Purge, Topic: topic})
	return n.Key(topic, 0), err
}

// Delete deletes a topic.
func (n *Node) Delete(topic uint32) error { return n.Commit(Change{Verb: Delete, Topic: topic}) }

// Key returns a partition's current key. Its incarnation is 0 if there is none.
func (n *Node) Key(topic, partition uint32) core.Key { return n.Catalog.State().Key(topic, partition) }

// PartitionDir returns the directory of a partition.
func (n *Node) PartitionDir(key core.Key) string {
	return filepath.Join(n.Dir, "partitions", fmt.Sprintf("s%d-t%d-p%d-i%d", key.Stream, key.Topic, key.Partition, key.Incarnation))
}

// Append runs a send, and returns the offset of its first message.
func (n *Node) Append(send *core.Append) (uint64, error) {
	err := n.Do(send, &send.Call)
	return send.Result.Offset, err
}

// Send sends one synced batch, and returns the offset of its first message.
func (n *Node) Send(key core.Key, payloads ...string) (uint64, error) {
	return n.Append(Append(key, payloads...))
}

// Plan returns a partition's applied state, with what it holds for a consumer.
func (n *Node) Plan(key core.Key, consumer core.Consumer) (*core.Plan, error) {
	plan := &core.Plan{Call: core.Call{Key: key}, Consumer: consumer}
	return plan, n.Do(plan, &plan.Call)
}

// Poll plans and reads up to count messages from an offset.
func (n *Node) Poll(key core.Key, offset uint64, count uint32) ([]Message, error) {
	plan, err := n.Plan(key, core.Consumer{})
	if err != nil {
		return nil, err
	}
	return Read(plan, core.Query{Offset: offset, Count: count, MaxBytes: math.MaxInt32})
}

// PollAll polls until it has every message, or fails with those that it got.
func (n *Node) PollAll(key core.Key) (all []Message, err error) {
	for next := uint64(0); ; next = all[len(all)-1].Offset + 1 {
		messages, err := n.Poll(key, next, 1<<16)
		if len(messages) == 0 {
			return all, err
		}
		all = append(all, messages...)
	}
}

// Store stores a consumer's offset, synced.
func (n *Node) Store(key core.Key, consumer core.Consumer, offset uint64) error {
	store := &core.StoreOffset{Write: Write(key), Consumer: consumer, To: core.Stored{Exists: true, Offset: offset}}
	return n.Do(store, &store.Call)
}

// Stored returns a consumer's stored offset.
func (n *Node) Stored(key core.Key, consumer core.Consumer) (core.Stored, error) {
	plan, err := n.Plan(key, consumer)
	return plan.Stored, err
}

// Trim gives up the messages below an offset, synced.
func (n *Node) Trim(key core.Key, below uint64) error {
	trim := &core.Trim{Write: Write(key), Below: below}
	return n.Do(trim, &trim.Call)
}

// Close stops the kernel cleanly. To crash a node instead, just drop it.
func (n *Node) Close() error {
	closed := false
	n.Kernel.Close(func() { closed = true })
	defer n.Cache.Close()
	return n.Await(func() bool { return closed })
}
