package consensus_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/clock"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/plugins/cluster/internal/consensus"
)

const dataDir = "/data"

var catalogLog core.Key

// world runs real kernels and raft groups on one goroutine. Everything that
// happens is a timer of its one clock.
type world struct {
	*testing.T
	clock    *rig.Clock
	began    time.Time
	machines []*machine
	// Each source of chance has its own stream, so that a new fault moves few others.
	wires, disks *rand.Rand
	trace        io.Writer
	segmentSize  int64
	counted      consensus.Counters

	// loss, lateness and garbling are the shares of messages that are dropped,
	// overtaken by later ones, and changed in one bit.
	loss, lateness, garbling float64
	// cut holds the directions in which nothing passes, and slow their further delay.
	cut     map[link]bool
	slow    map[link]time.Duration
	arrival map[link]time.Time
	// tamper, unless nil, may change a message, or drop it by returning nil.
	tamper func(l link, message []byte) []byte
	sent   int
}

type link struct{ from, to string }

// machine has a disk, and perhaps a process.
type machine struct {
	*world
	name  string
	disk  *memfs.FS
	boots int
	// noSyncs keeps syncs of partitions from starting, and noVotes saves of votes.
	noSyncs, noVotes bool
	*process
}

// process is one run of a node.
type process struct {
	machine *machine
	kernel  *core.Kernel
	node    *consensus.Node
	catalog *catalog
	dead    bool
	// pausedUntil puts off all that it does.
	pausedUntil time.Time
}

// newWorld starts the machines a, b, c and so on. Raft draws its timeouts from
// the process's one source, so no test of this package is parallel.
func newWorld(t *testing.T, seed uint64, size int) *world {
	cryptotest.SetGlobalRandom(t, seed)
	w := &world{
		T: t, clock: rig.NewClock(), wires: rand.New(rand.NewPCG(seed, 1)), disks: rand.New(rand.NewPCG(seed, 2)),
		segmentSize: 4 << 10, cut: map[link]bool{}, slow: map[link]time.Duration{}, arrival: map[link]time.Time{},
	}
	if w.began = w.clock.Now(); *oneSeed != 0 {
		w.trace = t.Output()
	}
	for i := range size {
		w.machines = append(w.machines, &machine{world: w, name: string(rune('a' + i)), disk: memfs.New()})
	}
	for _, m := range w.machines {
		m.start()
	}
	return w
}

func (w *world) note(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%8.3f %s\n", w.clock.Now().Sub(w.began).Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *world) must(err error) {
	if err != nil {
		w.Helper()
		w.Fatal(err)
	}
}

func (w *world) names() (names []string) {
	for _, m := range w.machines {
		names = append(names, m.name)
	}
	return names
}

func (w *world) machine(name string) *machine { return w.machines[name[0]-'a'] }

func (w *world) running() []*machine {
	return slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool { return !m.isUp() })
}

func (w *world) pass(d time.Duration) { w.clock.Advance(d) }

// await lets time pass until something holds, and returns how long that took.
func (w *world) await(what string, holds func() bool) time.Duration {
	w.Helper()
	began := w.clock.Now()
	for ; !holds(); w.pass(10 * time.Millisecond) {
		if w.clock.Now().Sub(began) > 2*time.Minute {
			w.Fatalf("waited in vain for %s:\n%s", what, w.describe())
		}
	}
	return w.clock.Now().Sub(began)
}

func (w *world) describe() string {
	var out bytes.Buffer
	for _, m := range w.running() {
		fmt.Fprintf(&out, "%s: %+v %v %+v\n", m.name, m.node.Counters(), m.kernel.Problems(), m.catalog.state)
		for _, key := range m.logs() {
			status, open := m.node.Status(key)
			fmt.Fprintf(&out, "  %v open=%v %+v\n", key, open, status)
		}
	}
	return out.String()
}

// isolate cuts machines off from the others, in both directions.
func (w *world) isolate(names ...string) {
	for _, inside := range names {
		for _, outside := range w.names() {
			if !slices.Contains(names, outside) {
				w.cut[link{inside, outside}], w.cut[link{outside, inside}] = true, true
			}
		}
	}
}

func (w *world) reconnect() {
	clear(w.cut)
	clear(w.slow)
	w.loss, w.lateness, w.garbling, w.tamper = 0, 0, 0, nil
}

func (m *machine) isUp() bool { return m.process != nil && !m.dead }

type traceWriter struct{ *machine }

func (t traceWriter) Write(line []byte) (int, error) {
	t.note("%s: %s", t.name, bytes.TrimSpace(line))
	return len(line), nil
}

func (m *machine) start() {
	m.Helper()
	m.must(m.tryStart())
}

func (m *machine) tryStart() (err error) {
	m.note("%s starts", m.name)
	p := &process{machine: m}
	logger := hclog.NewNullLogger()
	if m.trace != nil {
		logger = hclog.New(&hclog.LoggerOptions{Output: traceWriter{m}, Level: hclog.Debug, DisableTime: true})
	}
	p.catalog = &catalog{self: m.name, roster: m.names(), segmentSize: m.segmentSize, replaced: func() { p.AfterFunc(0, p.node.Replaced) }}
	p.node = consensus.New(consensus.Config{
		Self: m.name, FS: m.disk, Clock: p, Executor: p, Network: p, Topology: p.catalog, Logger: logger, BootID: fmt.Sprint(m.boots),
	})
	m.process = p
	p.kernel, err = core.Open(core.Config{
		FS: m.disk, Clock: p, Executor: p, Cache: &rig.Cache{Capacity: 16}, Dir: dataDir, Shards: 2, Descriptors: 1024, Logger: logger,
		Catalog: p.catalog, Replicator: p.node, Abandoned: p.abandoned,
	})
	p.dead = p.dead || err != nil
	return err
}

