package tcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/sdk/module"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fakeHost struct {
	module.Host
	log            bytes.Buffer
	address        string
	listening      net.Addr
	health         chan error
	accepted, open number
	serve          func(context.Context, net.Conn)
}

type number struct{ atomic.Int64 }

func (n *number) Add(delta float64) { n.Int64.Add(int64(delta)) }
func (n *number) Set(value float64) { n.Store(int64(value)) }

func (h *fakeHost) Logger() hclog.Logger                        { return hclog.New(&hclog.LoggerOptions{Output: &h.log}) }
func (h *fakeHost) Metrics() module.Metrics                     { return h }
func (h *fakeHost) Counter(_, _ string) (module.Counter, error) { return &h.accepted, nil }
func (h *fakeHost) Gauge(_, _ string) (module.Gauge, error)     { return &h.open, nil }
func (h *fakeHost) ReportHealth(err error)                      { h.health <- err }
func (h *fakeHost) ListenAddress(string) string                 { return h.address }
func (h *fakeHost) Listening(_ string, addr net.Addr)           { h.listening = addr }

func (h *fakeHost) ServeStream(ctx context.Context, conn net.Conn, _ module.Peer) error {
	h.serve(ctx, conn)
	return conn.Close()
}

func construct(t *testing.T, host *fakeHost) *transport {
	t.Helper()
	constructed, err := Factory().New(host, Factory().Defaults())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { must(t, constructed.Stop(context.Background())) })
	return constructed.(*transport)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect returns once the host is serving the client, which it shows with a byte.
func connect(t *testing.T, host *fakeHost) net.Conn {
	t.Helper()
	client, err := net.Dial("tcp", host.listening.String())
	must(t, err)
	t.Cleanup(func() { client.Close() })
	_, err = client.Read(make([]byte, 1))
	must(t, err)
	return client
}

func TestStopLetsStreamsFinish(t *testing.T) {
	host := &fakeHost{address: "127.0.0.1:0", serve: func(ctx context.Context, conn net.Conn) {
		if _, raw := conn.(*net.TCPConn); !raw {
			t.Errorf("the host was given a %T", conn)
		}
		_, _ = conn.Write([]byte("!"))
		<-ctx.Done()
		_, _ = conn.Write([]byte("last reply"))
	}}
	tcp := construct(t, host)
	starting, started := context.WithCancel(t.Context())
	must(t, tcp.Start(starting))
	started()

	client := connect(t, host)
	if open := host.open.Load(); open != 1 {
		t.Errorf("%d connections are counted as open", open)
	}
	must(t, tcp.Stop(t.Context()))
	if accepted, open := host.accepted.Load(), host.open.Load(); accepted != 1 || open != 0 {
		t.Errorf("after Stop, %d accepted and %d open", accepted, open)
	}
	if rest, err := io.ReadAll(client); string(rest) != "last reply" {
		t.Errorf("the client read %q, %v", rest, err)
	}
	if host.log.Len() > 0 {
		t.Errorf("a loopback listener logged %s", &host.log)
	}
}

func TestStopClosesStreamsWhenTimeIsUp(t *testing.T) {
	impatient, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	host := &fakeHost{address: "127.0.0.1:0", serve: func(ctx context.Context, conn net.Conn) {
		_, _ = conn.Write([]byte("!"))
		<-ctx.Done()
		giveUp()
		_, _ = io.Copy(io.Discard, conn)
	}}
	tcp := construct(t, host)
	must(t, tcp.Start(t.Context()))
	client := connect(t, host)
	must(t, tcp.Stop(impatient))
	if _, err := client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the client read %v", err)
	}
}

func TestPortInUseAndFreedByStop(t *testing.T) {
	firstHost := &fakeHost{address: "127.0.0.1:0"}
	first := construct(t, firstHost)
	must(t, first.Start(t.Context()))

	second := construct(t, &fakeHost{address: firstHost.listening.String()})
	err := second.Start(t.Context())
	if !errors.Is(err, syscall.EADDRINUSE) || !strings.Contains(err.Error(), "set `listen` to another port") {
		t.Errorf("got %v", err)
	}
	must(t, first.Stop(t.Context()))
	must(t, construct(t, &fakeHost{address: firstHost.listening.String()}).Start(t.Context()))
}

func TestListenErrorsSayWhatToDo(t *testing.T) {
	for cause, advice := range map[error]string{
		os.NewSyscallError("bind", syscall.EACCES):        "a port from 1024 up",
		os.NewSyscallError("bind", syscall.EADDRNOTAVAIL): "an address of this machine",
		&net.DNSError{Err: "no such host", Name: "x"}:     "a name or an address of this machine",
	} {
		got := explainListenError("x:80", &net.OpError{Op: "listen", Err: cause}).Error()
		if !strings.HasPrefix(got, "cannot listen at x:80: ") || !strings.Contains(got, advice) || strings.Contains(got, "\n") {
			t.Errorf("got %q, want one line with %q", got, advice)
		}
	}
}

// scriptedListener claims a public address, and fails until it is given a connection.
type scriptedListener struct {
	conns    chan net.Conn
	failing  atomic.Bool
	attempts atomic.Int64
}

func (l *scriptedListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 8090} }
func (l *scriptedListener) Close() error   { close(l.conns); return nil }

func (l *scriptedListener) Accept() (net.Conn, error) {
	l.attempts.Add(1)
	if l.failing.Load() {
		return nil, syscall.EMFILE
	}
	if conn, open := <-l.conns; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func startScripted(t *testing.T, failing bool) (*fakeHost, *scriptedListener) {
	host := &fakeHost{health: make(chan error, 8), serve: func(context.Context, net.Conn) {}}
	listener := &scriptedListener{conns: make(chan net.Conn)}
	listener.failing.Store(failing)
	tcp := construct(t, host)
	tcp.listen = func(context.Context, string) (net.Listener, error) { return listener, nil }
	must(t, tcp.Start(t.Context()))
	return host, listener
}

func TestPublicListenerWarns(t *testing.T) {
	host, _ := startScripted(t, false)
	if log := host.log.String(); !strings.Contains(log, "[WARN]") || !strings.Contains(log, "0.0.0.0:8090") {
		t.Errorf("logged %q", log)
	}
}

func TestAcceptErrorsBackOffAndHeal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, listener := startScripted(t, true)
		if err := <-host.health; !errors.Is(err, syscall.EMFILE) {
			t.Errorf("health is %v", err)
		}
		time.Sleep(time.Minute)
		if attempts := listener.attempts.Load(); attempts < 60 || attempts > 70 {
			t.Errorf("%d attempts in a minute, want about one a second", attempts)
		}
		listener.failing.Store(false)
		conn, _ := net.Pipe()
		listener.conns <- conn
		if err := <-host.health; err != nil {
			t.Errorf("health is %v after a success", err)
		}
	})
}

func TestValidate(t *testing.T) {
	for address, valid := range map[string]bool{
		"127.0.0.1:0": true, ":8090": true, "[::1]:8090": true, "localhost:65535": true,
		"": false, "8090": false, "localhost": false, "localhost:": false, ":65536": false, ":-1": false,
		":http": false, "::1:8090": false, "tcp://localhost:8090": false, "my host:8090": false,
	} {
		if err := (&Config{Listen: address}).Validate(); (err == nil) != valid {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
