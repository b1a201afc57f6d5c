package quic

import (
	"crypto/tls"
	"errors"
	"runtime"
	"testing"
	"time"

	quicgo "github.com/quic-go/quic-go"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/module"
)

// impatientHost wants each client gone at once.
type impatientHost struct{ module.Host }

func (h impatientHost) Connect(peer module.Peer) (module.Connection, error) {
	link, err := h.Host.Connect(peer)
	if err == nil {
		link.Close()
	}
	return link, err
}

func startImpatient(t *testing.T) (started *transport, dial func(verify bool) (*quicgo.Conn, error)) {
	factory := module.NewTransport("quic", "", func() *Config { return &Config{Listen: "127.0.0.1:0"} }, func(host module.Host, settings *Config) (module.Module, error) {
		constructed, err := newTransport(impatientHost{host}, settings)
		started, _ = constructed.(*transport)
		return constructed, err
	})
	address := brokertest.Start(t, brokertest.Run(factory, nil)).AddrOf("transport.quic")
	return started, func(verify bool) (*quicgo.Conn, error) {
		return quicgo.DialAddr(t.Context(), address, &tls.Config{InsecureSkipVerify: !verify}, nil)
	}
}

// wantDropped takes the result of a dial.
func wantDropped(t *testing.T, conn *quicgo.Conn, err error) {
	t.Helper()
	if err == nil {
		_, err = conn.AcceptStream(t.Context())
	}
	if closed, is := errors.AsType[*quicgo.ApplicationError](err); !is || !closed.Remote {
		t.Errorf("got %v, not the broker's close", err)
	}
}

func TestHandshakesAreBoundedAndGiveBackTheirPlaces(t *testing.T) {
	started, dial := startImpatient(t)
	started.handshakes.Store(maxHandshakes)
	_, err := dial(false)
	if refusal, is := errors.AsType[*quicgo.TransportError](err); !is || refusal.ErrorCode != quicgo.ConnectionRefused {
		t.Errorf("at the bound, got %v", err)
	}

	started.handshakes.Store(busyHandshakes)
	if _, err := dial(true); err == nil {
		t.Error("the generated certificate was trusted")
	}
	conn, err := dial(false)
	wantDropped(t, conn, err)
	for began := time.Now(); started.handshakes.Load() != busyHandshakes; runtime.Gosched() {
		if time.Since(began) > time.Minute {
			t.Fatalf("%d handshakes are still counted", started.handshakes.Load()-busyHandshakes)
		}
	}
}
