package tcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
)

// The pause after a failed accept doubles from the first to the second.
const (
	minAcceptPause = 5 * time.Millisecond
	maxAcceptPause = time.Second
)

// transport accepts connections and hands them to the host, which also bounds
// their number.
type transport struct {
	host     module.Host
	address  string
	listen   func(ctx context.Context, address string) (net.Listener, error)
	accepted module.Counter
	open     module.Gauge

	// stopping asks the streams to finish; abandoning closes them.
	stopping, abandoning context.Context
	stop, abandon        context.CancelFunc
	running              sync.WaitGroup
}

func newTransport(host module.Host, settings *Config) (module.Module, error) {
	accepted, err := host.Metrics().Counter("connections_total", "Connections accepted.")
	if err != nil {
		return nil, err
	}
	open, err := host.Metrics().Gauge("connections", "Connections that are open now.")
	if err != nil {
		return nil, err
	}
	t := &transport{host: host, address: settings.Listen, listen: listen, accepted: accepted, open: open}
	t.stopping, t.stop = context.WithCancel(context.Background())
	t.abandoning, t.abandon = context.WithCancel(context.Background())
	return t, nil
}

func (t *transport) Start(ctx context.Context) error {
	listener, err := t.listen(ctx, t.host.ListenAddress(t.address))
	if err != nil {
		return err
	}
	if !isLoopback(listener.Addr()) {
		t.host.Logger().Warn("listening beyond loopback without encryption: passwords and messages can be read on the network",
			"address", listener.Addr().String())
	}
	t.host.Listening("tcp", listener.Addr())
	t.running.Go(func() { t.accept(listener) })
	t.running.Go(func() {
		<-t.stopping.Done()
		listener.Close()
	})
	return nil
}

func (t *transport) Stop(ctx context.Context) error {
	t.stop()
	defer context.AfterFunc(ctx, t.abandon)()
	t.running.Wait()
	return nil
}

// accept outlasts every error but the stop: the usual one, a lack of
// descriptors, passes when clients leave.
func (t *transport) accept(listener net.Listener) {
	var pause time.Duration
	for {
		conn, err := listener.Accept()
		if err == nil {
			if pause > 0 {
				pause = 0
				t.host.Logger().Info("accepting connections again")
				t.host.ReportHealth(nil)
			}
			t.running.Go(func() { t.serve(conn) })
			continue
		}
		if t.stopping.Err() != nil {
			return
		}
		if pause == 0 {
			t.host.Logger().Error("cannot accept connections; will keep trying", "error", err)
			t.host.ReportHealth(fmt.Errorf("cannot accept connections: %w", err))
		}
		pause = min(max(2*pause, minAcceptPause), maxAcceptPause)
		select {
		case <-time.After(pause):
		case <-t.stopping.Done():
			return
		}
	}
}

func (t *transport) serve(conn net.Conn) {
	t.accepted.Add(1)
	t.open.Add(1)
	defer t.open.Add(-1)
	defer context.AfterFunc(t.abandoning, func() { conn.Close() })()

	err := t.host.ServeStream(t.stopping, conn, module.Peer{})
	if err != nil && !errors.Is(err, context.Canceled) {
		t.host.Logger().Debug("connection ended", "client", conn.RemoteAddr(), "error", err)
	}
}
