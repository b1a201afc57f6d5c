package mesh

import (
	"fmt"

	"github.com/galgo-mq/galgo/internal/replication"
)

// What a connection is for.
const (
	forMessages = "messages"
	forStream   = "stream"
)

// hello is how each end presents itself. A later version may add fields.
type hello struct {
	From    string `json:"from"`
	To      string `json:"to"`
	Purpose string `json:"purpose"`
	// Address is where From is dialled.
	Address  string `json:"address"`
	Process  string `json:"process"`
	Cluster  string `json:"cluster"`
	Version  string `json:"version"`
	MinLevel uint32 `json:"min_level"`
	MaxLevel uint32 `json:"max_level"`
	Level    uint32 `json:"level"`
	// Refusal is the listener's reason to hang up.
	Refusal refusal `json:"refusal,omitempty"`
}

// refusal is a failure that needs an operator. It reads the same at both ends.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) refusal { return refusal(fmt.Sprintf(format, args...)) }

const (
	errSecret  refusal = "the two nodes do not have the same cluster secret"
	errNotPeer refusal = "the other end is not the peer port of a Galgo node"
	errHalfTLS refusal = "only one of the two nodes has a `tls` block in its `cluster` block"
)

func (m *Mesh) hello(to, purpose string) hello {
	address, _ := m.node.Address(m.Self)
	return hello{
		From: m.Self, To: to, Purpose: purpose, Address: address, Process: m.process, Cluster: m.node.ClusterID(),
		Version: m.Version, MinLevel: m.Levels.Min, MaxLevel: m.Levels.Max, Level: m.node.Level(),
	}
}

func (h hello) levels() replication.Levels {
	return replication.Levels{Min: h.MinLevel, Max: h.MaxLevel}
}

func (h hello) build() string {
	return fmt.Sprintf("node %q (version %s) runs at feature levels %d to %d", h.From, h.Version, h.MinLevel, h.MaxLevel)
}

// judge returns why two nodes must not talk, if they must not.
func judge(dialer, listener hello) refusal {
	switch {
	case dialer.To != listener.From:
		return refuse("node %q dialled node %q and reached node %q; check the roster's addresses, and --node", dialer.From, dialer.To, listener.From)
	case dialer.From == listener.From:
		return refuse("two processes run as node %q; check --node", dialer.From)
	case dialer.Cluster != "" && listener.Cluster != "" && dialer.Cluster != listener.Cluster:
		return refuse("node %q belongs to cluster %s and node %q to cluster %s; one of them has another cluster's data directory or addresses",
			dialer.From, dialer.Cluster, listener.From, listener.Cluster)
	case max(dialer.MinLevel, listener.MinLevel) > min(dialer.MaxLevel, listener.MaxLevel):
		return refuse("no feature level in common: %s, and %s; upgrade one release at a time", dialer.build(), listener.build())
	case dialer.Purpose != forMessages && dialer.Purpose != forStream:
		return refuse("node %q does not know connections for %.40q", listener.From, dialer.Purpose)
	}
	level := max(dialer.Level, listener.Level)
	for _, end := range []hello{dialer, listener} {
		if level != 0 && (level < end.MinLevel || level > end.MaxLevel) {
			return refuse("the cluster is at feature level %d, but %s; run a version that has that level", level, end.build())
		}
	}
	return ""
}

// admit catches a node that has learnt its cluster since it wrote its hello.
func (m *Mesh) admit(other hello) refusal {
	if m.node.Admit(other.Cluster) {
		return ""
	}
	return refuse("node %q belongs to cluster %s and node %q to cluster %s", other.From, other.Cluster, m.Self, m.node.ClusterID())
}
