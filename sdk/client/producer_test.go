package client_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const roundTrip = 10 * time.Millisecond

// ledger produces messages and keeps their outcomes.
type ledger struct {
	*client.Producer
	t        *testing.T
	mu       sync.Mutex
	order    []string
	outcomes map[string]client.Outcome
}

func newLedger(t *testing.T, c *client.Client, config client.ProducerConfig) *ledger {
	config.Stream, config.Topic = "s", "t"
	l := &ledger{Producer: get(c.NewProducer(t.Context(), config)), t: t, outcomes: map[string]client.Outcome{}}
	t.Cleanup(func() { _ = l.Close(t.Context()) })
	return l
}

func (l *ledger) add(r client.Record) {
	payload := string(r.Payload)
	must(l.Produce(l.t.Context(), r, func(o client.Outcome) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.order, l.outcomes[payload] = append(l.order, payload), o
	}))
}

// spell produces a message for each letter.
func (l *ledger) spell(letters string) {
	for _, letter := range letters {
		l.add(client.Record{Payload: []byte{byte(letter)}})
	}
}

// verdicts flushes, and gives each outcome as its offset, R (rejected) or U (unknown).
func (l *ledger) verdicts() string {
	_ = l.Flush(l.t.Context())
	var verdicts []string
	for _, payload := range l.order {
		switch o := l.outcomes[payload]; {
		case o.Err == nil:
			verdicts = append(verdicts, payload+strconv.FormatUint(o.Offset, 10))
		case errors.Is(o.Err, client.ErrRejected):
			verdicts = append(verdicts, payload+"R")
		case errors.Is(o.Err, client.ErrOutcomeUnknown):
			verdicts = append(verdicts, payload+"U")
		}
	}
	return strings.Join(verdicts, " ")
}

// Each letter is a batch, and a to e are all in flight before the first reply.
func TestPipelineRecovery(t *testing.T) {
	const clean = "a0 b1 c2 d3 e4 f5"
	lost, held := fault{hangUp: true}, fault{silent: true}
	tests := map[string]struct {
		faults        func(*fake) map[int]fault
		verdicts, log string
		lastEpoch     uint16
	}{
		"58 first, so 94 behind it": {func(*fake) map[int]fault { return map[int]fault{1: {refuse: 58}} }, clean, "abcdef", 0},
		"58 later, so 92 behind it": {func(*fake) map[int]fault { return map[int]fault{2: {refuse: 58}} }, clean, "abcdef", 0},
		"57 before successes":       {func(*fake) map[int]fault { return map[int]fault{1: {mask: 57}} }, clean, "abcdef", 0},
		"57 for an unapplied batch": {func(*fake) map[int]fault { return map[int]fault{2: {refuse: 57}} }, clean, "abcdef", 0},
		"57, then 85":               {func(*fake) map[int]fault { return map[int]fault{1: {mask: 57}, 6: {refuse: 85}} }, clean, "abcdef", 0},
		"all replies lost":          {func(*fake) map[int]fault { return map[int]fault{1: held, 2: held, 3: held, 4: held, 5: lost} }, clean, "abcdef", 0},
		"replies and session lost": {func(f *fake) map[int]fault {
			return map[int]fault{1: held, 2: held, 3: held, 4: held, 5: {hangUp: true, then: f.endSessions}}
		}, clean, "abcdef", 0},
		"session ends":       {func(f *fake) map[int]fault { return map[int]fault{2: {then: f.endSessions}} }, clean, "abcdef", 0},
		"producer forgotten": {func(f *fake) map[int]fault { return map[int]fault{2: {then: f.forgetProducers}} }, clean, "abcdef", 1},
		"purge":              {func(f *fake) map[int]fault { return map[int]fault{2: {then: f.purge}} }, "a0 b1 c0 d1 e2 f3", "cdef", 1},
		"forgotten in doubt": {func(f *fake) map[int]fault {
			return map[int]fault{2: {mask: 57, then: f.forgetProducers}}
		}, "a0 bU c2 d3 e4 f5", "abcdef", 1},
		"purge in doubt": {func(f *fake) map[int]fault {
			return map[int]fault{1: {mask: 57}, 3: {mask: 57, then: f.purge}}
		}, "aU b1 cU d0 e1 f2", "def", 1},
		"doubt behind a refusal is none": {func(f *fake) map[int]fault {
			return map[int]fault{1: {refuse: 87, then: f.purge}, 2: {mask: 57}}
		}, clean, "abcdef", 1},
		"one batch refused for good": {func(*fake) map[int]fault { return map[int]fault{2: {refuse: 41}} }, "a0 bR c1 d2 e3 f4", "acdef", 1},
		"refusal after doubt": {func(*fake) map[int]fault {
			return map[int]fault{1: {mask: 57}, 6: {refuse: 41}}
		}, "aU b1 c2 d3 e4 f5", "abcdef", 1},
		"fenced, so a new id": {func(*fake) map[int]fault { return map[int]fault{2: {refuse: 93}} }, "a0 bR c1 d2 e3 f4", "acdef", 0},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
				faults := test.faults(f)
				f.play(func(r frame) (fa fault) {
					if r.is(wire.CommandSend) {
						fa = faults[r.nth]
						fa.delay = roundTrip
					}
					return fa
				})
				l := newLedger(t, c, client.ProducerConfig{BatchBytes: 1})
				l.spell("abcdef")
				wantEqual(t, "outcomes", l.verdicts(), test.verdicts)
				wantEqual(t, "log", strings.Join(f.stored(0), ""), test.log)
				sends := f.seen(wire.CommandSend)
				wantEqual(t, "last epoch", sends[len(sends)-1].producer().Epoch, test.lastEpoch)
			})
		})
	}
}

