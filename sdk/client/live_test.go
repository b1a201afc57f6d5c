package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// live is a real broker with the topic s/t. The files live_*_test.go use it.
type live struct {
	*brokertest.Broker
	t *testing.T
	// ctx ends a test that would otherwise hang.
	ctx   context.Context
	admin *client.Client
}

// startLive starts a broker on a loopback port.
func startLive(t *testing.T, partitions uint32) *live {
	t.Parallel()
	return newLive(t, partitions, 2*time.Minute)
}

// withLive runs test on the fake clock, where a handler's sleep stands for its work.
func withLive(t *testing.T, partitions uint32, test func(*testing.T, *live)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, newLive(t, partitions, 20*time.Minute, brokertest.InMemory())) })
}

func newLive(t *testing.T, partitions uint32, limit time.Duration, options ...brokertest.Option) *live {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	l := &live{Broker: brokertest.Start(t, options...), t: t, ctx: ctx}
	l.admin = l.Client()
	get(l.admin.CreateStream(ctx, "s"))
	get(l.admin.CreateTopic(ctx, "s", "t", partitions, nil))
	return l
}

func (l *live) producer(c *client.Client) *client.Producer {
	p := get(c.NewProducer(l.ctx, client.ProducerConfig{Stream: "s", Topic: "t", BatchBytes: 2000}))
	l.t.Cleanup(func() { _ = p.Close(l.ctx) })
	return p
}

func (l *live) produce(payloads ...string) {
	p := l.producer(l.admin)
	for _, payload := range payloads {
		must(p.Produce(l.ctx, client.Record{Payload: []byte(payload)}, nil))
	}
	must(p.Close(l.ctx))
}

// eachMessage reads a topic of stream s to its end.
func (l *live) eachMessage(topic string, visit func(client.Message)) {
	consumer := get(l.admin.NewConsumer(l.ctx, client.ConsumerConfig{Stream: "s", Topic: topic, StopAtEnd: true}))
	for {
		messages, err := consumer.Poll(l.ctx)
		if errors.Is(err, io.EOF) {
			return
		}
		must(err)
		for _, m := range messages {
			visit(m)
		}
	}
}

func (l *live) payloads() (all []string) {
	l.eachMessage("t", func(m client.Message) { all = append(all, string(m.Payload)) })
	return all
}

func numbered(prefix string, n int) []string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf("%s%05d", prefix, i)
	}
	return list
}

func payloadsOf(messages []client.Message) (list []string) {
	for _, m := range messages {
		list = append(list, string(m.Payload))
	}
	return list
}

func errorOf[T any](_ T, err error) error { return err }

// lossy is a way to the broker that hangs up in place of chosen replies.
type lossy struct {
	mu sync.Mutex
	// Of the requests for command, the first and each every-th loses its reply.
	command     wire.Command
	every, sent int
	lost        int
}

func (y *lossy) option(l *live) client.Option {
	return client.Dialer(func(ctx context.Context, address string) (net.Conn, error) {
		far, err := l.Dial(ctx, address)
		if err != nil {
			return nil, err
		}
		near, relay := net.Pipe()
		var doomed sync.Map
		go forward(far, relay, func(header []byte) bool {
			if h := wire.ParseRequestHeader(header); y.dooms(h.Command()) {
				doomed.Store(h.Request, true)
			}
			return true
		})
		go forward(relay, far, func(header []byte) bool {
			_, lose := doomed.Load(wire.ParseReplyHeader(header).Request)
			return !lose
		})
		return near, nil
	})
}

func (y *lossy) dooms(command wire.Command) bool {
	y.mu.Lock()
	defer y.mu.Unlock()
	if command != y.command {
		return false
	}
	y.sent++
	if y.sent%y.every == 1 {
		y.lost++
	}
	return y.sent%y.every == 1
}

func (y *lossy) wantLosses(t *testing.T, least int) {
	t.Helper()
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.lost < least {
		t.Errorf("only %d replies were lost, want at least %d", y.lost, least)
	}
}

// forward copies frames for as long as pass agrees.
func forward(to, from net.Conn, pass func(header []byte) bool) {
	defer to.Close()
	defer from.Close()
	header := make([]byte, wire.HeaderSize)
	for {
		if _, err := io.ReadFull(from, header); err != nil || !pass(header) {
			return
		}
		_, size := wire.PeekFrame(header)
		if _, err := to.Write(header); err != nil {
			return
		}
		if _, err := io.CopyN(to, from, int64(size-wire.HeaderSize)); err != nil {
			return
		}
	}
}
