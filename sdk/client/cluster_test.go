package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// fakeCluster shows one fake as three nodes. Its fields are guarded by the fake's mutex.
type fakeCluster struct {
	*fake
	leaders []uint8 // by partition
	// killed nodes refuse connections, and silent ones never answer. cutOff ones know of no leader.
	killed, silent, cutOff [3]bool
	sockets                [3][]net.Conn
	// holdsRoutes makes a node wait for an election before it answers.
	holdsRoutes bool
	// extra scripts the requests that reach the right node.
	extra func(frame) fault
}

var nodeAddresses = []string{"n0:1", "n1:1", "n2:1"}

func withCluster(t *testing.T, leaders []uint8, test func(*testing.T, *fakeCluster, *client.Client)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeCluster{fake: &fake{model: newModel(len(leaders)), counts: map[wire.Command]int{}}, leaders: leaders}
		f.play(f.route)
		c := f.client(t, client.Dialer(f.dialNode), client.Seeds(nodeAddresses[0]))
		must(c.Ping(t.Context()))
		synctest.Wait()
		test(t, f, c)
	})
}

func (f *fakeCluster) dialNode(ctx context.Context, address string) (net.Conn, error) {
	node, refused := slices.Index(nodeAddresses, address), false
	if f.locked(func() { refused = f.killed[node] }); refused {
		return nil, errors.New("connection refused")
	}
	conn, err := f.dial(ctx, address)
	f.locked(func() { f.sockets[node] = append(f.sockets[node], f.conns[len(f.conns)-1]) })
	return conn, err
}

// kill needs the mutex.
func (f *fakeCluster) kill(node int) {
	f.killed[node] = true
	for _, socket := range f.sockets[node] {
		_ = socket.Close()
	}
}

func (f *fakeCluster) route(r frame) fault {
	node := uint8(slices.Index(nodeAddresses, r.to))
	switch {
	case f.silent[node] || f.killed[node]:
		return fault{skip: true, silent: true}
	case r.is(wire.CommandClusterMetadata):
		var roster wire.Cluster
		for i := range uint8(3) {
			listed := wire.Node{Replica: i, Name: "n", Host: fmt.Sprint("n", i), TCP: 1, Follower: i != 2}
			if f.killed[i] || f.silent[i] {
				listed.Health = 1
			}
			roster.Nodes = append(roster.Nodes, listed)
		}
		roster.Name = "fake"
		return fault{answer: &roster}
	case r.is(wire.CommandRoute) && f.cutOff[node]:
		return fault{refuse: wire.StatusNotAccepted}
	case r.is(wire.CommandRoute):
		var ref wire.PartitionRef
		must(wire.Decode(r.body, wire.V012, &ref))
		if f.killed[f.leaders[ref.Partition]] && f.holdsRoutes {
			return fault{refuse: wire.StatusNotAccepted, delay: 900 * time.Millisecond}
		}
		return fault{answer: &wire.Route{Incarnation: f.partitions[0].incarnation, MetadataOp: f.position, Partitions: uint32(len(f.leaders)), Primary: f.leaders[ref.Partition]}}
	case r.is(wire.CommandSend):
		var send wire.Send
		if must(wire.Decode(r.body, wire.V012, &send)); f.leaders[send.Partitioning.ID] != node {
			return fault{refuse: wire.StatusNotPrimary}
		}
	case r.is(wire.CommandFetch):
		var refusals wire.Fetched
		for _, target := range fetchOf(r).Targets {
			if f.leaders[target.Partition] != node {
				refusals.Sections = append(refusals.Sections, wire.FetchSection{Partition: target.Partition, Status: wire.StatusNotPrimary})
			}
		}
		if len(refusals.Sections) > 0 {
			return fault{answer: &refusals}
		}
	}
	if f.extra == nil {
		return fault{}
	}
	return f.extra(r)
}

func fetchOf(r frame) (fetch wire.Fetch) {
	must(wire.Decode(r.body, wire.V012, &fetch))
	return fetch
}

func sendTo(t *testing.T, p *client.Partition, payload string) time.Duration {
	t.Helper()
	var b client.Batch
	must(b.Append(client.Record{Payload: []byte(payload)}))
	began := time.Now()
	if _, err := p.Send(t.Context(), &b); err != nil {
		t.Fatal(err)
	}
	return time.Since(began)
}

