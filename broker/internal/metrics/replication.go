package metrics

// Replication is one node's part in a cluster.
type Replication struct {
	Replicas, Leads, Leaderless, UnderReplicated, Moving, NodesDown int
	Behind, Forwarded                                               uint64
	Level                                                           uint32
	LeadsCatalog                                                    bool
}

// AddReplication adds the metrics of a cluster's node.
func (r *Registry) AddReplication(measure func() Replication) {
	r.Add(collect(func(out sink) {
		gauge := func(name, help string, value int) { out.gauge("galgo_replication_"+name, help, float64(value)) }
		m := measure()
		gauge("replicas", "Partitions that this node holds.", m.Replicas)
		gauge("leaders", "Partitions that this node leads.", m.Leads)
		gauge("leaderless", "Partitions that this node holds, and knows no leader of.", m.Leaderless)
		gauge("under_replicated", "Partitions that this node leads, with a replica down or behind.", m.UnderReplicated)
		gauge("moving", "Partitions that this node holds, and that are moving between nodes.", m.Moving)
		gauge("nodes_down", "Members that this node cannot reach.", m.NodesDown)
		out.gauge("galgo_replication_leads_catalog", "1 on the node that leads the catalog.", oneIf(m.LeadsCatalog))
		gauge("feature_level", "The cluster's feature level.", int(m.Level))
		out.gauge("galgo_replication_lag_records", "Records that the slowest follower of this node lacks.", float64(m.Behind))
		out.counter("galgo_replication_forwarded_total", "Requests that this node brought to a leader on another.", m.Forwarded)
	}))
}
