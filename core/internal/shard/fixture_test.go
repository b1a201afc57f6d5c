package shard_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// idleTime is enough for a partition to save a checkpoint and rest.
const idleTime = 12 * time.Second

// node is a kernel, seen from its front, whose helpers fail the test.
type node struct {
	*testing.T
	*rig.Node
	disk *memfs.FS
}

func newNode(t *testing.T, options rig.Options) *node {
	n := &node{T: t}
	n.open(memfs.New(), options)
	return n
}

// withTopic returns a node with topic 1, which has one partition.
func withTopic(t *testing.T) (*node, core.Key) {
	n := newNode(t, rig.Options{})
	return n, n.create(1)
}

// withUnbuiltTopic is withTopic with every build held until release.
func withUnbuiltTopic(t *testing.T) (*node, core.Key) {
	n := newNode(t, rig.Options{})
	n.Executor.Hold(executor.Build)
	return n, n.create(1)
}

func (n *node) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *node) open(disk *memfs.FS, options rig.Options) {
	n.Helper()
	options.FS, options.Clock, options.Executor = disk, nil, nil
	opened, err := rig.Open(options)
	n.must(err)
	n.Node, n.disk = opened, disk
}

// interruptions are what may come between two requests.
var interruptions = map[string]func(*node){
	"nothing":       func(*node) {},
	"a clean stop":  (*node).restart,
	"a kill":        func(n *node) { n.open(n.disk.Kill(), n.Options) },
	"a power cut":   (*node).cutPower,
	"an idle spell": func(n *node) { n.Pass(idleTime) },
}

func (n *node) restart() {
	n.Helper()
	n.must(n.Close())
	n.cutPower()
}

func (n *node) cutPower() { n.open(n.disk.PowerCut(nil), n.Options) }

func (n *node) release(lane executor.Lane) {
	n.Executor.Release(lane)
	n.Executor.Settle()
}

func (n *node) create(topic uint32) core.Key {
	n.Helper()
	key, err := n.Create(topic, 1)
	n.must(err)
	return key
}

// replacements are the ways in which topic 1 gets a new incarnation.
var replacements = map[string]func(*node) core.Key{
	"purge": (*node).purge,
	"delete and create": func(n *node) core.Key {
		n.must(n.Delete(1))
		return n.create(1)
	},
}

func (n *node) purge() core.Key {
	n.Helper()
	key, err := n.Purge(1)
	n.must(err)
	return key
}

// unanswered is the status of a request that has had no answer.
const unanswered = wire.StatusError

// begin submits a request, and runs the background work that is not held.
func (n *node) begin(request core.Request, call *core.Call) *core.Call {
	call.Status = unanswered
	n.Submit(request, call)
	n.Executor.Settle()
	return call
}

// send begins a synced send.
func (n *node) send(key core.Key, payloads ...string) *core.Append {
	return n.sendAs(core.Identity{}, key, payloads...)
}

func (n *node) sendAs(identity core.Identity, key core.Key, payloads ...string) *core.Append {
	send := rig.Append(key, payloads...)
	if send.Identity = identity; identity.HasProducer {
		send.Batch = rig.ProducerBatch(identity.Producer, payloads...)
	}
	n.begin(send, &send.Call)
	return send
}

func producer(id uint64, sequence uint32) core.Identity {
	return core.Identity{HasProducer: true, Producer: wire.Producer{ID: id, Sequence: sequence}}
}

// store begins a synced write of a stored offset, after edit has had its say.
func (n *node) store(key core.Key, consumer core.Consumer, offset uint64, edit func(*core.StoreOffset)) *core.Call {
	store := &core.StoreOffset{Write: rig.Write(key), Consumer: consumer, To: at(offset)}
	if edit != nil {
		edit(store)
	}
	return n.begin(store, &store.Call)
}

func at(offset uint64) core.Stored { return core.Stored{Exists: true, Offset: offset} }

func (n *node) want(status wire.Status, calls ...*core.Call) {
	n.Helper()
	for i, call := range calls {
		if call.Status != status {
			n.Fatalf("request %d has status %d, want %d", i, call.Status, status)
		}
	}
}

func (n *node) wantWritten(send *core.Append, offset uint64) {
	n.Helper()
	n.wantOutcome(send, offset, false)
}

func (n *node) wantRepeat(send *core.Append, offset uint64) {
	n.Helper()
	n.wantOutcome(send, offset, true)
}

func (n *node) wantOutcome(send *core.Append, offset uint64, repeat bool) {
	n.Helper()
	n.want(wire.StatusOK, &send.Call)
	if send.Result.Offset != offset || send.Repeat != repeat {
		n.Fatalf("got offset %d, repeat %t; want %d, %t", send.Result.Offset, send.Repeat, offset, repeat)
	}
}

func (n *node) wantMessages(key core.Key, want ...string) {
	n.Helper()
	messages, err := n.PollAll(key)
	n.must(err)
	if got := rig.Payloads(messages); !slices.Equal(got, want) {
		n.Fatalf("the partition holds %.20q, want %.20q", got, want)
	}
}

func (n *node) wantStored(key core.Key, consumer core.Consumer, want core.Stored) {
	n.Helper()
	got, err := n.Stored(key, consumer)
	n.must(err)
	if got != want {
		n.Fatalf("the stored offset is %+v, want %+v", got, want)
	}
}

// wantRefused checks that count requests were refused for a reason, and none for another.
func (n *node) wantRefused(reason string, count uint64) {
	n.Helper()
	got := n.Kernel.Counters().Refused
	maps.DeleteFunc(got, func(_ string, count uint64) bool { return count == 0 })
	if want := map[string]uint64{reason: count}; !maps.Equal(got, want) {
		n.Fatalf("the refusals are %v, want %v", got, want)
	}
}
