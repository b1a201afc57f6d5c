package clustertest

import (
	"bytes"
	"context"
	"maps"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/galgo-mq/galgo/internal/replication"
)

// network is what lies between the nodes.
type network struct {
	t       testing.TB
	life    context.Context
	running sync.WaitGroup
	trap    atomic.Pointer[Trap]

	mu sync.Mutex
	// cut has a channel for each node that is cut off, closed when that is over.
	cut     map[string]chan struct{}
	proxies map[way]uint16
}

type way struct{ from, to string }

// newNetwork ends after all that the test sets up later.
func newNetwork(t testing.TB) *network {
	life, end := context.WithCancel(context.Background())
	n := &network{t: t, life: life, cut: map[string]chan struct{}{}, proxies: map[way]uint16{}}
	t.Cleanup(func() {
		end()
		n.running.Wait()
	})
	return n
}

// Cut holds back all between a node and its peers, and breaks no connection. To
// them it hangs; its clients still reach it.
func (c *Cluster) Cut(name string) (heal func()) {
	if !c.Cuttable {
		c.t.Fatal("Cut needs a Cuttable cluster")
	}
	n, healed := c.network, make(chan struct{})
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cut[name] = healed
	return sync.OnceFunc(func() { close(healed) })
}

func (n *network) awaitPassage(w way) {
	for _, end := range []string{w.from, w.to} {
		n.mu.Lock()
		healed := n.cut[end]
		n.mu.Unlock()
		if healed != nil {
			select {
			case <-healed:
			case <-n.life.Done():
			}
		}
	}
}

// detoured shows a node its peers at the ports of proxies.
type detoured struct {
	replication.Broker
	self    string
	network *network
}

func (d detoured) Address(name string) (replication.Node, bool) {
	node, known := d.Broker.Address(name)
	if known && name != d.self {
		node.Ports = maps.Clone(node.Ports)
		node.Ports["peer"] = d.network.proxy(way{d.self, name}, net.JoinHostPort(node.Host, strconv.Itoa(int(node.Ports["peer"]))))
	}
	return node, known
}

func (n *network) proxy(w way, target string) uint16 {
	n.mu.Lock()
	defer n.mu.Unlock()
	if port, exists := n.proxies[w]; exists {
		return port
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		n.t.Errorf("listening as a proxy: %v", err)
		return 0
	}
	context.AfterFunc(n.life, func() { listener.Close() })
	n.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			n.running.Go(func() { n.carry(w, conn, target) })
		}
	})
	n.proxies[w] = listener.Addr().(*net.TCPAddr).AddrPort().Port()
	return n.proxies[w]
}

func (n *network) carry(w way, near net.Conn, target string) {
	n.awaitPassage(w)
	far, err := new(net.Dialer).DialContext(n.life, "tcp", target)
	if err != nil {
		near.Close()
		return
	}
	n.running.Go(func() { n.pump(w, near, far) })
	n.pump(w, far, near)
}

func (n *network) pump(w way, from, to net.Conn) {
	defer to.Close()
	defer context.AfterFunc(n.life, func() { from.Close() })()
	buffer := make([]byte, 32<<10)
	for {
		size, readErr := from.Read(buffer)
		n.awaitPassage(w)
		if _, err := to.Write(buffer[:size]); err != nil || readErr != nil {
			return
		}
	}
}

// Trap holds one call that a node forwards to another, or its reply.
type Trap struct {
	marker           []byte
	forReply         bool
	sprung, released chan struct{}
}

// TrapCall holds the next call that has marker in it, before it leaves.
func (c *Cluster) TrapCall(marker string) *Trap { return c.setTrap(marker, false) }

// TrapReply lets that call through, and holds what next comes back.
func (c *Cluster) TrapReply(marker string) *Trap { return c.setTrap(marker, true) }

func (c *Cluster) setTrap(marker string, forReply bool) *Trap {
	trap := &Trap{[]byte(marker), forReply, make(chan struct{}), make(chan struct{})}
	c.network.trap.Store(trap)
	return trap
}

// Sprung says whether it has caught something.
func (t *Trap) Sprung() bool {
	select {
	case <-t.sprung:
		return true
	default:
		return false
	}
}

// Release lets that go on.
func (t *Trap) Release() { close(t.released) }

// tapped is a stream of calls.
type tapped struct {
	net.Conn
	network  *network
	awaiting atomic.Pointer[Trap]
	closing  sync.Once
	closed   chan struct{}
}

func (c *tapped) Write(b []byte) (int, error) {
	if trap := c.network.trap.Load(); trap != nil && bytes.Contains(b, trap.marker) && c.network.trap.CompareAndSwap(trap, nil) {
		if trap.forReply {
			c.awaiting.Store(trap)
		} else if !c.hold(trap) {
			return 0, net.ErrClosed
		}
	}
	return c.Conn.Write(b)
}

func (c *tapped) Read(b []byte) (int, error) {
	size, err := c.Conn.Read(b)
	if trap := c.awaiting.Swap(nil); trap != nil && !c.hold(trap) {
		return 0, net.ErrClosed
	}
	return size, err
}

func (c *tapped) hold(trap *Trap) (released bool) {
	close(trap.sprung)
	select {
	case <-trap.released:
		return true
	case <-c.closed:
		return false
	}
}

func (c *tapped) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return c.Conn.Close()
}
