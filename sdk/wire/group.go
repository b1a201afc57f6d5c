package wire

// ResyncPartition is the partition of an empty 0.11 poll that tells a group
// member to ask for its assignment again.
const ResyncPartition = 1<<32 - 1

// GroupRef names a consumer group.
type GroupRef struct {
	TopicRef
	Group Identifier `json:"group"`
}

func (r *GroupRef) code(c *coder) {
	r.TopicRef.code(c)
	r.Group.code(c)
}

// CreateGroup asks for a new consumer group.
type CreateGroup struct {
	TopicRef
	Name string
}

func (r *CreateGroup) code(c *coder) {
	r.TopicRef.code(c)
	c.name(&r.Name)
}

// Group describes a consumer group.
type Group struct {
	ID, PartitionCount, MemberCount uint32
	Name                            string
}

func (g *Group) code(c *coder) {
	c.u32(&g.ID)
	c.u32(&g.PartitionCount)
	c.u32(&g.MemberCount)
	c.name(&g.Name)
}

// GroupList describes the groups of a topic.
type GroupList []Group

func (l *GroupList) code(c *coder) { untilEnd(c, (*[]Group)(l)) }

// GroupDetails describes a group and its MemberCount members.
type GroupDetails struct {
	Group
	Members []Member
}

func (d *GroupDetails) code(c *coder) {
	d.Group.code(c)
	items(c, &d.Members, uint64(d.MemberCount))
	c.require(len(d.Members) == int(d.MemberCount))
}

// Member is a member of a group, with the partitions that it owns or is
// handing over.
type Member struct {
	ID         uint32
	Partitions []uint32
}

func (m *Member) code(c *coder) {
	c.u32(&m.ID)
	c.u32s(&m.Partitions)
}

// Assignment is the partitions that a member may read.
type Assignment struct {
	// Generation changes whenever any member's partitions do.
	Generation uint64
	Partitions []uint32
}

func (a *Assignment) code(c *coder) {
	c.u64(&a.Generation)
	c.u32s(&a.Partitions)
}
