package dispatch_test

import (
	"encoding/binary"
	"io"
	"math"
	"net"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const smallBudget = 4 << 20

// withSmallBudgets starts a broker as under a memory limit.
func withSmallBudgets(t *testing.T, test func(*testing.T, *brokertest.Broker)) {
	debug.SetMemoryLimit(8 * smallBudget)
	defer debug.SetMemoryLimit(math.MaxInt64)
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		debug.SetMemoryLimit(math.MaxInt64)
		test(t, b)
	})
}

// trickle sends over half of a frame, which earns room for all of it, and then a byte a second.
func trickle(t *testing.T, b *brokertest.Broker, size int) {
	slow := root(t, b, wire.V011)
	header := slow.Frame(wire.CommandSend, nil)
	binary.LittleEndian.PutUint32(header[48:], uint32(size))
	go func() {
		_, err := slow.Conn.Write(append(header, make([]byte, size/2+1)...))
		for i := 0; err == nil && i < 20; i++ {
			time.Sleep(time.Second)
			_, err = slow.Conn.Write([]byte{0})
		}
	}()
	synctest.Wait()
}

func TestClientsThatStallInLargeFramesDelayNoSmallerOne(t *testing.T) {
	withSmallBudgets(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1)
		for range 4 {
			trickle(t, b, smallBudget/4)
		}
		began := time.Now()
		u.send(0, strings.Repeat("x", smallBudget/10))
		equal(t, "the wait", time.Since(began), 0)
		pass(time.Minute)
	})
}

func TestClientsThatTrickleCannotHoldTheWholeBudget(t *testing.T) {
	withSmallBudgets(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1)
		for range 2 { // the second goes on outside the budget
			trickle(t, b, smallBudget/2)
		}
		pass(10*time.Second, u)
		equal(t, "connections while nobody waits", b.Status().Connections, 3)
		began := time.Now()
		u.send(0, strings.Repeat("x", smallBudget/2))
		if waited := time.Since(began); waited > 5*time.Second {
			t.Errorf("a send waited %v", waited)
		}
		pass(2*time.Second, u)
		equal(t, "connections afterwards", b.Status().Connections, 1)
		equal(t, "the wait was counted", limitsHit(b, "request_memory") > 0, true)
	})
}

// deaf returns a connection of u's session, from which nothing more is read.
func (u user) deaf(b *brokertest.Broker) net.Conn {
	conn, err := b.Dial(u.T.Context(), "")
	if err != nil {
		u.T.Fatal(err)
	}
	u.T.Cleanup(func() { conn.Close() })
	bind := u.Frame(wire.CommandBind, &wire.Bind{SDK: peer.SDK, Client: u.Client, Session: u.Session, BindSecret: u.Secret})
	go func() { _, _ = conn.Write(bind) }() // the read fails too
	header := make([]byte, wire.HeaderSize)
	if _, err = io.ReadFull(conn, header); err == nil {
		_, size := wire.PeekFrame(header)
		_, err = io.CopyN(io.Discard, conn, int64(size-wire.HeaderSize))
	}
	if err != nil {
		u.T.Fatal(err)
	}
	return conn
}

func liveHeap() int {
	runtime.GC()
	runtime.GC() // which empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestClientsThatPollEverythingAndReadNothingKeepToTheBudget(t *testing.T) {
	withSmallBudgets(t, func(t *testing.T, b *brokertest.Broker) {
		const (
			clients, batches = 40, 800
			// Each connection also has its least allowance, and a chunk being written.
			each = 400 << 10
		)
		u := root(t, b, wire.V012).withTopic(1)
		batch := slices.Repeat([]string{strings.Repeat("x", 1000)}, 10)
		for range batches {
			u.send(0, batch...)
		}
		before := liveHeap()
		for range clients {
			conn, poll := u.deaf(b), u.Frame(wire.CommandPoll, polling(asSingle, 0, fromFirst, math.MaxUint32))
			go func() { _, _ = conn.Write(slices.Repeat(poll, 20)) }() // the broker stops reading
			synctest.Wait()
		}
		if grown := liveHeap() - before; grown > smallBudget+clients*each {
			t.Errorf("the heap has grown by %d bytes", grown)
		}

		began := time.Now()
		for read := 0; read < batches*len(batch); {
			got := len(u.poll(polling(asSingle, 0, wire.Strategy{Kind: wire.FromOffset, Value: uint64(read)}, math.MaxUint32)))
			if got == 0 {
				t.Fatalf("a poll at %d gave nothing", read)
			}
			read += got
		}
		equal(t, "another client's wait", time.Since(began), 0)
		short := len(u.all(0))
		pass(40*time.Second, u)
		equal(t, "the shortage was counted", limitsHit(b, "reply_memory") > 0, true)
		if whole := len(u.all(0)); whole < smallBudget/8/1100 || whole < 4*short {
			t.Errorf("a reply has %d messages once they are gone, and had %d", whole, short)
		}
	})
}
