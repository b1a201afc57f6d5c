package metrics

import "github.com/prometheus/client_golang/prometheus"

// Node is the state of one broker.
type Node struct {
	Version string
	Ready   bool
	// Healthy has each module instance, by its id.
	Healthy                     map[string]bool
	Problems                    int
	Connections, MaxConnections int
	Sessions, MaxSessions       int
	Streams, Topics, Partitions int
	FreeDisk, TotalDisk         uint64
}

// AddNode adds the metrics that every broker has once its store is open.
func (r *Registry) AddNode(measure func() Node) {
	r.Add(collect(func(out sink) {
		n := measure()
		out.family(prometheus.GaugeValue, "galgo_build_info", "Always 1.", "version")(1, n.Version)
		out.gauge("galgo_ready", "1 while the node can serve.", oneIf(n.Ready))
		healthy := out.family(prometheus.GaugeValue, "galgo_module_healthy", "0 while a module instance is degraded.", "module")
		for id, is := range n.Healthy {
			healthy(oneIf(is), id)
		}
		out.gauge("galgo_problems", "Things that need an operator, which the node's status names.", float64(n.Problems))
		out.gauge("galgo_connections", "Connections that are open now, on all transports.", float64(n.Connections))
		out.gauge("galgo_max_connections", "Connections that the limit on open files allows.", float64(n.MaxConnections))
		out.gauge("galgo_sessions", "Sessions and HTTP logins, on all nodes.", float64(n.Sessions))
		out.gauge("galgo_max_sessions", "Sessions at which logins are refused.", float64(n.MaxSessions))
		out.gauge("galgo_streams", "Streams in the catalog.", float64(n.Streams))
		out.gauge("galgo_topics", "Topics in the catalog.", float64(n.Topics))
		out.gauge("galgo_partitions", "Partitions in the catalog.", float64(n.Partitions))
		out.gauge("galgo_disk_free_bytes", "Space left on the disk of the data directory.", float64(n.FreeDisk))
		out.gauge("galgo_disk_size_bytes", "Size of the disk of the data directory.", float64(n.TotalDisk))
	}))
}
