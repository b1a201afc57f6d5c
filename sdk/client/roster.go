package client

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// rosterLife is how long a roster is trusted once requests are failing.
const rosterLife = time.Second

// roster is a cluster's nodes, as one of them listed them. It never changes.
type roster struct {
	nodes   []node
	fetched time.Time
}

// node is reached in the way of the connection that told of it.
type node struct {
	wire.Node
	seed seed
	// unusable says why there is no seed.
	unusable error
}

// clustered says whether the client knows of several nodes.
func (c *Client) clustered() bool {
	known := c.roster.Load()
	return known != nil && len(known.nodes) > 1
}

func (r *roster) find(match func(node) bool) *node {
	if r != nil {
		if i := slices.IndexFunc(r.nodes, match); i >= 0 {
			return &r.nodes[i]
		}
	}
	return nil
}

// learnRoster asks the node at the other end of conn.
func (c *Client) learnRoster(ctx context.Context, conn *conn) (*roster, error) {
	payload, err := conn.roundTrip(ctx, &request{command: wire.CommandClusterMetadata})
	if err != nil {
		return nil, err
	}
	var cluster wire.Cluster
	if err := decode(payload, &cluster); err != nil {
		return nil, err
	}
	learnt := &roster{fetched: time.Now()}
	for _, listed := range cluster.Nodes {
		n := node{Node: listed}
		n.seed, n.unusable = c.config.seedLike(conn.seed, listed)
		learnt.nodes = append(learnt.nodes, n)
	}
	// A node that is catching up may list too few, which must not make us forget the rest.
	if len(learnt.nodes) > 1 || !c.clustered() {
		c.roster.Store(learnt)
	}
	if len(learnt.nodes) > 1 && !c.watching.Swap(true) {
		c.spawn(c.watchNodes)
	}
	return learnt, nil
}

// findNode reads the roster again if it lacks the node, or is in doubt.
func (c *Client) findNode(ctx context.Context, match func(node) bool) (*node, error) {
	known := c.roster.Load()
	if found := known.find(match); found != nil && (!c.rosterDoubted.Load() || time.Since(known.fetched) < rosterLife) {
		return found, nil
	}
	c.rosterDoubted.Store(false)
	conn, err := c.connection(ctx)
	if err == nil {
		known, err = c.learnRoster(ctx, conn)
	}
	if found := known.find(match); found != nil || err != nil {
		return found, err
	}
	return nil, fmt.Errorf("the cluster names no leader: %w", wire.StatusNotAccepted)
}

// seedLike returns the address of a node with the scheme and path of model.
func (c *config) seedLike(model seed, n wire.Node) (seed, error) {
	address := &url.URL{Scheme: "tcp"}
	if model.url != nil {
		*address = *model.url
	}
	port := map[string]uint16{"tcp": n.TCP, "tls": n.TCP, "quic": n.QUIC, "ws": n.WebSocket, "wss": n.WebSocket}[address.Scheme]
	if port == 0 {
		return seed{}, fmt.Errorf("node %q lists no port for %s", n.Name, address.Scheme)
	}
	address.Host = net.JoinHostPort(n.Host, strconv.Itoa(int(port)))
	if model.url == nil {
		return c.parseSeed(address.Host)
	}
	return c.parseSeed(address.String())
}

// candidates are where the main connection may go: the seeds, then the other nodes.
func (c *Client) candidates() []seed {
	seeds := slices.Clip(c.config.seeds)
	if !c.clustered() {
		return seeds
	}
	for _, n := range c.roster.Load().nodes {
		if n.unusable == nil && !slices.ContainsFunc(seeds, func(s seed) bool { return s.address == n.seed.address }) {
			seeds = append(seeds, n.seed)
		}
	}
	return seeds
}