func TestResendKeepsItsNumberOnlyWithinTheSession(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.sequence(wire.CommandSend, fault{hangUp: true}, fault{hangUp: true, then: f.endSessions})
		l := newLedger(t, c, client.ProducerConfig{})
		l.spell("a")
		wantEqual(t, "outcomes", l.verdicts(), "a0")
		sends := f.seen(wire.CommandSend)
		wantEqual(t, "header after a bind", sends[1].RequestHeader, sends[0].RequestHeader)
		wantEqual(t, "section after a login", sends[2].producer(), sends[0].producer())
		if sends[2].Request <= sends[0].Request || sends[2].Session == sends[0].Session {
			t.Errorf("the new session's send reuses the old identity: %+v", sends[2].RequestHeader)
		}
	})
}

func TestSendsAtOnceAndGathersWhileBusy(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandSend, fault{delay: roundTrip})
		l := newLedger(t, c, client.ProducerConfig{})
		for i, letter := range "abcdefgh" {
			l.spell(string(letter))
			synctest.Wait()
			wantEqual(t, "batches in flight", len(f.seen(wire.CommandSend)), min(i+1, 5))
		}
		wantEqual(t, "outcomes", l.verdicts(), "a0 b1 c2 d3 e4 f5 g6 h7")
		wantEqual(t, "batches", len(f.seen(wire.CommandSend)), 6)
	})
}

func TestPicksPartitions(t *testing.T) {
	withFake(t, 3, func(t *testing.T, f *fake, c *client.Client) {
		l := newLedger(t, c, client.ProducerConfig{})
		l.spell("abcdef")
		must(l.Flush(t.Context()))
		for i := range 3 {
			wantEqual(t, "balanced messages", len(f.stored(i)), 2)
		}
		keys := []string{"k1", "k2", "k3", "k4", "k5"}
		for _, key := range keys {
			l.add(client.Record{Payload: []byte(key), Key: []byte(key)})
			l.add(client.Record{Payload: []byte("x" + key), Key: []byte(key), HasPartition: true})
		}
		must(l.Flush(t.Context()))
		for _, key := range keys {
			wantEqual(t, "by key", l.outcomes[key].Partition, wire.PartitionOfKey([]byte(key), 3))
			wantEqual(t, "by id", l.outcomes["x"+key].Partition, 0)
		}
		for want, r := range map[wire.Status]client.Record{
			wire.StatusPartitionNotFound: {Payload: []byte("x"), Partition: 3, HasPartition: true},
			wire.StatusEmptyPayload:      {},
			wire.StatusPayloadTooLarge:   {Payload: make([]byte, wire.MaxPayloadSize+1)},
		} {
			wantError(t, l.Produce(t.Context(), r, func(client.Outcome) { t.Error("reported") }), client.ErrRejected, want)
		}
		must(l.Close(t.Context()))
	})
}

func TestFullBufferBlocks(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandSend, fault{delay: 2 * time.Second})
		l := newLedger(t, c, client.ProducerConfig{BufferBytes: 3 * (wire.MessageHeaderSize + 1)})
		start := time.Now()
		l.spell("abc")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantError(t, l.Produce(ctx, client.Record{Payload: []byte("x")}, nil), client.ErrRejected, context.DeadlineExceeded)
		l.spell("d")
		wantEqual(t, "time blocked", time.Since(start), 2*time.Second)
		wantEqual(t, "outcomes", l.verdicts(), "a0 b1 c2 d3")
	})
}

func TestFlushReturnsAFailureOnce(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandSend, fault{refuse: wire.StatusUnauthorized}, 1)
		l := newLedger(t, c, client.ProducerConfig{})
		must(l.Produce(t.Context(), client.Record{Payload: []byte("a")}, nil))
		wantError(t, l.Flush(t.Context()), client.ErrRejected, wire.StatusUnauthorized)
		l.spell("b")
		must(l.Close(t.Context()))
		wantError(t, l.Produce(t.Context(), client.Record{Payload: []byte("c")}, nil), client.ErrClosed)
		wantList(t, "log", f.stored(0), "b")
	})
}

