package module

import (
	"context"
	"crypto/x509"
	"net"

	"github.com/hashicorp/go-hclog"
)

// Host is what the broker offers one module instance. Its methods are safe for
// concurrent use, from the module's Start until its Stop returns; Logger and
// Metrics also work during construction.
//
// Only Galgo implements Host and the interfaces that it returns, so later
// releases may add methods. A fake in a test should embed the interface.
type Host interface {
	// Logger returns a logger that carries the instance's name.
	Logger() hclog.Logger
	// Metrics registers the instance's metrics.
	Metrics() Metrics
	// ReportHealth marks the instance as degraded by err, or healthy if nil.
	ReportHealth(err error)
	// Dir returns a directory on this node that is the instance's alone. It
	// is created on first use, readable only by the broker's user.
	Dir() (string, error)
	// State returns the instance's durable key-value store.
	State() StateStore

	// ListenAddress returns where the instance should listen, given the
	// address in its own settings. On a single node that is the same address.
	ListenAddress(configured string) string
	// Listening tells the broker that the instance accepts clients at addr,
	// speaking scheme, such as "tcp".
	Listening(scheme string, addr net.Addr)

	// ServeStream serves a client that sends protocol frames back to back on
	// conn and logs in by itself. It returns, having closed conn, when the
	// client leaves, or when ctx is done and the requests under way have been
	// answered. A *net.TCPConn gets sendfile and quick ACKs, so do not wrap
	// one without need.
	ServeStream(ctx context.Context, conn net.Conn, peer Peer) error
	// OpenSession authenticates a client of another protocol. The zero
	// Credential stands for the `user` named in the instance's block.
	OpenSession(ctx context.Context, credential Credential) (Session, error)
}

// Peer is what a transport knows of a client beyond its net.Conn.
type Peer struct {
	// Certificates is the client's verified chain, leaf first, if it has one.
	Certificates []*x509.Certificate
}

// Session is an authenticated way into the broker for a module's client.
type Session interface {
	// Principal returns who the session acts as.
	Principal() Principal
	// Dial returns a stream of protocol frames on which any login succeeds,
	// as the session's principal. It ignores address, which is there so that
	// the method can be given to sdk/client as its dialer.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Close ends the session's streams.
	Close() error
}

// Metrics registers metrics. The broker prefixes each name with "galgo_" and
// the module's kind, and labels it with the instance. Asking for a name again
// returns the same metric.
type Metrics interface {
	Counter(name, help string) (Counter, error)
	Gauge(name, help string) (Gauge, error)
}

// Counter is a number that only grows.
type Counter interface {
	Add(delta float64)
}

// Gauge is a number that moves both ways.
type Gauge interface {
	Add(delta float64)
	Set(value float64)
}
