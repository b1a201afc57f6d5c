package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxProblems bounds the partitions that a status names.
const maxProblems = 20

// standing is what a node says of itself, and of the node that asks.
type standing struct {
	Position uint64
	Problems []string
	// Removed is said only by the catalog's leader, as another may be out of date.
	Removed bool
}

func (n *Node) standingHere(asker string) standing {
	_, leads := n.Leads(core.Key{})
	problems := n.problems()
	return standing{n.Catalog.Position(), problems[:min(len(problems), maxProblems)], leads && n.Catalog.View().Roster.HasRemoved(asker)}
}

// standings asks the peers that are up, however far behind they are.
func (n *Node) standings() map[string]standing {
	ctx, cancel := context.WithTimeout(n.life, glanceTime)
	defer cancel()
	answers := map[string]standing{}
	var mu sync.Mutex
	var calls sync.WaitGroup
	for _, peer := range n.module.Peers() {
		calls.Go(func() {
			if answer, err := relay.Ask[standing](ctx, n.client, peer.Name, relay.Call[struct{}]{Method: methodStanding}); err == nil {
				mu.Lock()
				defer mu.Unlock()
				answers[peer.Name] = answer
			}
		})
	}
	calls.Wait()
	return answers
}

func (n *Node) leaderSaysRemoved() bool {
	for _, answer := range n.standings() {
		if answer.Removed {
			return true
		}
	}
	return false
}

// Metadata lists the members for a client of the module instance via, such as "transport.tcp.public".
func (n *Node) Metadata(via string) wire.Cluster {
	view, health := n.Catalog.View(), map[string]uint8{n.Name: wire.NodeHealthy}
	if n.stopping.Load() {
		health[n.Name] = wire.NodeStopping
	}
	for _, peer := range n.module.Peers() {
		switch {
		case !peer.Up:
		case peer.Leaving:
			health[peer.Name] = wire.NodeStopping
		case peer.Starting:
			health[peer.Name] = wire.NodeStarting
		default:
			health[peer.Name] = wire.NodeHealthy
		}
	}
	status, _ := n.module.Status(core.Key{})
	cluster := wire.Cluster{Name: view.ClusterID}
	for _, member := range view.Roster.Nodes {
		if member.Stage == catalog.Departing {
			continue
		}
		address, _ := n.Address(member.Name)
		port := func(transport string) uint16 {
			return portFor(address.Ports, transport, strings.TrimPrefix(via, "transport."))
		}
		node := wire.Node{
			Replica: member.Replica, Name: member.Name, Host: address.Advertise, Follower: member.Name != status.Leader,
			TCP: port("tcp"), QUIC: port("quic"), HTTP: port("http"), WebSocket: port("ws"),
		}
		var up bool
		if node.Health, up = health[member.Name]; !up {
			node.Health = wire.NodeUnreachable
		} else if member.Stage == catalog.Joining {
			node.Health = wire.NodeStarting
		}
		cluster.Nodes = append(cluster.Nodes, node)
	}
	return cluster
}

// portFor prefers, of several listeners of one kind, that of the client's own name.
func portFor(ports map[string]uint16, transport, own string) uint16 {
	if strings.HasPrefix(own, transport+".") && ports[own] != 0 {
		return ports[own]
	}
	var first string
	for name := range ports {
		if strings.HasPrefix(name+".", transport+".") && (first == "" || name < first) {
			first = name
		}
	}
	return ports[first]
}

// Status describes the whole cluster, as far as this node can reach it.
func (n *Node) Status() wire.ClusterStatus {
	view := n.Catalog.View()
	log, _ := n.module.Status(core.Key{})
	status := wire.ClusterStatus{ID: view.ClusterID, Level: view.Roster.Level, Leader: log.Leader, Nodes: n.describeMembers(view.Roster), Problems: []string{}}
	if log.Leader == "" {
		status.Problems = append(status.Problems, "the catalog has no leader")
	}
	var keys []core.Key
	for key := range view.Placements() {
		keys = append(keys, key)
	}
	replicas, leads := map[string]int{}, map[string]int{}
	for i, report := range n.Survey(keys) {
		placement, problem := view.PlacementOf(keys[i]), report.Problem
		for _, node := range placement.Holders() {
			replicas[node]++
		}
		if status.Partitions++; len(placement.Leaving) > 0 {
			status.Moving++
		}
		if !report.FromLeader {
			status.Leaderless++
			problem = cmp.Or(problem, "no leader among "+strings.Join(placement.Holders(), ", "))
		} else if leads[report.Leader]++; len(report.InSync) < len(placement.Replicas) {
			status.UnderReplicated++
		}
		if status.Behind = max(status.Behind, report.Behind); problem != "" && len(status.Problems) < maxProblems {
			topic := view.Streams.ByID(keys[i].Stream).Topics.ByID(keys[i].Topic)
			status.Problems = append(status.Problems, fmt.Sprintf("partition %d of %s: %s", keys[i].Partition, view.PathOf(topic), problem))
		}
	}
	for i := range status.Nodes {
		node := &status.Nodes[i]
		node.Replicas, node.Leads = replicas[node.Name], leads[node.Name]
	}
	return status
}

func (n *Node) describeMembers(roster *catalog.Roster) (members []wire.ClusterMember) {
	standings, peers := n.standings(), n.module.Peers()
	standings[n.Name] = n.standingHere(n.Name)
	var newest uint64
	for _, answer := range standings {
		newest = max(newest, answer.Position)
	}
	for _, node := range roster.Nodes {
		address, _ := n.Address(node.Name)
		member := wire.ClusterMember{
			NodeAddress: wire.NodeAddress{Name: node.Name, Host: address.Host, Advertise: address.Advertise, Ports: address.Ports},
			Stage:       string(cmp.Or(node.Stage, "active")), Problems: []string{},
		}
		if node.Name == n.Name {
			member.Up, member.Version, member.MinLevel, member.MaxLevel = true, n.version, n.module.Levels().Min, n.module.Levels().Max
		}
		for _, peer := range peers {
			if peer.Name == node.Name {
				member.Up, member.Version, member.MinLevel, member.MaxLevel = peer.Up, peer.Version, peer.Levels.Min, peer.Levels.Max
				if peer.Problem != "" {
					member.Problems = append(member.Problems, peer.Problem)
				}
			}
		}
		if answer, answered := standings[node.Name]; answered {
			member.CatalogLag, member.Problems = newest-answer.Position, append(member.Problems, answer.Problems...)
		}
		members = append(members, member)
	}
	return members
}

// Measure counts this node's own replicas, for its metrics.
func (n *Node) Measure() metrics.Replication {
	m := metrics.Replication{Forwarded: n.forwarded.Load(), Level: (*broker)(n).Level()}
	_, m.LeadsCatalog = n.Leads(core.Key{})
	view, up := n.Catalog.View(), n.peersUp()
	m.NodesDown = len(slices.DeleteFunc(view.Roster.Names(catalog.Joining, catalog.Active, catalog.Draining), func(name string) bool { return up[name] || name == n.Name }))
	for key, placement := range view.Placements() {
		if !placement.Holds(n.Name) {
			continue
		}
		if m.Replicas++; len(placement.Leaving) > 0 {
			m.Moving++
		}
		switch status, _ := n.module.Status(key); status.Leader {
		case "":
			m.Leaderless++
		case n.Name:
			m.Leads, m.Behind = m.Leads+1, max(m.Behind, status.Behind)
			if len(status.InSync) < len(placement.Replicas) {
				m.UnderReplicated++
			}
		}
	}
	return m
}
