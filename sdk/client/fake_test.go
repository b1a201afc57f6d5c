package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// frame is a request as the fake saw it.
type frame struct {
	wire.RequestHeader
	body []byte
	// nth counts the requests for this command, from 1.
	nth int
	at  time.Time
	// to is the address that its connection was dialled at.
	to string
}

func (f frame) is(command wire.Command, nth ...int) bool {
	return f.Command() == command && (len(nth) == 0 || slices.Contains(nth, f.nth))
}

func (f frame) producer() wire.Producer {
	var send wire.Send
	must(wire.Decode(f.body, wire.V012, &send))
	return wire.ParseBatchHeader(send.Batch).Producer
}

// fault is what a script does to one request. Its zero value serves it.
type fault struct {
	refuse wire.Status // answer this without serving
	mask   wire.Status // serve, and answer this instead
	skip   bool        // do not serve
	silent bool        // send no reply
	hangUp bool        // close in place of the reply
	delay  time.Duration
	then   func()       // runs after serving
	tamper func([]byte) // alters the reply's frame
	answer wire.Body    // answer this without serving
}

// fake is the network side of a scripted broker with one topic. It is meant for
// a synctest bubble.
type fake struct {
	mu sync.Mutex // held while a script runs
	model
	script func(frame) fault
	down   bool
	frames []frame
	counts map[wire.Command]int
	dials  []time.Time
	conns  []net.Conn
}

// withFake runs test in a bubble, with a client of a fake.
func withFake(t *testing.T, partitions int, test func(*testing.T, *fake, *client.Client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fake{model: newModel(partitions), counts: map[wire.Command]int{}}
		test(t, f, f.client(t))
	})
}

func (f *fake) client(t *testing.T, options ...client.Option) *client.Client {
	c := get(client.New(append([]client.Option{client.Dialer(f.dial), client.Credentials("user", "secret")}, options...)...))
	t.Cleanup(func() { must(c.Close()) })
	return c
}

func (f *fake) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

func (f *fake) play(script func(frame) fault) { f.locked(func() { f.script = script }) }

// on applies one fault to the nth requests for a command, or to all of them.
func (f *fake) on(command wire.Command, fa fault, nth ...int) {
	f.play(func(r frame) fault {
		if r.is(command, nth...) {
			return fa
		}
		return fault{}
	})
}

func (f *fake) seen(command wire.Command) (frames []frame) {
	f.locked(func() {
		frames = slices.DeleteFunc(slices.Clone(f.frames), func(r frame) bool { return !r.is(command) })
	})
	return frames
}

func (f *fake) stored(partition int) (payloads []string) {
	f.locked(func() { payloads = slices.Clone(f.partitions[partition].log) })
	return payloads
}

// stop needs f.mu.
func (f *fake) stop() {
	f.down = true
	for _, conn := range f.conns {
		_ = conn.Close()
	}
}

func (f *fake) dial(_ context.Context, address string) (net.Conn, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.dials = append(f.dials, time.Now()); f.down {
		return nil, errors.New("connection refused")
	}
	near, far := net.Pipe()
	f.conns = append(f.conns, far)
	go f.serve(far, address)
	return near, nil
}

func (f *fake) serve(conn net.Conn, address string) {
	closed := make(chan struct{})
	defer close(closed)
	defer conn.Close()
	for {
		r, err := readFrame(conn)
		if err != nil {
			return
		}
		r.to = address
		reply, fa := f.handle(r)
		deliver := func() {
			if fa.hangUp {
				_ = conn.Close()
			} else if !fa.silent {
				_, _ = conn.Write(reply)
			}
		}
		if fa.delay == 0 {
			deliver()
			continue
		}
		go func() {
			select {
			case <-time.After(fa.delay):
				deliver()
			case <-closed:
			}
		}()
	}
}

func readFrame(conn net.Conn) (frame, error) {
	header := make([]byte, wire.HeaderSize)
	if _, err := io.ReadFull(conn, header); err != nil {
		return frame{}, err
	}
	r := frame{RequestHeader: wire.ParseRequestHeader(header), at: time.Now()}
	r.body = make([]byte, r.Size-wire.HeaderSize)
	_, err := io.ReadFull(conn, r.body)
	return r, err
}

func (f *fake) handle(r frame) ([]byte, fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.counts[r.Command()]++
	r.nth = f.counts[r.Command()]
	f.frames = append(f.frames, r)
	var fa fault
	if f.script != nil {
		fa = f.script(r)
	}
	fa.silent = fa.silent || r.is(wire.CommandCancel)

	out := outcome{status: fa.refuse, body: fa.answer}
	if fa.refuse == 0 && fa.answer == nil && !fa.skip {
		out = f.run(r)
	}
	if fa.mask != 0 {
		out = outcome{status: fa.mask}
	}
	if fa.then != nil {
		fa.then()
	}

	reply := make([]byte, wire.HeaderSize)
	if out.status == wire.StatusInvalidCredentials {
		(&wire.Eviction{Client: r.Client, Reason: wire.EvictBadPassword}).Put(reply)
		return reply, fa
	}
	if out.status == wire.StatusOK {
		reply = wire.AppendResult(reply, r.Operation, out.result)
	}
	if out.body != nil {
		reply = get(wire.Append(reply, wire.V012, out.body))
	}
	header := r.Reply()
	header.Size, header.Status, header.Committed, header.Commit = uint32(len(reply)), out.status, out.committed, f.position
	header.Put(reply)
	if fa.tamper != nil {
		fa.tamper(reply)
	}
	return reply, fa
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

// wantError checks that err matches every target, and exactly one of the two verdicts.
func wantError(t *testing.T, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("got error %v, want one that matches %q", err, target)
		}
	}
	if errors.Is(err, client.ErrRejected) == errors.Is(err, client.ErrOutcomeUnknown) {
		t.Errorf("error %v must be either rejected or unknown", err)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantList[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
