package replication

import (
	"context"
	"net"
)

// Cluster is a module of kind cluster, beside its Start and Stop. The broker
// calls Join, opens the kernel with the Replicator, and calls Start. To stop, it
// calls HandOver, stops its transports, closes the kernel, and calls Stop.
type Cluster interface {
	// Roster returns the nodes of the configuration, in order of name.
	Roster() []Node
	// Levels returns the feature levels that this build can run at.
	Levels() Levels
	// Join says which node this is. It does no I/O.
	Join(self string, broker Broker) Replicator

	// Status describes a log, if this node has an open replica of it.
	Status(id LogID) (status LogStatus, open bool)
	// Peers describes the other nodes of [Topology.Nodes].
	Peers() []Peer
	// Replaced says that some log's Placement has changed.
	Replaced()
	// Serving says that clients can reach this node, so that it may be handed leaders.
	Serving()
	// HandOver gives up the leadership of every log, and takes on no more. It
	// returns when none is left that another node could take, or ctx is done.
	HandOver(ctx context.Context)

	// Dial returns a stream to another node's [Broker.ServePeer]. Both ends are
	// authenticated.
	Dial(ctx context.Context, node string) (net.Conn, error)
}

// Broker is what a Cluster may ask of its node.
type Broker interface {
	Topology
	// Address returns how to reach a node: by the roster, or else by the catalog.
	Address(name string) (node Node, known bool)
	// ClusterID is empty, and Level 0, until the local catalog has them.
	ClusterID() string
	Level() uint32
	Version() string
	// ServePeer serves a stream that another node dialled, and closes it.
	ServePeer(from string, conn net.Conn)
}

// Topology is what the local catalog says of nodes and logs. Its methods are
// also called inside shards, so they must be quick and never block.
type Topology interface {
	// Nodes names the catalog's members and the roster's, this one included.
	Nodes() []string
	// Placement is false for a log that the catalog has moved on from.
	Placement(id LogID) (placement Placement, live bool)
	// Changed is told that a log's LogStatus has.
	Changed(id LogID)
}

// Node is one entry of a roster.
type Node struct {
	Name string
	// Host is where peers reach it, Bind where it listens, and Advertise where
	// clients reach it. None is empty.
	Host, Bind, Advertise string
	// Ports has "peer", and each transport instance as in "tcp" or "tcp.public".
	Ports map[string]uint16
}

// Levels is a range of feature levels, with both ends.
type Levels struct{ Min, Max uint32 }

// Placement says which nodes are to hold a log. Nobody changes its slices.
type Placement struct {
	// Replicas are where it should be, with the preferred leader first.
	Replicas []string
	// Leaving also hold it, until its leader's LogStatus is Settled.
	Leaving []string
	// Founders is what Replicas was at first, and nil while it has never changed.
	Founders []string
	// Created is the index of the catalog's command that made this incarnation.
	Created uint64
}

// LogStatus is one replica's view of its log. Nobody changes its slices.
type LogStatus struct {
	// Leader is empty during an election. Each has a higher Term than the last.
	Leader string
	Term   uint64
	Voters []string
	// CaughtUp says that this replica has held all that was committed, at some
	// time since it was opened, and that it votes.
	CaughtUp bool
	// Problem says what the replica is waiting for, if that may need an operator.
	Problem string

	// The rest is known only to the leader.

	// InSync names the voters that are up and keeping pace, the leader included.
	InSync []string
	// Settled says that the Voters are the Placement's Replicas, with no change under way.
	Settled bool
	// Behind is how many committed records the slowest replica lacks.
	Behind uint64
	// Lacked is the first committed record that a replica lacks whose node is up, or 0.
	Lacked uint64
}

// Peer is another node, as this one sees it.
type Peer struct {
	Name string
	// Up says that it was heard within a second, Starting that it serves no
	// clients yet, and Leaving that it is stopping.
	Up, Starting, Leaving bool
	// Version and Levels are from its latest handshake, and zero before any.
	Version string
	Levels  Levels
	// Problem says why it cannot be reached or was refused.
	Problem string
}
