package consensus_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/galgo-mq/galgo/core"
)

var (
	oneSeed   = flag.Uint64("seed", 0, "replay this seed alone, and print its trace")
	seedCount = flag.Uint64("seeds", defaultSeeds, "how many seeds to run")
	firstSeed = flag.Uint64("first", 1, "the first seed to run")
)

const topicCount = 2

// mode says what a run's writes ask for, and so what it may do to them.
type mode int

const (
	// persisted writes survive any power cut.
	persisted mode = iota
	// replicated ones survive those of one machine at a time.
	replicated
	// A reckless run cuts the power under replicated writes anywhere. It may lose
	// some, and its replicas must still end up equal.
	reckless
)

// run is one seed.
type run struct {
	*world
	*rand.Rand
	mode mode
	pace int
	// A thin run has topics with one or two replicas, so no machine loses its data.
	thin      bool
	histories map[core.Key]*history
	stamps    int64
	quitting  bool
	stopping  map[string]bool
	lastLoser *machine
	// retriedAt is when a checkpoint that a disk fault has failed is sure to have been tried again.
	retriedAt time.Time
	seen      map[string]int
}

func (r *run) saw(what string) { r.seen[what]++ }

func (r *run) replicaCount() int {
	if r.thin {
		return 1 + r.IntN(3)
	}
	return 3
}

// mustHappen keeps the simulator honest: it fails if it no longer reaches one of these.
var mustHappen = []string{
	"send", "store", "read", "repeat", "status 57", "status 89", "partition", "kill", "power cut", "power cut everywhere",
	"clean stop", "pause", "disk fault", "wipe", "lost partition", "election", "hand-over", "state transfer", "refused message",
}

func TestSimulation(t *testing.T) {
	first, count, seen := *firstSeed, *seedCount, map[string]int{}
	if *oneSeed != 0 {
		first, count = *oneSeed, 1
	}
	for seed := first; seed < first+count; seed++ {
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { simulate(t, seed, seen, nil) }) {
			t.Logf("to replay it: go test ./plugins/cluster/internal/consensus -run TestSimulation -v -seed %d", seed)
		}
	}
	t.Log(seen)
	for _, what := range mustHappen {
		if seen[what] == 0 && count >= 100 {
			t.Errorf("no seed had a %s", what)
		}
	}
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	var traces [2]bytes.Buffer
	for i := range traces {
		t.Run("", func(t *testing.T) { simulate(t, 5, map[string]int{}, &traces[i]) })
	}
	if traces[0].Len() == 0 || !bytes.Equal(traces[0].Bytes(), traces[1].Bytes()) {
		t.Errorf("the traces, of %d and %d bytes, differ", traces[0].Len(), traces[1].Len())
	}
}

func simulate(t *testing.T, seed uint64, seen map[string]int, trace *bytes.Buffer) {
	r := &run{
		world: newWorld(t, seed, 3+2*int(seed%2)), Rand: rand.New(rand.NewPCG(seed, 3)), mode: [...]mode{persisted, replicated, persisted, replicated, reckless}[seed/2%5],
		histories: map[core.Key]*history{}, stopping: map[string]bool{}, seen: seen,
	}
	if trace != nil {
		r.trace = trace
	}
	// At the slowest pace the groups come to rest between requests.
	r.pace = [...]int{150, 600, 4000}[r.IntN(3)]
	r.thin = r.mode != replicated && seed%3 == 0
	r.commit(command{Topic: 1, Create: r.names()[:r.replicaCount()]})
	var clients []*client
	for id := range 3 {
		clients = append(clients, &client{run: r, Rand: rand.New(rand.NewPCG(seed, uint64(4+id))), id: id})
		clients[id].next()
	}
	for range 30 {
		r.pass(time.Duration(r.IntN(1200)) * time.Millisecond)
		r.settleMoves()
		r.fault()
	}

	r.note("the faults end")
	r.reconnect()
	r.await("every machine to run", func() bool {
		for _, m := range r.running() {
			m.disk.SetFault(nil)
		}
		return len(r.running()) == len(r.machines) && len(r.stopping) == 0
	})
	r.quitting = true
	r.commit(command{Roster: r.names()})
	r.await("every client's answer", func() bool { return !slices.ContainsFunc(clients, func(c *client) bool { return c.waiting }) })
	r.settle()
	r.checkHistories()
	r.pass(max(r.retriedAt.Sub(r.clock.Now()), 0))
	r.wantEqualReplicas()
	for what, n := range map[string]uint64{
		"election": r.counted.Elections, "hand-over": r.counted.HandOvers, "state transfer": r.counted.Transfers, "refused message": r.counted.Refused,
	} {
		seen[what] += int(n)
	}
}

func (r *run) checkHistories() {
	if r.mode == reckless {
		return
	}
	for _, t := range r.newest().state.Topics {
		h := r.histories[t.key()]
		if h == nil {
			continue
		}
		// A last read shows a write that was lost or doubled after all the others.
		plan, called := &core.Plan{Call: core.Call{Key: t.key()}, Consumer: consumer}, r.stamp()
		r.onLeader(plan, &plan.Call)
		last := &operation{verb: reading, partitionState: partitionState{plan.End, plan.Stored}}
		h.operations = append(h.operations, porcupine.Operation{Input: last, Call: called, Return: r.stamp()})
		for _, name := range t.Replicas {
			messages, err := r.machine(name).applied(t.key())
			r.must(err)
			for _, m := range messages {
				r.told(h, m.Offset, m.Payload)
			}
		}
	}
	for _, key := range slices.Collect(maps.Keys(r.histories)) {
		if !porcupine.CheckOperations(partitionModel, r.histories[key].operations) {
			r.Errorf("the history of %v is not linearizable", key)
		}
	}
}
