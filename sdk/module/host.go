package module

import (
	"context"
	"crypto/x509"
	"io"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/sdk/wire"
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
	// CountSocket counts a client's socket against the broker's bound on
	// connections, until release, which is safe to repeat. It is for one that is
	// not in ServeStream, as during a handshake. After an error, close the socket.
	// A plugin process has descriptors of its own, and there it always succeeds.
	CountSocket() (release func(), err error)

	// ServeStream serves a client that sends protocol frames back to back on
	// conn and logs in by itself. It returns, having closed conn, when the
	// client leaves, or when ctx is done and the requests under way have been
	// answered. A *net.TCPConn gets sendfile, so do not wrap one without need.
	// It gets quick ACKs also beneath a NetConn method like that of *tls.Conn.
	ServeStream(ctx context.Context, conn net.Conn, peer Peer) error
	// Connect admits a client that has several streams of frames at once, as in
	// QUIC. They share its login.
	Connect(peer Peer) (Connection, error)
	// OpenSession authenticates a client of another protocol. The zero
	// Credential stands for the `user` named in the instance's block.
	OpenSession(ctx context.Context, credential Credential) (Session, error)

	// Grant returns rights over a stream, or over a topic in it unless topic is
	// empty, by their present names. The error is the status for a missing one.
	Grant(ctx context.Context, stream, topic string, rights wire.Rights) (Grant, error)
	// NotReady names what keeps the node from serving, and is empty if it is ready.
	NotReady(ctx context.Context) ([]string, error)
	// WriteMetrics writes all the node's metrics in Prometheus's text format.
	WriteMetrics(ctx context.Context, w io.Writer) error
	// Mounts lists the broker's handlers, for a transport that speaks HTTP to serve.
	// They have started before it, and do not change. A plugin process gets none.
	Mounts() []Mount
}

// Peer is what a transport knows of a client beyond its net.Conn.
type Peer struct {
	// Certificates is the client's verified chain, leaf first, if it has one. It
	// is the credential of a login that gives no other.
	Certificates []*x509.Certificate
	// Local and Remote are its addresses. ServeStream takes those of its conn
	// unless they are set.
	Local, Remote net.Addr
}

// Connection is one client with several streams.
type Connection interface {
	// ServeStream is [Host.ServeStream] for one of them. A client may end its
	// side after its last request, and still gets every reply; ending ctx cuts
	// the stream's waiting reads short.
	ServeStream(ctx context.Context, stream net.Conn) error
	// Done is closed when the broker wants the client gone, as when it has not
	// logged in in time. The module then closes its connection, and this one.
	Done() <-chan struct{}
	// Close breaks off the streams that are left, and waits for them.
	Close() error
}

// Session is an authenticated way into the broker for a module's client.
type Session interface {
	// Principal returns who the session acts as.
	Principal() Principal
	// Dial returns a stream of protocol frames on which any login shows the
	// session's credential, and so succeeds while that holds. It ignores address, which is there so that
	// the method can be given to sdk/client as its dialer.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Ticket returns a secret that stands for the session's principal, as a
	// [CredentialTicket], until it expires: after lifetime at most. It survives a
	// restart, and whatever revokes the principal's sessions revokes it too. A
	// ticket may buy its successor, up to the first credential's own expiry. A
	// user's 1,025th ticket replaces the oldest.
	Ticket(ctx context.Context, lifetime time.Duration) (ticket Secret, expires time.Time, err error)
	// RevokeTicket ends the ticket that the session was opened with, if it was,
	// and every login made with it.
	RevokeTicket(ctx context.Context) error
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