func TestSendsGoToEachLeaderOnOneSession(t *testing.T) {
	withCluster(t, []uint8{1, 2, 0, 1}, func(t *testing.T, f *fakeCluster, c *client.Client) {
		f.locked(func() { f.position = 77 })
		for i := range 12 {
			sendTo(t, c.Partition("s", "t", uint32(i%4)), "m")
		}
		sends := f.seen(wire.CommandSend)
		wantEqual(t, "sends, with the first refusal", len(sends), 13)
		wantEqual(t, "the watermark that a leader gets", sends[1].Fence.MetadataOp, 77)
		wantEqual(t, "logins", len(f.seen(wire.CommandLogin)), 1)
		wantEqual(t, "connections", len(f.dials), 3)
	})
}

func TestABrokerThatNeverRefusesGetsOneConnection(t *testing.T) {
	withFake(t, 2, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandRoute, fault{answer: &wire.Route{Incarnation: 1, Partitions: 2, View: 4, Primary: 2}})
		sendTo(t, c.Partition("s", "t", 1), "m")
		synctest.Wait()
		wantEqual(t, "requests", len(f.frames), 3) // login, route and send
	})
}

func TestFiveBatchesInFlightLandOnceAcrossAFailover(t *testing.T) {
	// The old leader has passed on so many of the five.
	for replicated := range 6 {
		withCluster(t, []uint8{1}, func(t *testing.T, f *fakeCluster, c *client.Client) {
			p := get(c.NewProducer(t.Context(), client.ProducerConfig{Stream: "s", Topic: "t", BatchBytes: 1}))
			want := numbered("m", 9)
			must(errors.Join(p.Produce(t.Context(), client.Record{Payload: []byte(want[0])}, nil), p.Flush(t.Context())))
			held := 0
			f.locked(func() {
				f.extra = func(r frame) fault {
					if !r.is(wire.CommandSend) || r.to != nodeAddresses[1] {
						return fault{}
					}
					held++
					return fault{silent: true, skip: held > replicated}
				}
			})
			for _, payload := range want[1:] {
				must(p.Produce(t.Context(), client.Record{Payload: []byte(payload)}, nil))
			}
			synctest.Wait()
			f.locked(func() { f.kill(1) })
			wantEqual(t, "batches in flight", held, 5)
			time.Sleep(1500 * time.Millisecond)
			f.locked(func() { f.leaders[0] = 2 })
			elected := time.Now()
			must(p.Close(t.Context()))
			if waited := time.Since(elected); waited > 50*time.Millisecond {
				t.Errorf("writes resumed %v after the election", waited)
			}
			wantList(t, "the log", f.stored(0), want...)
		})
	}
}

func TestTheMainConnectionMovesWithItsSession(t *testing.T) {
	withCluster(t, []uint8{0}, func(t *testing.T, f *fakeCluster, c *client.Client) {
		f.locked(func() { f.kill(0); f.kill(1) })
		must(c.Ping(t.Context()))
		pings := f.seen(wire.CommandPing)
		wantEqual(t, "the node", pings[len(pings)-1].to, nodeAddresses[2])
		wantEqual(t, "logins", len(f.seen(wire.CommandLogin)), 1)
	})
}

func TestASessionThatEndedIsReplacedOnEveryNode(t *testing.T) {
	withCluster(t, []uint8{1, 2}, func(t *testing.T, f *fakeCluster, c *client.Client) {
		sendTo(t, c.Partition("s", "t", 0), "before")
		f.locked(f.endSessions)
		sendTo(t, c.Partition("s", "t", 1), "after")
		sendTo(t, c.Partition("s", "t", 0), "after")
		wantEqual(t, "logins", len(f.seen(wire.CommandLogin)), 2)
	})
}

func TestANodeThatFallsSilentIsLeft(t *testing.T) {
	for node := range uint8(2) { // the main connection's, and another
		withCluster(t, []uint8{node}, func(t *testing.T, f *fakeCluster, c *client.Client) {
			p := c.Partition("s", "t", 0)
			sendTo(t, p, "before")
			f.locked(func() { f.silent[node], f.leaders[0] = true, 2 })
			if took := sendTo(t, p, "after"); took > 3*time.Second {
				t.Errorf("node %d held the send for %v", node, took)
			}
			wantList(t, "the log", f.stored(0), "before", "after")
		})
	}
}

