package mesh

import (
	"bytes"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/internal/replication"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	testSecret     = "the secret that never travels"
	testMaxMessage = 8 << 20
	longEnough     = 30 * time.Second
)

// event is a message, or with disconnected the end of a connection.
type event struct {
	from         string
	message      []byte
	disconnected bool
}

// testNode is a Mesh with the Node that it serves. Its streams echo.
type testNode struct {
	*Mesh
	config   Config
	tls      *TLS
	level    uint32
	listener net.Listener
	events   chan event

	mu        sync.Mutex
	addresses map[string]string
	cluster   string
	log       bytes.Buffer
}

func listenOnLoopback(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

func newNode(t testing.TB, name string) *testNode {
	n := &testNode{listener: listenOnLoopback(t), events: make(chan event, 4096)}
	n.addresses = map[string]string{name: n.address()}
	n.config = Config{
		Self: name, Version: "v-" + name, Levels: replication.Levels{Min: 1, Max: 1}, Secret: []byte(testSecret),
		MaxMessage: testMaxMessage, Logger: hclog.New(&hclog.LoggerOptions{Output: &n.log, Mutex: &n.mu}),
		CountSocket: func() (func(), error) { return func() {}, nil },
	}
	return n
}

// pair returns two nodes that know each other, and are not started.
func pair(t testing.TB) (a, b *testNode) {
	a, b = newNode(t, "a"), newNode(t, "b")
	a.learn("b", b.address())
	b.learn("a", a.address())
	return a, b
}

func start(t testing.TB, nodes ...*testNode) {
	for _, n := range nodes {
		n.Mesh = New(n.config, n)
		n.Start(n.listener, n.tls)
		t.Cleanup(n.Close)
	}
}

func (n *testNode) address() string { return n.listener.Addr().String() }

func (n *testNode) learn(name, address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.addresses[name] = address
}

func (n *testNode) logged(text string) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Count(n.log.String(), text)
}

func (n *testNode) Nodes() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Sorted(maps.Keys(n.addresses))
}

func (n *testNode) Address(name string) (string, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	address, known := n.addresses[name]
	return address, known
}

func (n *testNode) ClusterID() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.cluster
}

func (n *testNode) Admit(id string) bool {
	own := n.ClusterID()
	return id == "" || own == "" || id == own
}

func (n *testNode) Level() uint32 { return n.level }
func (n *testNode) Receive(from string, message []byte) {
	n.events <- event{from: from, message: message}
}
func (n *testNode) Disconnected(from string) { n.events <- event{from: from, disconnected: true} }

func (n *testNode) Serve(from string, conn net.Conn) {
	defer conn.Close()
	_, _ = io.WriteString(conn, from)
	_, _ = io.Copy(conn, conn)
}

func (n *testNode) next(t testing.TB) event {
	t.Helper()
	select {
	case e := <-n.events:
		return e
	case <-time.After(longEnough):
		t.Fatal("nothing arrived")
		return event{}
	}
}

func (n *testNode) awaitConnected(t testing.TB, peer string) {
	t.Helper()
	eventually(t, "a connection to "+peer, func() bool { return n.Peer(peer).Connected })
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	tick := time.NewTicker(2 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(longEnough); !done(); <-tick.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// dialAs makes a connection for messages by hand, so that a test decides what it carries.
func dialAs(t testing.TB, n *testNode, to *testNode) net.Conn {
	t.Helper()
	if n.Mesh == nil {
		n.Mesh = New(n.config, n)
	}
	socket := dialRaw(t, to.address())
	h, err := n.shake(t.Context(), socket, func(h *handshake) error { return h.dial(to.config.Self, "", forMessages) })
	if err != nil {
		t.Fatal(err)
	}
	return h.conn
}

func dialRaw(t testing.TB, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func writeMessage(t testing.TB, conn net.Conn, text string) {
	t.Helper()
	var b batch
	b.add(uint32(len(text)), []byte(text))
	if _, err := b.flush(conn); err != nil {
		t.Fatal(err)
	}
}

// awaitHangUp reads until the other end closes.
func awaitHangUp(t testing.TB, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(longEnough))
	if _, err := io.Copy(io.Discard, conn); plainly(err) == errSilent { //nolint:errorlint // plainly returns it bare
		t.Fatal("the connection stayed open")
	}
}
