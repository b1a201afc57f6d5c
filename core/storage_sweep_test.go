package core_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// storageState is all that a client can learn of one partition.
type storageState struct {
	Exists     bool
	Start, End uint64
	// Messages has a letter for each, from Start on.
	Messages string
	Stored   core.Stored
}

// storageStates are the two partitions of topic 1.
type storageStates [2]storageState

var storageConsumer = core.Consumer{Name: "reader"}

func storageObserve(node *rig.Node) (states storageStates, err error) {
	for i := range states {
		key := node.Key(1, uint32(i))
		if key.Incarnation == 0 {
			continue
		}
		plan, err := node.Plan(key, storageConsumer)
		if err != nil {
			return states, err
		}
		messages, err := node.PollAll(key)
		if err != nil {
			return states, err
		}
		states[i] = storageState{Exists: true, Start: plan.Start, End: plan.End, Stored: plan.Stored}
		for n, m := range messages {
			if m.Offset != plan.Start+uint64(n) {
				return states, fmt.Errorf("offset %d is message %d from %d", m.Offset, n, plan.Start)
			}
			states[i].Messages += m.Payload[:1]
		}
	}
	return states, nil
}

// storageStep is a synced write and what it does, or else something that
// should change nothing.
type storageStep struct {
	name    string
	request func(*rig.Node) (core.Request, *core.Write)
	apply   func(*storageStates)
	other   func(*storageRun)
}

// storageScript appends, rolls, saves checkpoints, trims, purges and deletes.
func storageScript() []storageStep {
	send := func(partition uint32, letters string, size int) storageStep {
		return storageStep{name: "send " + letters, request: func(n *rig.Node) (core.Request, *core.Write) {
			var payloads []string
			for _, letter := range letters {
				payloads = append(payloads, strings.Repeat(string(letter), size))
			}
			r := rig.Append(n.Key(1, partition), payloads...)
			return r, &r.Write
		}, apply: func(s *storageStates) {
			s[partition].Messages += letters
			s[partition].End += uint64(len(letters))
		}}
	}
	store := func(partition uint32, offset uint64) storageStep {
		to := core.Stored{Exists: true, Offset: offset}
		return storageStep{name: "store", request: func(n *rig.Node) (core.Request, *core.Write) {
			r := &core.StoreOffset{Write: rig.Write(n.Key(1, partition)), Consumer: storageConsumer, To: to}
			return r, &r.Write
		}, apply: func(s *storageStates) { s[partition].Stored = to }}
	}
	trim := func(below uint64) storageStep {
		return storageStep{name: "trim", request: func(n *rig.Node) (core.Request, *core.Write) {
			r := &core.Trim{Write: rig.Write(n.Key(1, 0)), Below: below}
			return r, &r.Write
		}, apply: func(s *storageStates) { s[0].Messages, s[0].Start = s[0].Messages[below-s[0].Start:], below }}
	}
	change := func(verb rig.Verb) storageStep {
		empty := storageState{Exists: verb != rig.Delete}
		return storageStep{name: string(verb), request: func(*rig.Node) (core.Request, *core.Write) {
			r := rig.Change{Verb: verb, Topic: 1, Partitions: 2}.Command()
			return r, &r.Write
		}, apply: func(s *storageStates) { *s = storageStates{empty, empty} }}
	}
	idle := storageStep{name: "idle", other: func(r *storageRun) { r.node.Pass(12 * time.Second) }}
	start := storageStep{name: "start", other: (*storageRun).start}
	stop := storageStep{name: "stop", other: func(r *storageRun) { r.check(r.node.Close()) }}
	kill := storageStep{name: "kill", other: func(r *storageRun) { r.use(r.disk.Kill()) }}
	poll := storageStep{name: "poll", other: func(r *storageRun) {
		if got, err := storageObserve(r.node); err == nil && got != r.before {
			r.t.Fatalf("%s: polls show %+v, want %+v", r.where(), got, r.before)
		}
	}}
	return []storageStep{
		start, change(rig.Create),
		send(0, "ab", 200), send(0, "c", 400), send(1, "z", 10), store(0, 1), store(1, 0),
		send(0, "d", 33_000), send(0, "ef", 10), poll, kill, start,
		send(0, "g", 700), trim(3), send(0, "h", 10), idle, trim(7), stop, start, poll,
		change(rig.Purge), send(0, "ij", 600), send(0, "k", 10), store(0, 2), idle,
		change(rig.Delete), change(rig.Create), send(1, "y", 10), idle, stop, start,
	}
}

// storageRun is one run of the script, with a hook before each file operation.
type storageRun struct {
	t    *testing.T
	hook func(memfs.Op) error
	disk *memfs.FS
	node *rig.Node

	step string
	ops  int
	// paused hides the test's own operations from the hook.
	paused bool
	// While a write is unanswered, either state may be found.
	before, after storageStates
	acknowledged  func() bool
}

func storageOpenSmall(disk *memfs.FS) (*rig.Node, error) {
	return rig.Open(rig.Options{FS: disk, SegmentSize: 1000})
}

func (r *storageRun) where() string { return fmt.Sprintf("%s, at operation %d", r.step, r.ops) }

func (r *storageRun) check(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatalf("%s: %v", r.where(), err)
	}
}

