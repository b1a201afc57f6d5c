package host_test

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// oneRequest is a stream whose client ends its side after the request, as in QUIC.
type oneRequest struct {
	net.Conn
	request io.Reader
}

func (o oneRequest) Read(b []byte) (int, error) { return o.request.Read(b) }

func (r *rig) connect() module.Connection {
	connection, err := r.transport.Connect(module.Peer{})
	must(r.t, err)
	r.t.Cleanup(func() { connection.Close() })
	return connection
}

// streamOf opens a stream that ends its side after size bytes.
func streamOf(t *testing.T, connection module.Connection, size int) *peer.Peer {
	return peer.Dial(t, func(context.Context, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() { _ = connection.ServeStream(t.Context(), oneRequest{far, io.LimitReader(far, int64(size))}) }()
		return near, nil
	}, wire.V012)
}

const endless = 1 << 30

func isDone(connection module.Connection) bool {
	select {
	case <-connection.Done():
		return true
	default:
		return false
	}
}

func TestTheStreamsOfAConnectionShareItsLogin(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		connection := r.connect()
		first, second := streamOf(t, connection, endless), streamOf(t, connection, endless)
		wantEnded(second)
		first.Login(brokertest.Username, brokertest.Password)
		wantOpen(second)
		wantEnded(streamOf(t, r.connect(), endless))
		equal(t, "connections", r.Status().Connections, 2)

		var topic wire.TopicDetails
		ref := wire.TopicRef{Stream: wire.Identifier{Name: "s"}, Topic: wire.Identifier{Name: "t"}}
		first.Do(wire.CommandCreateStream, &wire.CreateStream{Name: "s"}, nil)
		first.Do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: ref.Stream, Name: "t", Partitions: 1}, &topic)
		first.Fence.Incarnation = topic.Partitions[0].Fence.Incarnation
		poll := first.Frame(wire.CommandLongPoll, &wire.LongPoll{
			Poll: wire.Poll{
				OffsetRef: wire.OffsetRef{Consumer: wire.Consumer{Kind: wire.ConsumerSingle}, TopicRef: ref, HasPartition: true},
				Strategy:  wire.Strategy{Kind: wire.FromFirst}, Count: 1,
			},
			MinCount: 1, MaxBytes: 1 << 20, WaitMicros: 20e6, TimeoutMicros: 30e6,
		})
		waiting := streamOf(t, connection, len(poll))
		waiting.Post(poll)
		synctest.Wait()
		equal(t, "replies to a long poll whose stream has ended", waiting.Unread(), 0)
		first.Do(wire.CommandSend, &wire.Send{
			TopicRef: ref, Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: 1, Batch: peer.Batch(wire.BatchHeader{}, "hello"),
		}, nil)
		var polled wire.Polled
		waiting.Decode(waiting.Next(), &polled)
		equal(t, "what it read", waiting.Payloads(polled.Batches), []string{"hello"})
		equal(t, "it is then closed", waiting.Next().Closed, true)

		second.Post(make([]byte, wire.HeaderSize))
		second.Next()
		equal(t, "a stream is closed by its bad frame", second.Next().Closed, true)
		wantOpen(first)

		must(t, connection.Close())
		equal(t, "the rest are closed with the connection", first.Next().Closed, true)
		equal(t, "and so is a late one", streamOf(t, connection, endless).Next().Closed, true)
		equal(t, "connections", r.Status().Connections, 1)
	})
}

func TestAConnectionIsDoneWithoutALoginOrWithItsModule(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		stranger, known := r.connect(), r.connect()
		p := streamOf(t, known, endless).Login(brokertest.Username, brokertest.Password)
		passUntil(9 * time.Second)
		equal(t, "done early", isDone(stranger), false)
		passUntil(12 * time.Second)
		equal(t, "done", [2]bool{isDone(stranger), isDone(known)}, [2]bool{true, false})

		stopped := r.transport.Host
		r.Restart()
		equal(t, "done, though the module forgot it", isDone(known) && p.Next().Closed, true)
		if _, err := stopped.Connect(module.Peer{}); err == nil {
			t.Error("a stopped module connected")
		}
	})
}

func TestAReplyIsNotHeldWhileItsStreamWaitsForAPlace(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		const places = 512
		connection := r.connect()
		p := streamOf(t, connection, endless).Login(brokertest.Username, brokertest.Password)
		// Each silent stream takes a place, and the last waits for the one that p gives up.
		for range places {
			synctest.Wait()
			streamOf(t, connection, endless)
		}
		synctest.Wait()
		p.Post(append(p.Frame(wire.CommandPing, nil), p.Frame(wire.CommandPoll, nil)...))
		synctest.Wait()
		equal(t, "replies", p.Unread(), 1)
	})
}