func TestGivingUpReportsEveryMessage(t *testing.T) {
	for name, giveUp := range map[string]func(*testing.T, *fake, *client.Client, *ledger){
		"broker stays down": func(_ *testing.T, f *fake, _ *client.Client, _ *ledger) { f.locked(f.stop) },
		"client closed":     func(_ *testing.T, _ *fake, c *client.Client, _ *ledger) { must(c.Close()) },
		"producer closed": func(t *testing.T, _ *fake, _ *client.Client, l *ledger) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			wantError(t, l.Close(ctx), context.DeadlineExceeded)
			wantError(t, l.outcomes["g"].Err, client.ErrClosed)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
				f.on(wire.CommandSend, fault{silent: true})
				l := newLedger(t, c, client.ProducerConfig{BatchBytes: 1})
				l.spell("abcdefg")
				synctest.Wait()
				start := time.Now()
				giveUp(t, f, c, l)
				wantEqual(t, "outcomes", l.verdicts(), "aU bU cU dU eU fR gR")
				if taken := time.Since(start); taken > 31*time.Second {
					t.Errorf("took %v", taken)
				}
			})
		})
	}
}

// Whatever the faults, a success is stored once where reported, a rejection is
// not stored, nothing is stored twice, and each partition keeps its order.
func TestProducerUnderRandomFaults(t *testing.T) {
	const messages = 200
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			withFake(t, 2, func(t *testing.T, f *fake, c *client.Client) {
				faults := []fault{
					{refuse: 58}, {refuse: 57}, {mask: 57}, {hangUp: true}, {hangUp: true, skip: true},
					{then: f.endSessions}, {hangUp: true, then: f.endSessions},
				}
				lossless := seed%2 == 0
				if !lossless {
					faults = append(faults, fault{then: f.purge}, fault{mask: 57, then: f.purge}, fault{refuse: 41}, fault{mask: 1}, fault{refuse: 94})
				}
				random := rand.New(rand.NewPCG(seed, 0))
				l := newLedger(t, c, client.ProducerConfig{BatchBytes: 400, BufferBytes: 2000})
				f.play(func(r frame) (fa fault) {
					if r.is(wire.CommandSend) && random.IntN(8) == 0 {
						fa = faults[random.IntN(len(faults))]
					}
					fa.delay = time.Duration(random.IntN(4)) * time.Millisecond
					return fa
				})
				for i := range messages {
					l.add(client.Record{Payload: fmt.Appendf(nil, "%03d", i)})
				}
				if err := l.Close(t.Context()); err != nil && lossless {
					t.Error(err)
				}
				wantEqual(t, "outcomes", len(l.order), messages)
				f.locked(func() { checkHistory(t, f.history, l.outcomes) })
			})
		})
	}
}

func checkHistory(t *testing.T, history [][]*partitionModel, outcomes map[string]client.Outcome) {
	t.Helper()
	places := map[string]client.Outcome{}
	for partition, incarnations := range history {
		var all []string
		for _, incarnation := range incarnations {
			all = append(all, incarnation.log...)
			for offset, payload := range incarnation.log {
				if _, twice := places[payload]; twice {
					t.Errorf("%s is stored twice", payload)
				}
				places[payload] = client.Outcome{Partition: uint32(partition), Offset: uint64(offset)}
			}
		}
		if !slices.IsSorted(all) {
			t.Errorf("partition %d is out of order: %v", partition, all)
		}
	}
	for payload, o := range outcomes {
		place, stored := places[payload]
		if o.Err == nil && (!stored || place != o) || errors.Is(o.Err, client.ErrRejected) && stored {
			t.Errorf("%s was reported as %+v; stored: %v, at %+v", payload, o, stored, place)
		}
	}
}

func TestNoAllocationPerMessage(t *testing.T) {
	const messages = 5000
	f := &fake{model: newModel(1), counts: map[wire.Command]int{}}
	f.on(wire.CommandSend, fault{answer: &wire.Sent{{}}, delay: time.Millisecond})
	c := f.client(t)
	record := client.Record{Payload: make([]byte, 20), Headers: make([]byte, 12), Key: []byte("key")}
	producer := get(c.NewProducer(t.Context(), client.ProducerConfig{Stream: "s", Topic: "t"}))
	reported := 0
	report := func(client.Outcome) { reported++ }
	var batch client.Batch
	partition := c.Partition("s", "t", 0)
	for name, run := range map[string]func(){
		"producer": func() {
			for range messages {
				must(producer.Produce(t.Context(), record, report))
			}
			must(producer.Flush(t.Context()))
		},
		"direct": func() {
			batch.Reset()
			for range messages {
				must(batch.Append(record))
			}
			get(partition.Send(t.Context(), &batch))
		},
	} {
		// What is left is per batch, and includes the fake's own.
		if each := testing.AllocsPerRun(5, run) / messages; each > 0.1 {
			t.Errorf("%s: %.2f allocations for each message", name, each)
		} else {
			t.Logf("%s: %.4f allocations for each message", name, each)
		}
	}
	wantEqual(t, "outcomes", reported, 6*messages)
}
