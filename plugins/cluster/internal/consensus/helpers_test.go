package consensus_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// leader returns the running machine that believes it leads the highest term, or nil.
func (w *world) leader(key core.Key) (leader *machine) {
	for _, m := range w.running() {
		if status := m.status(key); status.Leader == m.name && (leader == nil || status.Term > leader.status(key).Term) {
			leader = m
		}
	}
	return leader
}

// newest returns the most advanced catalog.
func (w *world) newest() *catalog {
	newest := &catalog{roster: w.names()}
	for _, m := range w.running() {
		if m.catalog.state.Index > newest.state.Index {
			newest = m.catalog
		}
	}
	return newest
}

func (w *world) key(topic uint32) core.Key { return w.newest().topic(topic).key() }

// submit calls done, outside any shard, unless the process dies first.
func (p *process) submit(request core.Request, call *core.Call, done func()) {
	call.Done = func() { p.AfterFunc(0, done) }
	p.AfterFunc(0, func() { p.kernel.Submit(request) })
}

// begin submits a request, and returns a function that says whether it is answered.
func (m *machine) begin(request core.Request, call *core.Call) (answered func() bool) {
	done := false
	m.submit(request, call, func() { done = true })
	return func() bool { return done }
}

func (m *machine) do(request core.Request, call *core.Call) {
	m.Helper()
	m.await("an answer from "+m.name, m.begin(request, call))
}

// onLeader makes a request until it succeeds.
func (w *world) onLeader(request core.Request, call *core.Call) {
	w.Helper()
	w.await(fmt.Sprintf("%T to succeed", request), func() bool {
		leader := w.leader(call.Key)
		if leader != nil {
			leader.do(request, call)
		}
		return leader != nil && call.Status == wire.StatusOK
	})
}

func (w *world) commit(c command) {
	w.Helper()
	request := &core.Command{Body: mustJSON(c)}
	w.onLeader(request, &request.Call)
}

// create makes a topic on the machines with those letters, and waits until the first leads it.
func (w *world) create(topic uint32, replicas string) core.Key {
	w.Helper()
	w.commit(command{Topic: topic, Create: strings.Split(replicas, "")})
	w.settle()
	return w.key(topic)
}

// once returns a send that is stored once, however often it is made.
func once(key core.Key, payload string, sync bool) *core.Append {
	send := rig.Append(key, payload)
	send.Sync, send.Identity = sync, core.Identity{HasKey: true}
	copy(send.Identity.Client[:], fmt.Sprintf("%016x", wire.Checksum([]byte(payload))))
	return send
}

func (w *world) send(key core.Key, payloads ...string) {
	w.Helper()
	for _, payload := range payloads {
		send := once(key, payload, true)
		w.onLeader(send, &send.Call)
	}
}

// numbered returns payloads large enough that a few fill a segment.
func numbered(prefix string, n int) (payloads []string) {
	for i := range n {
		payloads = append(payloads, fmt.Sprintf("%s%d%600s", prefix, i, ""))
	}
	return payloads
}

func (m *machine) glance(key core.Key) *core.Plan {
	m.Helper()
	plan := &core.Plan{Call: core.Call{Key: key}, Passive: true}
	m.do(plan, &plan.Call)
	return plan
}

// applied reads all that a replica has applied and not trimmed.
func (m *machine) applied(key core.Key) (all []rig.Message, err error) {
	m.Helper()
	plan := m.glance(key)
	if plan.Status != wire.StatusOK {
		return nil, plan.Status
	}
	for next := plan.Start; next < plan.End; next = all[len(all)-1].Offset + 1 {
		messages, err := rig.Read(plan, core.Query{Offset: next, Count: math.MaxInt32, MaxBytes: math.MaxInt32})
		if len(messages) == 0 {
			return all, errors.Join(err, fmt.Errorf("nothing at offset %d", next))
		}
		all = append(all, messages...)
	}
	return all, nil
}

// wantEverywhere settles, and checks what each replica has.
func (w *world) wantEverywhere(key core.Key, payloads ...string) {
	w.Helper()
	w.settle()
	for _, name := range w.newest().topic(key.Topic).Replicas {
		messages, err := w.machine(name).applied(key)
		if got := rig.Payloads(messages); err != nil || !slices.Equal(got, payloads) {
			w.Fatalf("%s has %.8q (%v), want %.8q", name, got, err, payloads)
		}
	}
}

