package wire

// Rights is a set of permissions. Managing a thing includes reading it.
type Rights uint32

// The permissions. On a stream only those from ManageStreams on have a
// meaning, and on a topic only those from ManageTopics on.
const (
	ManageServers Rights = 1 << iota
	ReadServers
	ManageUsers
	ReadUsers
	ManageStreams
	ReadStreams
	ManageTopics
	ReadTopics
	PollMessages
	SendMessages

	// AllRights includes any permission that a later release adds.
	AllRights = ^Rights(0)
)

// codeFrom codes a byte for each permission from first on.
func (r *Rights) codeFrom(c *coder, first Rights) {
	for right := first; right <= SendMessages; right <<= 1 {
		held := *r&right != 0
		if c.bool(&held); held && c.decoding {
			*r |= right
		}
	}
}

// Permissions are a user's rights over the whole broker, and over streams.
type Permissions struct {
	Global  Rights
	Streams []StreamPermissions
}

func (p *Permissions) code(c *coder) {
	p.Global.codeFrom(c, ManageServers)
	chained(c, &p.Streams)
}

// StreamPermissions are rights over one stream, and over topics in it.
type StreamPermissions struct {
	ID     uint32
	Rights Rights
	Topics []TopicPermissions
}

func (p *StreamPermissions) code(c *coder) {
	c.u32(&p.ID)
	c.require(p.Rights%ManageStreams == 0)
	p.Rights.codeFrom(c, ManageStreams)
	chained(c, &p.Topics)
}

// TopicPermissions are rights over one topic.
type TopicPermissions struct {
	ID     uint32
	Rights Rights
}

func (p *TopicPermissions) code(c *coder) {
	c.u32(&p.ID)
	c.require(p.Rights%ManageTopics == 0)
	p.Rights.codeFrom(c, ManageTopics)
}

// chained codes a list in which a byte before each element, and one after the
// last, says whether more follow.
func chained[T any, P bodyOf[T]](c *coder, list *[]T) {
	for i := 0; ; i++ {
		more := i < len(*list)
		switch c.bool(&more); {
		case !more || c.err != nil:
			return
		case c.decoding:
			decodeItem[T, P](c, list)
		default:
			P(&(*list)[i]).code(c)
		}
	}
}

// permissions codes a set that may be absent.
func (c *coder) permissions(p **Permissions) {
	if !c.flag(*p != nil) {
		return
	}
	if c.decoding {
		*p = new(Permissions)
	}
	c.sized(func() { (*p).code(c) })
}
