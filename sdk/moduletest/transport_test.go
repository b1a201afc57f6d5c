package moduletest_test

import (
	"context"
	"io"
	"net"
	"os"
	"sync"
	"testing"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// flaws break a transport. The zero value is a sound one.
type flaws struct {
	construct, start, stop func(*transport)
	wrap                   func(net.Conn) net.Conn
	// afterError runs when a client's stream has failed.
	afterError func(*transport)
}

type transport struct {
	flaws
	t        *testing.T
	host     module.Host
	listener net.Listener
	stopping context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

func transportWith(t *testing.T, f flaws) module.Factory {
	return module.NewTransport("broken", "Serves frames, more or less.", func() *valid { return new(valid) },
		func(host module.Host, _ *valid) (module.Module, error) {
			x := &transport{flaws: f, t: t, host: host}
			x.stopping, x.cancel = context.WithCancel(context.Background())
			x.maybe(f.construct)
			return x, nil
		})
}

func (x *transport) maybe(flaw func(*transport)) {
	if flaw != nil {
		flaw(x)
	}
}

func (x *transport) Start(context.Context) (err error) {
	x.maybe(x.start)
	if x.listener, err = net.Listen("tcp", x.host.ListenAddress("127.0.0.1:0")); err != nil {
		return err
	}
	x.host.Listening("tcp", x.listener.Addr())
	x.running.Go(func() {
		for conn, err := x.listener.Accept(); err == nil; conn, err = x.listener.Accept() {
			x.running.Go(func() { x.serve(conn) })
		}
	})
	return nil
}

func (x *transport) serve(conn net.Conn) {
	if x.wrap != nil {
		conn = x.wrap(conn)
	}
	if x.host.ServeStream(x.stopping, conn, module.Peer{}) != nil {
		x.maybe(x.afterError)
	}
}

func (x *transport) Stop(context.Context) error {
	x.maybe(x.stop)
	if x.cancel(); x.listener != nil {
		x.listener.Close()
	}
	x.running.Wait()
	return nil
}

// filtered passes each whole request through pass, and ends where that says so.
type filtered struct {
	net.Conn
	pass    func(frame []byte) bool
	pending []byte
}

func (f *filtered) Read(b []byte) (int, error) {
	if len(f.pending) == 0 {
		frame := make([]byte, wire.HeaderSize)
		if _, err := io.ReadFull(f.Conn, frame); err != nil {
			return 0, err
		}
		_, size := wire.PeekFrame(frame)
		frame = append(frame, make([]byte, size-wire.HeaderSize)...)
		if _, err := io.ReadFull(f.Conn, frame[wire.HeaderSize:]); err != nil || !f.pass(frame) {
			return 0, io.EOF
		}
		f.pending = frame
	}
	n := copy(b, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

func filtering(pass func(header wire.RequestHeader, frame []byte) bool) flaws {
	return flaws{wrap: func(conn net.Conn) net.Conn {
		return &filtered{Conn: conn, pass: func(frame []byte) bool { return pass(wire.ParseRequestHeader(frame), frame) }}
	}}
}

// garbling damages the end of each large reply.
type garbling struct{ net.Conn }

func (g garbling) Write(b []byte) (int, error) {
	if len(b) > 4096 {
		b = append(b[:len(b)-1:len(b)-1], ^b[len(b)-1])
	}
	return g.Conn.Write(b)
}

// naive takes what one read brings for a frame, and drops the rest.
type naive struct{ net.Conn }

func (n naive) Read(b []byte) (int, error) {
	count, err := n.Conn.Read(b)
	if count < wire.HeaderSize {
		return 0, io.EOF
	}
	_, size := wire.PeekFrame(b)
	return min(count, int(size)), err
}

// lockstep reads no request behind a long poll.
func lockstep(t *testing.T) module.Factory {
	var stopping context.Context
	return transportWith(t, flaws{start: func(x *transport) { stopping = x.stopping }, wrap: func(conn net.Conn) net.Conn {
		parked := false
		return &filtered{Conn: conn, pass: func(frame []byte) bool {
			if parked {
				<-stopping.Done()
			}
			parked = new(wire.ParseRequestHeader(frame)).Command() == wire.CommandLongPoll
			return true
		}}
	}})
}

// closingAll cuts every client off at the moment that when picks.
func closingAll(when func(*flaws, func(*transport))) func(*testing.T) module.Factory {
	return func(t *testing.T) module.Factory {
		var conns sync.Map
		f := flaws{wrap: func(conn net.Conn) net.Conn {
			conns.Store(conn, nil)
			return conn
		}}
		when(&f, func(*transport) {
			for conn := range conns.Range {
				conn.(net.Conn).Close()
			}
		})
		return transportWith(t, f)
	}
}

func with(f flaws) func(*testing.T) module.Factory {
	return func(t *testing.T) module.Factory { return transportWith(t, f) }
}

func leakGoroutine(x *transport) { go func() { <-x.t.Context().Done() }() }

func leakFile(x *transport) {
	if file, err := os.CreateTemp(x.t.TempDir(), "leak"); err == nil {
		x.t.Cleanup(func() { file.Close() })
	}
}

var (
	closesNilListener = with(flaws{stop: func(x *transport) { x.listener.Close() }})
	mixesUpNumbers    = with(filtering(func(h wire.RequestHeader, frame []byte) bool {
		h.Request = min(h.Request, 100)
		h.Put(frame)
		return true
	}))
	readsNaively = with(flaws{wrap: func(conn net.Conn) net.Conn { return naive{conn} }})
)

var brokenTransports = []broken{
	{"early goroutine", "idle until Start", "unexpected goroutines", with(flaws{construct: leakGoroutine})},
	{"early file", "idle until Start", "an open file", needsProc(with(flaws{construct: leakFile}))},
	{"early directory", "idle until Start", "only the host's Logger", with(flaws{construct: func(x *transport) { _, _ = x.host.Dir() }})},
	{"Stop needs Start", "Stop before Start", "Stop before Start panicked", closesNilListener},
	{"Stop needs success", "Stop after a failed Start", "Stop after a failed Start panicked", closesNilListener},
	{"hanging Stop", "Stop before Start", "Stop before Start did not return", with(flaws{stop: func(x *transport) { <-x.t.Context().Done() }})},
	{"Stop works once", "Stop repeated", "a second Stop panicked", func(t *testing.T) module.Factory {
		stopped := make(chan struct{})
		return transportWith(t, flaws{stop: func(*transport) { close(stopped) }})
	}},
	{"leaked goroutine", "in a broker", "left behind: found unexpected goroutines", with(flaws{start: leakGoroutine})},
	{"leaked file", "in a broker", "left behind: an open file", needsProc(with(flaws{start: leakFile}))},

	{"small limit", "large messages in 0.11", "no reply to a large send", with(filtering(func(h wire.RequestHeader, _ []byte) bool { return h.Size < 16<<20 }))},
	{"garbled reply", "large messages in 0.12", "differ", with(flaws{wrap: func(conn net.Conn) net.Conn { return garbling{conn} }})},
	{"mixed numbers 0.11", "pipelining in 0.11", "to request 100", mixesUpNumbers},
	{"mixed numbers 0.12", "pipelining in 0.12", "to request 100", mixesUpNumbers},
	{"a read is a frame 0.11", "split frames in 0.11", "one of several sends", readsNaively},
	{"a read is a frame 0.12", "split frames in 0.12", "one of several sends", readsNaively},
	{"lockstep", "parked long poll", "no reply to a ping behind a long poll", lockstep},
	{"one fault ends all", "bad frames", "no reply to a", closingAll(func(f *flaws, cut func(*transport)) { f.afterError = cut })},
	{"abrupt Stop", "draining", "did not answer the request under way", closingAll(func(f *flaws, cut func(*transport)) { f.stop = cut })},
}

func needsProc(factory func(*testing.T) module.Factory) func(*testing.T) module.Factory {
	return func(t *testing.T) module.Factory {
		if _, err := os.Stat("/proc/self/fd"); err != nil {
			t.Skip("open files are counted through /proc")
		}
		return factory(t)
	}
}
