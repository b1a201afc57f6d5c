//go:build interop

package s3

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

const (
	password = "test-password"
	// A segment is large enough to go in parts. Two are sealed, and a third begun.
	segmentSize, messageSize, messages = 9 << 20, 256 << 10, 80
)

func payload(offset int) []byte {
	content := make([]byte, messageSize)
	_, _ = rand.NewChaCha8([32]byte{byte(offset)}).Read(content)
	return content
}

// behindASwitch returns an endpoint for the server that fails while down is set.
func (s subject) behindASwitch(t *testing.T, down *atomic.Bool) string {
	target, err := url.Parse(s.Endpoint)
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target) // it keeps the Host, which is signed
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return front.URL
}

func connect(t *testing.T, b *galgotest.Broker, options ...client.Option) *client.Client {
	c, err := client.New(append(options, client.Seeds(b.Addr), client.Credentials(galgotest.RootUser, password))...)
	check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (s subject) testLifeOfATopic(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*galgotest.Patience)
	defer cancel()
	var down atomic.Bool
	s.Endpoint = s.behindASwitch(t, &down)

	t.Log("the store is down at the start, and sends go on")
	down.Store(true)
	b := galgotest.Start(t, galgotest.Options{RootPassword: password, Config: s.block(`local_retention = "0s"`)})
	c := connect(t, b)
	degraded := func() bool {
		status, err := c.Status(ctx)
		check(t, err)
		return slices.ContainsFunc(status.Modules, func(m wire.ModuleStatus) bool { return m.ID == "tiering.s3" && m.Problem != "" })
	}
	galgotest.Until(t, "the module is degraded", degraded)
	_, err := c.CreateStream(ctx, "s")
	check(t, err)
	_, err = c.CreateTopic(ctx, "s", "t", 1, map[string]string{"segment_size": "9MiB"})
	check(t, err)
	partition := c.Partition("s", "t", 0)
	for offset := range messages {
		var batch client.Batch
		check(t, batch.Append(client.Record{Payload: payload(offset)}))
		_, err := partition.Send(ctx, &batch)
		check(t, err)
	}
	wantFrom(ctx, t, partition, client.First(), 0)

	t.Log("the store comes back, and the sealed segments move to it")
	down.Store(false)
	galgotest.Until(t, "the module is healthy", func() bool { return !degraded() })
	galgotest.Until(t, "only the active segment is local", func() bool { return b.DiskBytes() < segmentSize })
	if stored := s.Bytes(t, s.prefix); stored < 2*(segmentSize-messageSize) {
		t.Fatalf("the store has only %d bytes", stored)
	}

	t.Log("after a kill, a cold read fails while the store is down, and then succeeds")
	b.Restart()
	down.Store(true)
	var polled client.Polled
	hasty := connect(t, b, client.RetryTimeout(time.Millisecond)).Partition("s", "t", 0)
	if err := hasty.Poll(ctx, client.PollRequest{From: client.AtOffset(0)}, &polled); err == nil {
		t.Fatalf("without the store, a poll gave %d messages and no error", len(polled.Messages))
	}
	down.Store(false)
	times := wantFrom(ctx, t, partition, client.AtOffset(0), 0)
	wantFrom(ctx, t, partition, client.AtTime(times[messages/2]), messages/2)

	t.Log("a deletion reaches the store")
	check(t, c.DeleteTopic(ctx, "s", "t"))
	galgotest.Until(t, "the store is empty", func() bool { return s.Bytes(t, s.prefix) == 0 })
}

// wantFrom reads to the end from a position, and returns the messages' times.
func wantFrom(ctx context.Context, t *testing.T, partition *client.Partition, from client.Position, next int) (times []time.Time) {
	t.Helper()
	var polled client.Polled
	for ; next < messages; from = client.AtOffset(uint64(next)) {
		check(t, partition.Poll(ctx, client.PollRequest{From: from}, &polled))
		if len(polled.Messages) == 0 {
			t.Fatalf("there is nothing at offset %d", next)
		}
		for _, m := range polled.Messages {
			if m.Offset != uint64(next) || !bytes.Equal(m.Payload, payload(next)) {
				t.Fatalf("the message at offset %d is not message %d", m.Offset, next)
			}
			next, times = next+1, append(times, m.Time)
		}
	}
	return times
}
