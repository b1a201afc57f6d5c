package wire

// ClusterStatus is the JSON reply to CommandClusterStatus.
type ClusterStatus struct {
	ID string `json:"id"`
	// Level is the feature level, which every member supports.
	Level uint32 `json:"level"`
	// Leader is the catalog's, and empty during an election.
	Leader string          `json:"leader"`
	Nodes  []ClusterMember `json:"nodes"`

	// Of the Partitions, the UnderReplicated have a replica that is down or
	// behind, and the Moving are on their way to other nodes.
	Partitions      int `json:"partitions"`
	Leaderless      int `json:"leaderless"`
	UnderReplicated int `json:"under_replicated"`
	Moving          int `json:"moving"`
	// Behind is how many records the slowest replica of any partition lacks.
	Behind uint64 `json:"behind"`
	// Problems has a line for each of the first few logs that need an operator.
	Problems []string `json:"problems"`
}

func (s *ClusterStatus) code(c *coder) { codeJSON(c, s) }

// NodeAddress says where a node of a cluster is, as its block in the roster does.
type NodeAddress struct {
	Name      string            `json:"name"`
	Host      string            `json:"host,omitempty"`
	Advertise string            `json:"advertise,omitempty"`
	Ports     map[string]uint16 `json:"ports,omitempty"`
}

// ClusterMember is one node, as the node that answers sees it.
type ClusterMember struct {
	NodeAddress
	// Stage is "joining", "active", "draining" or "departing", in that order.
	Stage string `json:"stage"`
	Up    bool   `json:"up"`
	// Version and the levels that it can run at are zero if it was never reached.
	Version  string `json:"version"`
	MinLevel uint32 `json:"min_level"`
	MaxLevel uint32 `json:"max_level"`
	// Replicas counts the partitions that it holds, and Leads those that it leads.
	Replicas int `json:"replicas"`
	Leads    int `json:"leads"`
	// CatalogLag is how far its catalog is behind the newest.
	CatalogLag uint64   `json:"catalog_lag"`
	Problems   []string `json:"problems"`
}

// ClusterChange is the JSON body of CommandChangeCluster. With both fields, the
// added node takes the replicas of the removed one.
type ClusterChange struct {
	// Add needs only a name if the node that is asked has it in its roster.
	Add    *NodeAddress `json:"add,omitempty"`
	Remove string       `json:"remove,omitempty"`
}

func (m *ClusterChange) code(c *coder) { codeJSON(c, m) }

// ClusterChanged is the JSON reply to CommandChangeCluster.
type ClusterChanged struct {
	// Refusal says why nothing was changed. If it is empty, the change has begun.
	Refusal string `json:"refusal,omitempty"`
}

func (m *ClusterChanged) code(c *coder) { codeJSON(c, m) }