func (r *storageRun) use(disk *memfs.FS) {
	r.disk = disk
	disk.SetFault(func(op memfs.Op) error {
		if r.paused {
			return nil
		}
		r.ops++
		return r.hook(op)
	})
}

func (r *storageRun) start() {
	var err error
	for r.node, err = storageOpenSmall(r.disk); errors.Is(err, syscall.EIO); {
		r.node, err = storageOpenSmall(r.disk)
	}
	r.check(err)
}

func (r *storageRun) run(afterStep func()) {
	r.use(memfs.New())
	for i, step := range storageScript() {
		r.step, r.acknowledged = fmt.Sprintf("step %d (%s)", i, step.name), func() bool { return false }
		if step.other != nil {
			step.other(r)
		} else {
			step.apply(&r.after)
			r.write(step, rig.Receipt(1, uint64(i)))
			r.before = r.after
		}
		afterStep()
	}
}

// write repeats a write until it is acknowledged. An answer must be true.
func (r *storageRun) write(step storageStep, identity core.Identity) {
	uncertain := false
	for range 20 {
		request, write := step.request(r.node)
		write.Identity = identity
		answered := r.node.Submit(request, &write.Call)
		r.acknowledged = func() bool { return answered() && write.Status == wire.StatusOK }
		r.check(r.node.Await(answered))
		switch write.Status {
		case wire.StatusOK:
			if write.Repeat && !uncertain {
				r.t.Fatalf("%s: a write that was refused had been applied", r.where())
			}
			if i := request.Target().Partition; r.after[i].End > r.before[i].End && write.Result.Offset != r.before[i].End {
				r.t.Fatalf("%s: given offset %d, want %d", r.where(), write.Result.Offset, r.before[i].End)
			}
			return
		case wire.StatusOutcomeUnknown:
			uncertain = true
		case wire.StatusNotAccepted:
		default:
			r.check(write.Status)
		}
		r.node.Pass(time.Second)
	}
	r.t.Fatalf("%s: never acknowledged", r.where())
}

// recoverFrom starts a kernel on a crashed disk, and returns it with what it holds.
func (r *storageRun) recoverFrom(disk *memfs.FS) (*rig.Node, storageStates) {
	node, err := storageOpenSmall(disk)
	r.check(err)
	got, err := storageObserve(node)
	r.check(err)
	if got != r.after && (got != r.before || r.acknowledged()) || len(node.Kernel.Problems()) > 0 {
		r.t.Fatalf("%s: recovered %+v with problems %q\nbefore the write: %+v\nafter it: %+v", r.where(), got, node.Kernel.Problems(), r.before, r.after)
	}
	return node, got
}

func TestAPowerCutAtAnyFileOperationKeepsEveryAcknowledgement(t *testing.T) {
	r := &storageRun{t: t}
	cut := func(rng *rand.Rand) {
		disk := r.disk.PowerCut(rng)
		_, first := r.recoverFrom(disk)
		// What a restart has shown is durable, and a second restart changes nothing.
		image, again := storageImage(disk, "/"), disk.Kill()
		if _, second := r.recoverFrom(disk.PowerCut(rng)); second != first {
			t.Fatalf("%s: one restart shows %+v, the next %+v", r.where(), first, second)
		}
		if r.recoverFrom(again); !maps.Equal(storageImage(again, "/"), image) {
			t.Fatalf("%s: a second restart changed the files", r.where())
		}
	}
	changes := []memfs.Kind{memfs.Create, memfs.Mkdir, memfs.Rename, memfs.Remove, memfs.SyncDir, memfs.Write, memfs.Truncate, memfs.Sync}
	r.hook = func(op memfs.Op) error {
		if slices.Contains(changes, op.Kind) {
			cut(nil)
			for seed := range uint64(2) {
				cut(rand.New(rand.NewPCG(seed, uint64(r.ops))))
			}
		}
		return nil
	}
	r.run(func() { cut(nil) })
}

func TestAnyFileOperationMayFailAndEveryAnswerStaysTrue(t *testing.T) {
	// A second failure meets the undoing of the first.
	for _, failures := range []int{1, 2} {
		for nth, reached := 1, true; reached; nth++ {
			r := &storageRun{t: t}
			r.hook = func(memfs.Op) error {
				if r.ops >= nth && r.ops < nth+failures {
					return syscall.EIO
				}
				return nil
			}
			checks := 2
			r.run(func() {
				// The disk has lost what a failed sync covered, though it still reads.
				if r.ops >= nth && checks > 0 {
					checks--
					r.recoverFrom(r.disk.PowerCut(nil))
				}
			})
			reached, r.paused = r.ops >= nth, true
			r.step = fmt.Sprintf("%d failures from operation %d", failures, nth)
			r.node.Pass(5 * time.Second)
			if got, err := storageObserve(r.node); err != nil || got != r.after {
				t.Fatalf("%s: ended with %+v and %v, want %+v", r.step, got, err, r.after)
			}
			if dirs, _ := r.disk.List("/data/partitions"); len(dirs) != 2 {
				t.Fatalf("%s: left %v", r.step, dirs)
			}
			if r.check(r.node.Close()); r.disk.OpenFiles() != 0 {
				t.Fatalf("%s: left %d files open", r.step, r.disk.OpenFiles())
			}
			r.recoverFrom(r.disk.PowerCut(nil))
		}
	}
}
