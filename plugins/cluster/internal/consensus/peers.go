package consensus

import (
	"maps"
	"slices"

	"github.com/galgo-mq/galgo/internal/replication"
)

// Nodes ping each other, so that idle groups need no heartbeats of their own:
// they are woken when a node comes or goes.

// peer is what is known of another node.
type peer struct {
	up, starting, leaving bool
	life                  uint64
	// silent counts the ticks since it was heard, and steady those since it came up.
	silent, steady int
}

func (p peer) isSteady() bool { return p.steady >= steadyTicks && !p.starting }

// peer returns what is known of a node. This one is always up.
func (n *Node) peer(name string) peer {
	if name == n.config.Self {
		return peer{up: true, leaving: n.leaving.Load()}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if known := n.peers[name]; known != nil {
		return *known
	}
	return peer{}
}

// Peer says whether a node was heard within a second, and whether it is stopping.
func (n *Node) Peer(name string) (up, leaving bool) {
	known := n.peer(name)
	return known.up, known.leaving
}

// Starting says whether a node that is up has yet to serve clients.
func (n *Node) Starting(name string) bool { return n.peer(name).starting }

// SetStarting tells the others whether this node has yet to serve clients. Until
// it does, they hand it no leaders, though it may still be elected.
func (n *Node) SetStarting(starting bool) { n.starting.Store(starting) }

func (n *Node) ping() {
	for _, name := range n.config.Topology.Nodes() {
		if name != n.config.Self {
			n.send(name, replication.LogID{}, &ping{n.life, n.starting.Load(), n.leaving.Load()})
		}
	}
}

// tendPeers counts ticks and not time, so that a pause of our own blames nobody.
func (n *Node) tendPeers() {
	n.ping()
	var gone []string
	n.mu.Lock()
	for _, name := range slices.Sorted(maps.Keys(n.peers)) {
		known := n.peers[name]
		known.steady++
		if known.silent++; known.silent > electionTicks {
			gone = append(gone, name)
		}
	}
	n.mu.Unlock()
	for _, name := range gone {
		n.Disconnected(name)
	}
}

// Disconnected says that the stream from a node broke, which tells sooner than its silence.
func (n *Node) Disconnected(name string) {
	n.mu.Lock()
	_, wasUp := n.peers[name]
	delete(n.peers, name)
	n.mu.Unlock()
	if wasUp {
		n.announce(name, true)
	}
}

// heard notes a message. beat is nil for any but a ping.
func (n *Node) heard(name string, beat *ping) {
	n.mu.Lock()
	known, wasUp := n.peers[name]
	if !wasUp {
		known = &peer{up: true}
		n.peers[name] = known
	}
	restarted := beat != nil && known.life != 0 && known.life != beat.life
	if known.silent = 0; beat != nil {
		known.life, known.starting, known.leaving = beat.life, beat.starting, beat.leaving
	}
	if restarted {
		known.steady = 0
	}
	n.mu.Unlock()
	if !wasUp || restarted {
		n.announce(name, restarted)
	}
}

// announce tells the groups that a node has come or gone. lost says that it
// leads nothing that it led. With thousands of groups that takes long enough to
// pass for silence, so neither a connection nor the pings wait for it.
func (n *Node) announce(name string, lost bool) {
	n.config.Clock.AfterFunc(0, func() {
		for _, g := range n.allGroups() {
			g.run(func() { g.peerChanged(name, lost) })
		}
	})
}
