package cluster

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The bounds of a node's address.
const (
	maxHostSize = 255
	maxPorts    = 64
)

var (
	nodeName     = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)
	listenerName = regexp.MustCompile(`^[\w.-]{1,127}$`)
)

// Change begins to add, remove or replace a node, or says why it will not. To
// ask again for a change that is under way does nothing.
func (n *Node) Change(ctx context.Context, asked *wire.ClusterChange) (refusal, err error) {
	if err := n.CatchUp(ctx); err != nil {
		return nil, err
	}
	change := catalog.ChangeNodes{Remove: asked.Remove, Down: n.Down()}
	if asked.Add != nil {
		if change.Add, refusal = n.complete(*asked.Add); refusal != nil {
			return refusal, nil
		}
	}
	if refusal = change.Check(n.Catalog.View()); refusal != nil {
		return refusal, nil
	}
	outcome, err := n.Commit(&catalog.Command{ChangeNodes: &change})
	if err != nil {
		return nil, err
	}
	return nil, outcome.Err()
}

// complete takes a node that has only a name from this node's configuration.
func (n *Node) complete(given wire.NodeAddress) (*catalog.Node, error) {
	if known, is := n.Address(given.Name); is && given.Host == "" && given.Advertise == "" && len(given.Ports) == 0 {
		given.Host, given.Advertise, given.Ports = known.Host, known.Advertise, known.Ports
	}
	given.Advertise = cmp.Or(given.Advertise, given.Host)
	switch {
	case !nodeName.MatchString(given.Name):
		return nil, fmt.Errorf("%.80q is no name for a node: use up to 63 lower-case letters, digits, - or _", given.Name)
	case given.Host == "" || given.Ports["peer"] == 0:
		return nil, fmt.Errorf("give the host and the ports of %s, with a peer port; only a node that is in the configuration of %s needs none", given.Name, n.Name)
	case max(len(given.Host), len(given.Advertise)) > maxHostSize || strings.ContainsAny(given.Host+given.Advertise, " /[]") || strings.Count(given.Host, ":") == 1:
		return nil, fmt.Errorf("the host of %s must be a name or an IP address, without a port", given.Name)
	case len(given.Ports) > maxPorts:
		return nil, fmt.Errorf("a node has at most %d ports", maxPorts)
	}
	for listener, port := range given.Ports {
		if port == 0 || !listenerName.MatchString(listener) {
			return nil, fmt.Errorf("%.80q = %d is not a listener with its port", listener, port)
		}
	}
	return &catalog.Node{Name: given.Name, Host: given.Host, Advertise: given.Advertise, Ports: given.Ports}, nil
}
