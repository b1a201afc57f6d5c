// Package mesh connects the nodes of a cluster. Each node dials every other,
// and sends its messages one way over that connection. Further connections to
// the same port are streams, which the mesh authenticates and hands over.
//
// Each peer has a link, with its own lock and a goroutine that dials and writes.
// Each accepted connection has a goroutine that reads it. The Mesh's lock guards
// changes to the set of links, and is taken before a link's.
package mesh

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/internal/replication"
)

const (
	// maxLinks is well above the size of a roster, as nodes may be known before they are members.
	maxLinks = 256
	// maxNoted bounds the problems that are remembered as logged.
	maxNoted = 1024

	defaultPatience = 5 * time.Second
	// beatsPerPatience is how many signs of life a connection carries in that time.
	beatsPerPatience = 20
)

// Node is what a Mesh asks of the node that it belongs to.
type Node interface {
	// Nodes names those to stay connected with.
	Nodes() []string
	// Address returns the HOST:PORT of a node.
	Address(name string) (address string, known bool)
	// Level is the cluster's feature level, or 0 if that is not known.
	Level() uint32
	// ClusterID is empty if it is not known. It is called for every write.
	ClusterID() string
	// Admit says whether a node of that cluster may talk to this one.
	Admit(clusterID string) bool

	// Receive owns the message. Calls for one peer never overlap, and none from
	// an older connection follows Disconnected.
	Receive(from string, message []byte)
	Disconnected(from string)
	// Serve serves a stream that a peer dialled, and closes it.
	Serve(from string, conn net.Conn)
}

// Config describes this end of every connection.
type Config struct {
	Self, Version string
	Levels        replication.Levels
	Secret        []byte
	MaxMessage    int
	Logger        hclog.Logger
	// CountSocket is the host's.
	CountSocket func() (release func(), err error)
	// Patience is how long a handshake may take, and a connection be silent. Zero is the default.
	Patience time.Duration
}

// Mesh is one node's connections.
type Mesh struct {
	Config
	node Node
	// process tells a peer that has restarted from one that has reconnected.
	process string
	tls     *TLS
	// Sent and Received count bytes, and Dropped the messages that met a full queue.
	Sent, Received, Dropped, Refused atomic.Uint64

	// links is replaced and never changed, so that Send takes no lock for it.
	links   atomic.Pointer[map[string]*link]
	pending pendingSet
	open    context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	started bool
	noted   map[notice]bool
}

type notice struct{ peer, problem string }

// New returns a Mesh that drops every message until it is started.
func New(config Config, node Node) *Mesh {
	if config.Patience == 0 {
		config.Patience = defaultPatience
	}
	m := &Mesh{Config: config, node: node, process: rand.Text(), noted: map[notice]bool{}}
	m.links.Store(&map[string]*link{})
	m.open, m.close = context.WithCancel(context.Background())
	return m
}

// Start takes over the listener, and begins to dial. secured is nil for plain text.
func (m *Mesh) Start(listener net.Listener, secured *TLS) {
	m.mu.Lock()
	m.tls, m.started = secured, true
	m.mu.Unlock()
	m.followNodes()
	m.running.Go(func() { m.accept(listener) })
	m.running.Go(func() {
		defer listener.Close()
		ticker := time.NewTicker(m.beat())
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				m.followNodes()
			case <-m.open.Done():
				return
			}
		}
	})
}

// Close writes what is queued if it can do so at once, and ends every connection.
func (m *Mesh) Close() {
	m.mu.Lock()
	m.close()
	m.mu.Unlock()
	m.running.Wait()
}

// Send queues the concatenation of parts, which must not change afterwards. It
// never blocks, and says false if the peer is not connected or its queue is full.
func (m *Mesh) Send(to string, parts ...[]byte) bool {
	l := m.link(to)
	if l == nil {
		return false
	}
	queued, full := l.queue.add(parts, m.MaxMessage)
	if full {
		m.Dropped.Add(1)
	}
	return queued
}

// Dial returns a stream to a peer's [Node.Serve]. It is closed if the peer falls silent.
func (m *Mesh) Dial(ctx context.Context, name string) (net.Conn, error) {
	l, err := m.ensureLink(name, false)
	if err == nil {
		var conn net.Conn
		if conn, err = l.dialStream(ctx); err == nil {
			return conn, nil
		}
	}
	return nil, fmt.Errorf("node %q: %w", name, err)
}

// Peer is what the connections tell of another node.
type Peer struct {
	// Connected says that messages can be sent to it.
	Connected bool
	// Version and Levels are from the latest handshake that proved the secret.
	Version string
	Levels  replication.Levels
	Problem string
	// Refused says that the Problem is a refusal, which waiting does not mend.
	Refused bool
}

// Peer describes a node.
func (m *Mesh) Peer(name string) Peer {
	if l := m.link(name); l != nil {
		return l.describe()
	}
	return Peer{}
}

func (m *Mesh) beat() time.Duration { return m.Patience / beatsPerPatience }

func (m *Mesh) link(name string) *link { return (*m.links.Load())[name] }

// ensureLink needs the node to be known, unless it has proved the secret. A
// node with a stale catalog must be able to answer one that it has yet to hear of.
func (m *Mesh) ensureLink(name string, proved bool) (*link, error) {
	if l := m.link(name); l != nil {
		return l, nil
	}
	if _, known := m.node.Address(name); name == m.Self || (!known && !proved) {
		return nil, errUnknownNode
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	links := *m.links.Load()
	switch {
	case links[name] != nil:
		return links[name], nil
	case !m.started || m.open.Err() != nil:
		return nil, net.ErrClosed
	case len(links) == maxLinks:
		return nil, fmt.Errorf("this node has %d peers already", maxLinks)
	}
	l := newLink(m, name)
	links = maps.Clone(links)
	links[name] = l
	m.links.Store(&links)
	m.running.Go(l.keepDialled)
	return l, nil
}

// followNodes links the nodes that have appeared, and drops those that are gone.
func (m *Mesh) followNodes() {
	nodes := m.node.Nodes()
	for _, name := range nodes {
		_, _ = m.ensureLink(name, false) // The next pass tries again.
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, l := range *m.links.Load() {
		if !slices.Contains(nodes, name) && l.retire() {
			links := maps.Clone(*m.links.Load())
			delete(links, name)
			m.links.Store(&links)
		}
	}
}

// firstTime says whether a problem is news, so that a retry does not log it again.
func (m *Mesh) firstTime(peer, problem string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.noted[notice{peer, problem}] {
		return false
	}
	if len(m.noted) == maxNoted {
		clear(m.noted)
	}
	m.noted[notice{peer, problem}] = true
	return true
}

// forgetProblems makes them news again, once the peer has been reached.
func (m *Mesh) forgetProblems(peer string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.noted, func(n notice, _ bool) bool { return n.peer == peer })
}
