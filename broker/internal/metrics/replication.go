package metrics

import "github.com/prometheus/client_golang/prometheus"

// Replication is one node's part in a cluster.
type Replication struct {
	Replicas, Leads, Leaderless, UnderReplicated, Moving, NodesDown int
	Behind, Forwarded                                               uint64
	Level                                                           uint32
	LeadsCatalog                                                    bool
}

// AddReplication adds the metrics of a cluster's node.
func (r *Registry) AddReplication(measure func() Replication) {
	r.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		add := func(kind prometheus.ValueType, name, help string, value float64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("galgo_replication_"+name, help, nil, nil), kind, value)
		}
		gauge := func(name, help string, value int) { add(prometheus.GaugeValue, name, help, float64(value)) }
		m, leadsCatalog := measure(), 0
		if m.LeadsCatalog {
			leadsCatalog = 1
		}
		gauge("replicas", "Partitions that this node holds.", m.Replicas)
		gauge("leaders", "Partitions that this node leads.", m.Leads)
		gauge("leaderless", "Partitions that this node holds, and knows no leader of.", m.Leaderless)
		gauge("under_replicated", "Partitions that this node leads, with a replica down or behind.", m.UnderReplicated)
		gauge("moving", "Partitions that this node holds, and that are moving between nodes.", m.Moving)
		gauge("nodes_down", "Members that this node cannot reach.", m.NodesDown)
		gauge("leads_catalog", "1 on the node that leads the catalog.", leadsCatalog)
		gauge("feature_level", "The cluster's feature level.", int(m.Level))
		add(prometheus.GaugeValue, "lag_records", "Records that the slowest follower of this node lacks.", float64(m.Behind))
		add(prometheus.CounterValue, "forwarded_total", "Requests that this node brought to a leader on another.", float64(m.Forwarded))
	}))
}
