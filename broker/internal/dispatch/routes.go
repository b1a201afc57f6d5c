package dispatch

import (
	"net/netip"
	"slices"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func clusterMetadata(r *Request) error {
	if node := r.caller.Cluster; node != nil {
		return r.respond(new(node.Metadata(r.client.origin.Instance)))
	}
	return r.respond(&wire.Cluster{Name: "single-node", Nodes: []wire.Node{r.thisNode()}})
}

// thisNode gives the address that the client reached, never a wildcard.
func (r *Request) thisNode() wire.Node {
	port := r.client.Node.Port
	node := wire.Node{Replica: thisReplica, Name: "galgo", Host: "localhost", TCP: port("tcp"), QUIC: port("quic"), HTTP: port("http"), WebSocket: port("ws")}
	if r.client.origin.Local == nil {
		return node
	}
	local, err := netip.ParseAddrPort(r.client.origin.Local.String())
	if err == nil && !local.Addr().IsUnspecified() {
		node.Host = local.Addr().Unmap().String()
	}
	// Of several listeners of one kind, the client's own is the one it can reach.
	if own := map[string]*uint16{"tcp": &node.TCP, "quic": &node.QUIC, "ws": &node.WebSocket}[r.client.origin.Transport]; own != nil && err == nil {
		*own = local.Port()
	}
	return node
}

func route(r *Request, body *wire.PartitionRef) error {
	// The position must not promise more than the view has.
	position := r.caller.Catalog.Position()
	if err := r.readmit(); err != nil {
		return err
	}
	if !r.topic.Has(body.Partition) {
		return wire.StatusPartitionNotFound
	}
	key := r.topic.Key(body.Partition)
	found := wire.Route{Incarnation: key.Incarnation, MetadataOp: position, Partitions: uint32(len(r.topic.Partitions)), Primary: thisReplica}
	if r.caller.Cluster != nil {
		leader, term, err := r.leaderOf(key)
		if err != nil {
			return err
		}
		found.Primary, found.View = leader.Replica, uint32(term)
	}
	return r.respond(&found)
}

// leaderOf waits through a short election.
func (r *Request) leaderOf(key core.Key) (leader *catalog.Node, term uint64, err error) {
	led, err := r.caller.Cluster.AwaitLeader(r.life, key, r.yield)
	if leader = r.caller.Catalog.View().Roster.Node(led.Leader); err != nil || leader == nil {
		return nil, 0, wire.StatusNotAccepted
	}
	return leader, led.Term, nil
}

func pollRoute(r *Request, body *wire.Poll) error {
	if _, err := r.partition(body.Partition, 0); err != nil {
		return err
	}
	_, group, err := r.consumer(&body.Consumer)
	if group != nil {
		member := r.asMember(group, body.Partition, 0)
		_, err = member.MayRead()
	}
	if err != nil {
		return err
	}
	return r.refer(body.Partition)
}

func offsetRoute(r *Request, body *wire.OffsetRef) error {
	if _, err := r.prepareOffsetWrite(body); err != nil {
		return err
	}
	return r.refer(body.Partition)
}

// refer names the partition's leader, to save a hop, or else this node, which forwards.
func (r *Request) refer(partition uint32) error {
	ticket := wire.Ticket{Client: r.member().Client, Session: r.member().Number, Watermark: r.caller.Catalog.Position()}
	referral := wire.Referral{Ticket: ticket, Node: r.thisNode()}
	if node := r.caller.Cluster; node != nil {
		leader := node.Locate(r.topic.Key(partition), r.yield).Leader
		nodes := node.Metadata(r.client.origin.Instance).Nodes
		for _, name := range []string{node.Name, leader} {
			if i := slices.IndexFunc(nodes, func(n wire.Node) bool { return n.Name == name && n.Health == wire.NodeHealthy }); i >= 0 {
				referral.Node = nodes[i]
			}
		}
	}
	return r.respond(&referral)
}
