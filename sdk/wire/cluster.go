package wire

// Cluster lists the nodes that a client may use.
type Cluster struct {
	Name  string
	Nodes []Node
}

func (m *Cluster) code(c *coder) {
	c.text32(&m.Name)
	counted(c, &m.Nodes)
}

// Node is one broker. A port of 0 means that it does not offer that transport.
type Node struct {
	Replica                    uint8 // 0.12 only
	Name, Host                 string
	TCP, QUIC, HTTP, WebSocket uint16
	// Follower is false for the node that leads the catalog.
	Follower bool
	// Health is NodeHealthy, or one of the constants after it.
	Health uint8
}

// The values of a node's Health.
const (
	NodeHealthy uint8 = iota
	NodeStarting
	NodeStopping
	NodeUnreachable
)

func (n *Node) code(c *coder) {
	if c.native() {
		c.u8(&n.Replica)
	}
	c.text32(&n.Name)
	c.text32(&n.Host)
	c.u16(&n.TCP)
	c.u16(&n.QUIC)
	c.u16(&n.HTTP)
	c.u16(&n.WebSocket)
	c.bool(&n.Follower)
	c.u8(&n.Health)
}

// Route says where a partition is led, and under which fence.
type Route struct {
	Incarnation uint64
	MetadataOp  uint64
	View        uint32
	// Partitions is the number of partitions in the topic.
	Partitions uint32
	Primary    uint8
}

func (r *Route) code(c *coder) {
	c.u64(&r.Incarnation)
	c.u64(&r.MetadataOp)
	c.u32(&r.View)
	c.u32(&r.Partitions)
	c.u8(&r.Primary)
}

func (f *Fence) code(c *coder) {
	c.u64(&f.Incarnation)
	c.u64(&f.OwnerGeneration)
	c.u64(&f.MetadataOp)
}

// Ticket lets a second connection act for a session's groups. It is 0.11 only.
type Ticket struct {
	Client             ClientID
	Session, Watermark uint64
}

func (t *Ticket) code(c *coder) {
	c.fixed(t.Client[:])
	c.u64(&t.Session)
	c.u64(&t.Watermark)
}

// Referral tells a 0.11 client which node takes a partition's offsets.
type Referral struct {
	Ticket Ticket
	Node   Node
}

func (r *Referral) code(c *coder) {
	r.Ticket.code(c)
	r.Node.code(c)
}
