package mesh

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
)

func issued(t *testing.T, by, trusting *tlstest.Authority) *TLS {
	own := by.Issue(t, "node").Certificate
	return &TLS{Keys: func() (tls.Certificate, *x509.CertPool) { return own, trusting.Pool }}
}

func TestARefusalHasItsCauseAtBothEnds(t *testing.T) {
	for name, test := range map[string]struct {
		spoil func(t *testing.T, a, b *testNode)
		cause string
	}{
		"secret":   {func(_ *testing.T, _, b *testNode) { b.config.Secret = []byte("another") }, "same cluster secret"},
		"cluster":  {func(_ *testing.T, a, b *testNode) { a.cluster, b.cluster = "X", "Y" }, "belongs to cluster X"},
		"levels":   {func(_ *testing.T, _, b *testNode) { b.config.Levels = replication.Levels{Min: 2, Max: 3} }, "no feature level in common"},
		"rollback": {func(_ *testing.T, _, b *testNode) { b.config.Levels.Max, b.level = 2, 2 }, "the cluster is at feature level 2"},
		"node": {func(_ *testing.T, _, b *testNode) {
			b.config.Self, b.addresses["c"] = "c", b.address()
			delete(b.addresses, "b")
		}, "and reached node"},
		"half TLS": {func(t *testing.T, a, _ *testNode) { a.tls = selfSigned(t) }, "only one of the two"},
		"listener's certificate": {func(t *testing.T, a, b *testNode) {
			good := tlstest.NewAuthority(t)
			a.tls, b.tls = issued(t, good, good), issued(t, tlstest.NewAuthority(t), good)
		}, "TLS certificate"},
		"dialer's certificate": {func(t *testing.T, a, b *testNode) {
			good := tlstest.NewAuthority(t)
			a.tls, b.tls = issued(t, tlstest.NewAuthority(t), good), issued(t, good, good)
		}, "TLS certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := pair(t)
			// Only a reaches the other, so b's knowledge is that of a listener.
			unanswered := listenOnLoopback(t)
			b.learn("a", unanswered.Addr().String())
			test.spoil(t, a, b)
			start(t, b, a)
			eventually(t, "several refusals", func() bool { return a.Refused.Load() >= 3 && b.Refused.Load() >= 3 })
			if peer := a.Peer("b"); peer.Connected || !peer.Refused || !strings.Contains(peer.Problem, test.cause) {
				t.Errorf("the dialer sees %+v", peer)
			}
			// TLS fails before any name is said.
			if peer := b.Peer("a"); a.tls == nil && (!peer.Refused || !strings.Contains(peer.Problem, test.cause)) {
				t.Errorf("the listener sees %+v", peer)
			}
			if a.logged(test.cause) != 1 || b.logged(test.cause) != 1 {
				t.Errorf("the cause was logged %d and %d times", a.logged(test.cause), b.logged(test.cause))
			}
			if _, err := a.Dial(t.Context(), "b"); err == nil || len(b.events) != 0 {
				t.Error("the node was let in")
			}
		})
	}
}

func TestNodesWithCertificatesAndOverlappingLevelsConnect(t *testing.T) {
	a, b := pair(t)
	authority := tlstest.NewAuthority(t)
	a.tls, b.tls = issued(t, authority, authority), issued(t, authority, authority)
	a.level, a.cluster, b.config.Levels.Max = 1, "X", 2
	start(t, a, b)
	a.awaitConnected(t, "b")
	b.awaitConnected(t, "a")
}

func TestNodesThatLearnDifferentClustersPart(t *testing.T) {
	a, b := pair(t)
	start(t, a, b)
	a.awaitConnected(t, "b")
	for n, id := range map[*testNode]string{a: "X", b: "Y"} {
		n.mu.Lock()
		n.cluster = id
		n.mu.Unlock()
	}
	a.Send("b", []byte("of X"))
	if got := b.next(t); !got.disconnected {
		t.Fatalf("b took %q", got.message)
	}
	eventually(t, "the cause", func() bool { return strings.Contains(a.Peer("b").Problem, "belongs to cluster X") })
}

// tap keeps what is written.
type tap struct {
	net.Conn
	written bytes.Buffer
}

func (t *tap) Write(p []byte) (int, error) {
	t.written.Write(p)
	return t.Conn.Write(p)
}

func TestAHandshakeHidesTheSecretAndCannotBeReplayed(t *testing.T) {
	a, b := pair(t)
	start(t, b)
	tapped := &tap{Conn: dialRaw(t, b.address())}
	if _, err := New(a.config, a).shake(t.Context(), tapped, func(h *handshake) error { return h.dial("b", "", forStream) }); err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(tapped.written.Bytes(), []byte(testSecret)) {
		t.Error("the secret travelled")
	}
	replay := dialRaw(t, b.address())
	_, _ = replay.Write(tapped.written.Bytes())
	answer, _ := io.ReadAll(replay)
	if want := make([]byte, 34); !bytes.Equal(answer[greetingSize:], want) {
		t.Errorf("a replay was answered with %q", answer[greetingSize:])
	}
}

func TestAProofHoldsOnlyInItsOwnTLSSession(t *testing.T) {
	a, b := pair(t)
	b.tls = selfSigned(t)
	start(t, b)
	near, far := net.Pipe()
	onward, relayed, keys := dialRaw(t, b.address()), make(chan struct{}), selfSigned(t)
	// A proxy that ends TLS, and passes everything else on unchanged.
	go func() {
		defer close(relayed)
		defer far.Close()
		_, _ = io.CopyN(onward, far, int64(greetingSize))
		_, _ = io.CopyN(far, onward, int64(greetingSize))
		inner, outer := tls.Server(far, keys.server()), tls.Client(onward, keys.client(""))
		go func() { _, _ = io.Copy(outer, inner) }()
		_, _ = io.Copy(inner, outer)
	}()
	dialer := New(a.config, a)
	dialer.tls = selfSigned(t)
	_, err := dialer.shake(t.Context(), near, func(h *handshake) error { return h.dial("b", "", forMessages) })
	if <-relayed; !errors.Is(err, errSecret) {
		t.Errorf("through a proxy: %v", err)
	}
}

func TestAClientAtThePeerPortIsTurnedAway(t *testing.T) {
	_, b := pair(t)
	start(t, b)
	conn := dialRaw(t, b.address())
	_, _ = io.WriteString(conn, "GET / HTTP/1.1\r\n\r\n")
	awaitHangUp(t, conn)
	eventually(t, "the cause", func() bool { return b.logged(string(errNotPeer)) == 1 })
}
