package listen

import (
	"bytes"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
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
	log    bytes.Buffer
	logger hclog.Logger
	health chan error
	// full refuses sockets, and counted has those that are not yet released.
	full    atomic.Bool
	counted atomic.Int64
}

func newFakeHost() *fakeHost {
	h := &fakeHost{health: make(chan error, 8)}
	h.logger = hclog.New(&hclog.LoggerOptions{Output: &h.log})
	return h
}

func (h *fakeHost) Logger() hclog.Logger       { return h.logger }
func (h *fakeHost) ReportHealth(err error)     { h.health <- err }
func (h *fakeHost) Listening(string, net.Addr) {}

func (h *fakeHost) CountSocket() (func(), error) {
	if h.full.Load() {
		return nil, syscall.EMFILE
	}
	h.counted.Add(1)
	return sync.OnceFunc(func() { h.counted.Add(-1) }), nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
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

func startScripted(t *testing.T, failing bool, endpoint Endpoint) (*fakeHost, *scriptedListener) {
	host := newFakeHost()
	listener := &scriptedListener{conns: make(chan net.Conn)}
	listener.failing.Store(failing)
	served, err := serve(host, listener, endpoint)
	must(t, err)
	t.Cleanup(func() { served.Close() })
	return host, listener
}

func TestPublicListenerWarns(t *testing.T) {
	host, _ := startScripted(t, false, Endpoint{})
	if log := host.log.String(); !strings.Contains(log, "[WARN]") || !strings.Contains(log, "0.0.0.0:8090") {
		t.Errorf("logged %q", log)
	}
}

func TestAcceptErrorsBackOffAndHeal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, listener := startScripted(t, true, Endpoint{})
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

func TestValidateAddress(t *testing.T) {
	for address, valid := range map[string]bool{
		"127.0.0.1:0": true, ":8090": true, "[::1]:8090": true, "localhost:65535": true,
		"": false, "8090": false, "localhost": false, "localhost:": false, ":65536": false, ":-1": false,
		":http": false, "::1:8090": false, "tcp://localhost:8090": false, "my host:8090": false,
	} {
		if err := ValidateAddress(address); (err == nil) != valid {
			t.Errorf("%q: got %v", address, err)
		}
	}
}