func (p *process) abandoned(key core.Key) bool {
	if _, live := p.catalog.Placement(key); !live {
		return key.Incarnation <= p.catalog.state.Index
	}
	status, _ := p.node.Status(catalogLog)
	return status.CaughtUp
}

// logs returns the catalog's, and those that the process is to hold.
func (p *process) logs() []core.Key {
	keys := []core.Key{catalogLog}
	for spec := range p.catalog.Assignment().Partitions() {
		keys = append(keys, spec.Key)
	}
	return keys
}

func (p *process) status(key core.Key) replication.LogStatus {
	status, _ := p.node.Status(key)
	return status
}

// end drops the process. Its peers see their connections break if they are told.
func (m *machine) end(tell bool) {
	if m.process == nil {
		return
	}
	counters := m.node.Counters()
	m.counted.Elections += counters.Elections
	m.counted.HandOvers += counters.HandOvers
	m.counted.Transfers += counters.Transfers
	m.counted.Mends += counters.Mends
	m.counted.Refused += counters.Refused
	m.dead, m.process = true, nil
	for _, other := range m.running() {
		if p, l := other.process, (link{m.name, other.name}); tell && !m.cut[l] {
			p.AfterFunc(max(m.arrival[l].Sub(m.clock.Now()), 0), func() { p.node.Disconnected(m.name) })
		}
	}
}

func (m *machine) kill() {
	m.note("%s is killed", m.name)
	m.end(true)
	m.disk = m.disk.Kill()
}

// cutPower loses what rng says of the unsynced writes, or all if it is nil.
func (m *machine) cutPower(rng *rand.Rand) {
	m.note("%s loses power", m.name)
	m.end(false)
	m.disk = m.disk.PowerCut(rng)
	m.boots++
}

func (m *machine) wipe() {
	m.note("%s loses its disk", m.name)
	m.end(true)
	m.disk = memfs.New()
}

// beginStop stops the process as a broker would, and then calls stopped.
func (m *machine) beginStop(stopped func()) {
	m.note("%s is stopping", m.name)
	p, closing := m.process, false
	closeKernel := func() {
		if !closing {
			closing = true
			p.kernel.Close(func() {
				m.end(true)
				stopped()
			})
		}
	}
	p.node.HandOver(func() { p.AfterFunc(0, closeKernel) })
	p.AfterFunc(3*time.Second, closeKernel)
}

func (m *machine) stop() {
	m.Helper()
	m.beginStop(func() {})
	m.await(m.name+" to stop", func() bool { return m.process == nil })
}

var errCrashed = errors.New("the process has died")

// crashAt has the process die at an operation of its disk, and then calls died.
func (m *machine) crashAt(operations int, died func()) {
	p := m.process
	m.disk.SetFault(func(memfs.Op) error {
		if operations--; operations >= 0 {
			return nil
		}
		if !p.dead {
			p.dead = true
			m.clock.AfterFunc(0, func() {
				if m.process == p {
					died()
				}
			})
		}
		return errCrashed
	})
}

func (p *process) Now() time.Time { return p.machine.clock.Now() }

// timer can be stopped also after a pause has put it off.
type timer struct{ over bool }

func (t *timer) Stop() (inTime bool) {
	inTime, t.over = !t.over, true
	return inTime
}

func (p *process) AfterFunc(d time.Duration, f func()) clock.Timer {
	t := &timer{}
	var fire func()
	fire = func() {
		switch {
		case p.dead || t.over:
		case p.Now().Before(p.pausedUntil):
			p.machine.clock.AfterFunc(p.pausedUntil.Sub(p.Now()), fire)
		default:
			t.over = true
			f()
		}
	}
	p.machine.clock.AfterFunc(d, fire)
	return t
}

func (p *process) Go(lane executor.Lane, task func()) {
	m := p.machine
	delay := time.Duration(m.disks.IntN(2000)) * time.Microsecond
	if m.lateness > 0 && m.disks.IntN(30) == 0 {
		delay *= 200
	}
	p.AfterFunc(delay, func() {
		if lane == executor.Sync && m.noSyncs || lane == executor.Vote && m.noVotes {
			p.AfterFunc(100*time.Millisecond, func() { p.Go(lane, task) })
		} else {
			task()
		}
	})
}

func (p *process) Send(to string, parts ...[]byte) bool {
	w, l := p.machine.world, link{p.machine.name, to}
	target := w.machine(to).process
	if p.dead || target == nil {
		return false
	}
	w.sent++
	message := slices.Concat(parts...)
	if w.tamper != nil {
		message = w.tamper(l, message)
	}
	if message == nil || w.cut[l] || w.wires.Float64() < w.loss {
		return true
	}
	if w.wires.Float64() < w.garbling {
		message[w.wires.IntN(len(message))] ^= 1 << w.wires.IntN(8)
	}
	at := p.Now().Add(w.slow[l] + time.Duration(100+w.wires.IntN(900))*time.Microsecond)
	if w.wires.Float64() < w.lateness {
		at = at.Add(time.Duration(w.wires.IntN(1500)) * time.Millisecond)
	} else {
		if at.Before(w.arrival[l]) {
			at = w.arrival[l]
		}
		w.arrival[l] = at
	}
	target.AfterFunc(at.Sub(p.Now()), func() { target.node.Receive(l.from, message) })
	return true
}