// settleMoves does what a broker does when a log's replicas have arrived.
func (w *world) settleMoves() {
	for _, m := range w.running() {
		for _, t := range m.catalog.state.Topics {
			status, orderer := m.status(t.key()), w.leader(catalogLog)
			if orderer != nil && t.Leaving != nil && status.Settled && slices.Equal(slices.Sorted(slices.Values(status.Voters)), slices.Sorted(slices.Values(t.Replicas))) {
				request := &core.Command{Body: mustJSON(command{Topic: t.ID, Of: t.Created, Settle: t.Replicas})}
				orderer.submit(request, &request.Call, func() {})
			}
		}
	}
}

// settle waits until every member is up to date, every log is where it should
// be and led by whom it should be, and every group rests.
func (w *world) settle() {
	w.Helper()
	w.await("the cluster to settle", func() bool {
		w.pass(200 * time.Millisecond)
		w.settleMoves()
		newest := w.newest()
		members, _ := newest.Placement(catalogLog)
		for _, name := range members.Replicas {
			if m := w.machine(name); !m.isUp() || !reflect.DeepEqual(m.catalog.state, newest.state) || !m.isSettled() {
				return false
			}
		}
		return true
	})
}

func (m *machine) isSettled() bool {
	for _, key := range m.logs() {
		placement, _ := m.catalog.Placement(key)
		status := m.status(key)
		if !status.CaughtUp || status.Leader != placement.Replicas[0] || len(placement.Leaving) > 0 ||
			status.Leader == m.name && (!status.Settled || status.Behind > 0) {
			return false
		}
	}
	counters := m.node.Counters()
	return counters.Awake == 0 && counters.Logs == len(m.logs())
}

// wantEqualReplicas stops every machine, and compares each log's records and its
// checkpoint, which has the stored offsets and the dedup slice.
func (w *world) wantEqualReplicas() {
	w.Helper()
	newest := w.newest()
	keys := []core.Key{catalogLog}
	for _, t := range newest.state.Topics {
		keys = append(keys, t.key())
	}
	// One more record has each replica save a checkpoint, and drop the same trimmed files.
	for _, key := range keys {
		last := &core.Trim{Write: rig.Write(key)}
		w.onLeader(last, &last.Call)
	}
	w.settle()
	w.isolate(w.names()...)
	for _, m := range w.running() {
		w.isolate(m.name)
	}
	for _, m := range w.running() {
		m.kernel.Close(func() { m.end(false) })
	}
	w.await("all to close", func() bool { return len(w.running()) == 0 })

	for _, key := range keys {
		placement, _ := newest.Placement(key)
		first := w.machine(placement.Replicas[0]).stored(key)
		for _, name := range placement.Replicas[1:] {
			if other := w.machine(name).stored(key); !bytes.Equal(first.records, other.records) {
				w.Fatalf("the records of %v differ on %s and %s:\n%s\n%s", key, placement.Replicas[0], name, first.records, other.records)
			} else if !bytes.Equal(first.checkpoint, other.checkpoint) {
				w.Fatalf("the checkpoints of %v differ on %s and %s", key, placement.Replicas[0], name)
			}
		}
	}
}

type storedLog struct{ records, checkpoint []byte }

func (m *machine) stored(key core.Key) (log storedLog) {
	m.Helper()
	offline, err := core.OpenOffline(m.disk, dataDir)
	m.must(err)
	defer offline.Close()
	m.must(offline.Dump(key, 0, func(_ string, pos int64, r *core.Record) error {
		log.records = fmt.Appendln(log.records, pos, r.Index, r.Term, r.Kind, r.Time, r.Offset, r.Identity, wire.Checksum(r.Body))
		return nil
	}, func(found core.Finding) error { return fmt.Errorf("%s has a finding: %v", m.name, found) }))
	log.checkpoint, err = vfs.ReadFile(m.disk, offline.Dir(key)+"/checkpoint", 1<<20)
	m.must(err)
	return log
}

func dirOf(key core.Key) string {
	return fmt.Sprintf("%s/partitions/s0-t%d-p0-i%d", dataDir, key.Topic, key.Incarnation)
}

// segments returns the paths of a log's segment files, oldest first.
func (m *machine) segments(key core.Key) (paths []string) {
	names, _ := m.disk.List(dirOf(key))
	for _, name := range names {
		if strings.HasSuffix(name, ".log") {
			paths = append(paths, dirOf(key)+"/"+name)
		}
	}
	return paths
}

// rewrite durably changes a file.
func (m *machine) rewrite(path string, change func([]byte) []byte) {
	m.Helper()
	content, err := vfs.ReadFile(m.disk, path, 1<<20)
	m.must(err)
	m.must(vfs.ReplaceFile(m.disk, path, change(content)))
}
