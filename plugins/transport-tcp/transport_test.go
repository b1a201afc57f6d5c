package tcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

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