func TestASlowNodeIsWaitedFor(t *testing.T) {
	withCluster(t, []uint8{0}, func(t *testing.T, f *fakeCluster, c *client.Client) {
		f.locked(func() {
			f.extra = func(r frame) fault {
				if r.is(wire.CommandSend) || r.is(wire.CommandPing) {
					return fault{delay: 8 * time.Second}
				}
				return fault{}
			}
		})
		sendTo(t, c.Partition("s", "t", 0), "m")
		wantEqual(t, "sends", len(f.seen(wire.CommandSend)), 1)
	})
}

func TestANodeThatIsCutOffIsLeft(t *testing.T) {
	withCluster(t, []uint8{1}, func(t *testing.T, f *fakeCluster, c *client.Client) {
		f.locked(func() { f.cutOff[0] = true })
		if took := sendTo(t, c.Partition("s", "t", 0), "m"); took > 4*time.Second {
			t.Errorf("the send took %v", took)
		}
	})
}

func TestARefusedCatalogWriteGoesToTheCatalogsLeader(t *testing.T) {
	withCluster(t, []uint8{0}, func(t *testing.T, f *fakeCluster, c *client.Client) {
		f.locked(func() {
			f.extra = func(r frame) fault {
				if r.is(wire.CommandDeleteStream) && r.to != nodeAddresses[2] {
					return fault{refuse: wire.StatusNotPrimary}
				}
				return fault{}
			}
		})
		must(c.DeleteStream(t.Context(), "s"))
	})
}

// oneMessage answers a fetch with the next message of its first partition.
func oneMessage(r frame) *wire.Fetched {
	target := fetchOf(r).Targets[0]
	batch := wire.AppendMessage(make([]byte, wire.BatchHeaderSize), &wire.Message{Payload: []byte("m")})
	wire.SealBatch(batch, wire.BatchHeader{BaseOffset: target.Strategy.Value})
	return &wire.Fetched{Batches: batch, Sections: []wire.FetchSection{{Partition: target.Partition, Count: 1, Length: uint32(len(batch)), CurrentOffset: 1 << 20}}}
}

func TestAConsumerReadsEveryLeaderAtOnce(t *testing.T) {
	withCluster(t, []uint8{0, 1, 2, 1}, func(t *testing.T, f *fakeCluster, c *client.Client) {
		f.locked(func() {
			f.extra = func(r frame) fault {
				switch {
				case !r.is(wire.CommandFetch):
					return fault{}
				case r.to == nodeAddresses[0]: // has nothing
					return fault{delay: 10 * time.Second}
				}
				return fault{answer: oneMessage(r), delay: 10 * time.Millisecond}
			}
		})
		r := get(c.NewConsumer(t.Context(), client.ConsumerConfig{Stream: "s", Topic: "t"}))
		var next [4]uint64
		read := func(d time.Duration) {
			for end := time.Now().Add(d); time.Now().Before(end); {
				for _, m := range get(r.Poll(t.Context())) {
					wantEqual(t, "the offset", m.Offset, next[m.Partition])
					next[m.Partition]++
				}
			}
		}
		if read(time.Second); next[1] < 45 || next[3] < 45 || next[2] < 90 {
			t.Errorf("a second's reads came to %v", next)
		}
		wantEqual(t, "fetches that were thrown away", len(f.seen(wire.CommandCancel)), 0)

		before := next
		f.locked(func() { f.kill(1); f.holdsRoutes = true })
		if read(time.Second); next[2] < before[2]+90 {
			t.Errorf("partitions without a leader held up another: from %v to %v", before, next)
		}
		before = next
		f.locked(func() { f.leaders[1], f.leaders[3] = 2, 2 })
		if read(2 * time.Second); next[1] < before[1]+25 || next[3] < before[3]+25 {
			t.Errorf("after the failover, from %v to %v", before, next)
		}

		f.locked(func() { f.kill(2) })
		var err error
		for err == nil {
			_, err = r.Poll(t.Context())
		}
		wantError(t, err, client.ErrRejected)
	})
}
