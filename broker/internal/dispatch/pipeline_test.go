package dispatch_test

import (
	"context"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestRepliesToPipelinedSendsLeaveInOneWrite(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1, "durability=replicated")
		u.send(0, "first")
		// A read from a pipe never spans two writes.
		pipe, err := b.Dial(context.Background(), "")
		if err != nil {
			t.Fatal(err)
		}
		defer pipe.Close()
		exchange := func(frames []byte) []byte {
			replies := make([]byte, 64<<10)
			_, err := pipe.Write(frames)
			if err != nil {
				t.Fatal(err)
			}
			n, err := io.ReadAtLeast(pipe, replies, 1)
			if err != nil {
				t.Fatal(err)
			}
			return replies[:n]
		}
		exchange(u.Frame(wire.CommandBind, &wire.Bind{SDK: peer.SDK, Client: u.Client, Session: u.Session, BindSecret: u.Secret}))

		var frames []byte
		var sent, answered []uint64
		for range 8 {
			frames = append(frames, u.Frame(wire.CommandSend, sending(0, "x"))...)
			sent = append(sent, u.Request)
		}
		for replies := exchange(frames); len(replies) > 0; {
			reply := wire.ParseReplyHeader(replies)
			equal(t, "status", reply.Status, wire.StatusOK)
			answered, replies = append(answered, reply.Request), replies[reply.Size:]
		}
		equal(t, "the requests that one write answered", answered, sent)
	})
}

func TestAReplyIsNotHeldForARequestThatWaitsOrIsUnfinished(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1, "durability=replicated")
		u.send(0, "first")
		send := func() []byte { return u.Frame(wire.CommandSend, sending(0, "x")) }

		far := wire.Strategy{Kind: wire.FromOffset, Value: 100}
		u.Post(slices.Concat(send(), send(), u.Frame(wire.CommandLongPoll, waiting(polling(asSingle, 0, far, 1), 20*time.Second))))
		synctest.Wait()
		equal(t, "replies before a long poll", u.Unread(), 2)

		u.Post(slices.Concat(send(), send(), send()[:wire.HeaderSize+5]))
		synctest.Wait()
		equal(t, "replies before half a frame", u.Unread(), 4)
	})
}
