package cluster

import (
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/plugins/cluster/internal/consensus"
	"github.com/galgo-mq/galgo/plugins/cluster/internal/mesh"
	"github.com/galgo-mq/galgo/sdk/module"
)

// sample is what the metrics are read from.
type sample struct {
	consensus.Counters
	mesh  *mesh.Mesh
	peers []replication.Peer
}

func (s sample) peersUp() (up int) {
	for _, peer := range s.peers {
		if peer.Up {
			up++
		}
	}
	return up
}

var counters = []struct {
	name, help string
	read       func(sample) uint64
}{
	{"elections_total", "Elections that this node has won.", func(s sample) uint64 { return s.Elections }},
	{"handovers_total", "Transfers of leadership that this node has begun.", func(s sample) uint64 { return s.HandOvers }},
	{"transfers_total", "State transfers that this node has taken in.", func(s sample) uint64 { return s.Transfers }},
	{"mended_segments_total", "Damaged segments that were repaired from a peer.", func(s sample) uint64 { return s.Mends }},
	{"refused_messages_total", "Messages from peers that were malformed, or whose records were not stored.", func(s sample) uint64 { return s.Refused }},
	{"dropped_messages_total", "Messages to peers that met a full queue.", func(s sample) uint64 { return s.mesh.Dropped.Load() }},
	{"refused_handshakes_total", "Handshakes with peers that either end refused.", func(s sample) uint64 { return s.mesh.Refused.Load() }},
	{"sent_bytes_total", "Bytes of replication sent to peers.", func(s sample) uint64 { return s.mesh.Sent.Load() }},
	{"received_bytes_total", "Bytes of replication received from peers.", func(s sample) uint64 { return s.mesh.Received.Load() }},
}

var gauges = []struct {
	name, help string
	read       func(sample) int
}{
	{"logs", "Replicas that are open here, the catalog's included.", func(s sample) int { return s.Logs }},
	{"logs_led", "Logs that this node leads.", func(s sample) int { return s.Led }},
	{"logs_awake", "Logs that are not idle.", func(s sample) int { return s.Awake }},
	{"peers", "Other nodes of the catalog and the roster.", func(s sample) int { return len(s.peers) }},
	{"peers_up", "Other nodes that were heard within a second.", sample.peersUp},
}

// metrics holds a function for each, which brings it up to date.
type metrics []func(sample)

func newMetrics(registry module.Metrics) (m metrics, _ error) {
	for _, c := range counters {
		counter, err := registry.Counter(c.name, c.help)
		if err != nil {
			return nil, err
		}
		var reported uint64
		m = append(m, func(s sample) {
			now := c.read(s)
			counter.Add(float64(now - reported))
			reported = now
		})
	}
	for _, g := range gauges {
		gauge, err := registry.Gauge(g.name, g.help)
		if err != nil {
			return nil, err
		}
		m = append(m, func(s sample) { gauge.Set(float64(g.read(s))) })
	}
	return m, nil
}

func (m metrics) update(s sample) {
	for _, update := range m {
		update(s)
	}
}
