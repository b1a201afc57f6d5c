package client_test

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func wantText(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one that says %q", err, part)
		}
	}
}

func TestNewChecksOptions(t *testing.T) {
	user := client.Credentials("user", "secret")
	for _, seed := range []string{"localhost", "http://localhost:3000", "localhost:0", "localhost:http", "localhost:70000", ""} {
		_, err := client.New(client.Seeds(seed), user)
		wantText(t, err, "host:port")
	}
	_, err := client.New(user)
	wantText(t, err, "no broker address")
	_, err = client.New(client.Seeds("localhost:1"))
	wantText(t, err, "no username")
	_, err = client.New(client.Seeds("localhost:1"), client.Credentials("user", strings.Repeat("x", 256)))
	wantText(t, err, "255 bytes")
	must(get(client.New(client.Seeds("tcp://localhost:1", " [::1]:1"), user)).Close())
}

func TestFirstCallFailsPromptly(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		start := time.Now()
		err := f.client(t, client.Credentials("user", "wrong")).Ping(t.Context())
		wantError(t, err, client.ErrRejected, wire.StatusInvalidCredentials)
		wantText(t, err, "check the username and password")

		f.locked(f.stop)
		err = f.client(t, client.Seeds("a:1", "tcp://b:2")).Ping(t.Context())
		wantError(t, err, client.ErrRejected)
		wantText(t, err, "at a:1", "at b:2", "check that it is running")
		wantEqual(t, "time taken", time.Since(start), 0)

		wantError(t, c.Ping(t.Context()), client.ErrRejected)
		f.locked(func() { f.down = false })
		must(c.Ping(t.Context()))
	})
}

func TestSilentSeedIsPassedOver(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, _ *client.Client) {
		var dialled []string
		c := f.client(t, client.Seeds("blackhole:1", "mute:1", "good:1"), client.Dialer(func(ctx context.Context, address string) (net.Conn, error) {
			switch dialled = append(dialled, address); address {
			case "blackhole:1":
				<-ctx.Done()
				return nil, ctx.Err()
			case "mute:1":
				near, _ := net.Pipe()
				return near, nil
			}
			return f.dial(ctx, address)
		}))
		must(c.Ping(t.Context()))
		wantList(t, "dials", dialled, "blackhole:1", "mute:1", "good:1")
	})
}

func TestLoginOutlivesShortCalls(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandLogin, fault{delay: time.Second})
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		wantError(t, c.Ping(ctx), client.ErrRejected, context.DeadlineExceeded)
		must(c.Ping(t.Context()))
		wantEqual(t, "logins", len(f.seen(wire.CommandLogin)), 1)
	})
}

func TestPingsThenLogsOut(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		must(c.Ping(t.Context()))
		time.Sleep(21 * time.Second)
		wantEqual(t, "pings", len(f.seen(wire.CommandPing)), 1+4)
		must(c.Close())
		wantEqual(t, "logouts", len(f.seen(wire.CommandLogout)), 1)
		wantError(t, c.Ping(t.Context()), client.ErrClosed, client.ErrRejected)
	})
}

func TestCloseEndsCallsUnderWay(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandDeleteStream, fault{silent: true})
		sent, queued := make(chan error), make(chan error)
		go func() { sent <- c.DeleteStream(t.Context(), "s") }()
		synctest.Wait()
		go func() { queued <- c.DeleteStream(t.Context(), "s") }()
		synctest.Wait()
		wantEqual(t, "catalog writes in flight", len(f.seen(wire.CommandDeleteStream)), 1)
		must(c.Close())
		wantError(t, <-sent, client.ErrClosed, client.ErrOutcomeUnknown)
		wantError(t, <-queued, client.ErrClosed, client.ErrRejected)
	})
}

