package dispatch

import (
	"net/netip"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func clusterMetadata(r *Request) error {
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
	return r.respond(&wire.Route{
		Incarnation: r.topic.Key(body.Partition).Incarnation, MetadataOp: position,
		Partitions: uint32(len(r.topic.Partitions)), Primary: thisReplica,
	})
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
	return r.refer()
}

func offsetRoute(r *Request, body *wire.OffsetRef) error {
	if _, err := r.prepareOffsetWrite(body); err != nil {
		return err
	}
	return r.refer()
}

func (r *Request) refer() error {
	ticket := wire.Ticket{Client: r.member().Client, Session: r.member().Number, Watermark: r.caller.Catalog.Position()}
	return r.respond(&wire.Referral{Ticket: ticket, Node: r.thisNode()})
}