func TestRequestsInFlightAreBoundedAndMatched(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		p := c.Partition("s", "t", 0)
		must(p.Poll(t.Context(), client.PollRequest{}, new(client.Polled)))
		// Each reply names its request, and later requests are answered sooner.
		f.play(func(r frame) fault {
			var poll wire.LongPoll
			if !r.is(wire.CommandLongPoll) || wire.Decode(r.body, wire.V012, &poll) != nil {
				return fault{}
			}
			return fault{delay: 8*time.Second - time.Duration(r.nth)*time.Millisecond, answer: &wire.Polled{CurrentOffset: poll.Strategy.Value}}
		})
		var wg sync.WaitGroup
		poll := func(n int, wait time.Duration) {
			for i := range uint64(n) {
				wg.Go(func() {
					var got client.Polled
					must(p.Poll(t.Context(), client.PollRequest{From: client.AtOffset(i), Wait: wait}, &got))
					wantEqual(t, "reply", got.CurrentOffset, i)
				})
			}
			synctest.Wait()
		}
		poll(100, time.Minute)
		wantEqual(t, "long polls in flight", len(f.seen(wire.CommandLongPoll))-1, 64)
		poll(300, 0)
		wantEqual(t, "requests in flight", len(f.seen(wire.CommandLongPoll))-1, 255)
		time.Sleep(6 * time.Second)
		wantEqual(t, "pings past a full connection", len(f.seen(wire.CommandPing)), 1)
		wg.Wait()
		f.locked(func() {
			for i, r := range f.frames[1:] {
				wantEqual(t, "request number", r.Request, uint64(i+1))
			}
		})
	})
}

func TestReconnectsWithBackOff(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		must(c.Ping(t.Context()))
		f.locked(f.stop)
		start := time.Now()
		wantText(t, c.Ping(t.Context()), "gave up after 30s", "cannot reach")
		if taken := time.Since(start); taken < 30*time.Second || taken > 31*time.Second {
			t.Errorf("gave up after %v", taken)
		}
		f.locked(func() {
			var gaps []time.Duration
			for i := len(f.dials) - 10; i < len(f.dials); i++ {
				gaps = append(gaps, f.dials[i].Sub(f.dials[i-1]))
			}
			if slices.Min(gaps) < time.Second/2 || slices.Max(gaps) > time.Second || slices.Min(gaps) == slices.Max(gaps) {
				t.Errorf("the last pauses should vary between 0.5 s and 1 s: %v", gaps)
			}
			f.down = false
		})
		must(c.Ping(t.Context()))
		wantEqual(t, "binds", len(f.seen(wire.CommandBind)), 1)
		wantEqual(t, "logins", len(f.seen(wire.CommandLogin)), 1)
	})
}

func TestLogsInAgainIfBindNeverCatchesUp(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		must(c.Ping(t.Context()))
		f.on(wire.CommandBind, fault{refuse: wire.StatusNotAccepted})
		f.locked(func() { f.stop(); f.down = false })
		must(c.Ping(t.Context()))
		wantEqual(t, "logins", len(f.seen(wire.CommandLogin)), 2)
	})
}

func TestBadRepliesDropTheConnection(t *testing.T) {
	for name, tamper := range map[string]func([]byte){
		"too large":      func(b []byte) { binary.LittleEndian.PutUint32(b[48:], 1<<31) },
		"too small":      func(b []byte) { binary.LittleEndian.PutUint32(b[48:], 12) },
		"not a reply":    func(b []byte) { b[60] = 'H' },
		"another client": func(b []byte) { b[160]++ },
		"another number": func(b []byte) { b[207]++ }, // ignored, so the request is overdue
	} {
		t.Run(name, func(t *testing.T) {
			withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
				f.on(wire.CommandSend, fault{tamper: tamper}, 1)
				wantEqual(t, "offset", get(send(t.Context(), c, "a")), 0)
				wantEqual(t, "binds", len(f.seen(wire.CommandBind)), 1)
				wantList(t, "log", f.stored(0), "a")
			})
		})
	}
}

func TestStalledWriteHonoursContext(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, _ *client.Client) {
		c := f.client(t, client.Dialer(func(context.Context, string) (net.Conn, error) {
			near, far := net.Pipe()
			go func() { // answers the login, and reads no more
				reply, _ := f.handle(get(readFrame(far)))
				get(far.Write(reply))
			}()
			return near, nil
		}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if err := c.Ping(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > 2*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
