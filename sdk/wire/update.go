package wire

// Scope is a kind of thing that has options.
type Scope uint8

// The scopes.
const (
	ScopeTopic Scope = iota + 1
	ScopeStream
	ScopeUser
)

func (s *Scope) code(c *coder) {
	c.u8((*uint8)(s))
	c.require(*s >= ScopeTopic && *s <= ScopeUser)
}

// Update changes the options of a topic, a stream or a user; names and a user's
// status count as options. It is 0.12 only.
type Update struct {
	Scope Scope
	// Only the identifiers that the scope needs are coded.
	Stream, Topic, User Identifier
	// Reset lists the keys that return to their defaults.
	Reset []string
	Set   []Option
}

func (u *Update) code(c *coder) {
	u.Scope.code(c)
	if u.Scope == ScopeUser {
		u.User.code(c)
	} else {
		u.Stream.code(c)
	}
	if u.Scope == ScopeTopic {
		u.Topic.code(c)
	}
	if count := c.length8(len(u.Reset)); c.decoding && count > 0 {
		u.Reset = make([]string, count)
	}
	for i := range u.Reset {
		c.name(&u.Reset[i])
	}
	c.options(&u.Set)
}

// UpdateStream renames a stream. It is 0.11 only.
type UpdateStream struct {
	Stream  Identifier
	Name    string
	Options []Option
}

func (u *UpdateStream) code(c *coder) {
	u.Stream.code(c)
	c.name(&u.Name)
	c.options(&u.Options)
}

// UpdateTopic renames a topic and changes the options given, by 0.11's rules.
type UpdateTopic struct {
	TopicRef
	Name    string
	Options []Option
}

func (u *UpdateTopic) code(c *coder) {
	u.TopicRef.code(c)
	c.name(&u.Name)
	c.options(&u.Options)
}

// Resize adds partitions to a topic, or removes its highest.
type Resize struct {
	TopicRef
	Count uint32
}

func (r *Resize) code(c *coder) {
	r.TopicRef.code(c)
	c.u32(&r.Count)
}

// DeleteSegments drops a partition's oldest sealed segments.
type DeleteSegments struct {
	PartitionRef
	Count uint32
}

func (d *DeleteSegments) code(c *coder) {
	d.PartitionRef.code(c)
	c.u32(&d.Count)
}

// OptionFlags say what may be done with an option.
type OptionFlags uint8

// The flags.
const (
	OptionUpdatable OptionFlags = 1 << iota
	OptionResettable
	OptionWriteOnly
	OptionReadOnly
	OptionCritical
)

// OptionSpec describes an option.
type OptionSpec struct {
	Key   string
	Kind  ValueKind
	Flags OptionFlags // 0.12 only
	// Default is a value of that kind, or empty if there is none.
	Default     []byte
	Description string
}

func (s *OptionSpec) code(c *coder) {
	c.name(&s.Key)
	c.u8((*uint8)(&s.Kind))
	if c.native() {
		c.u8((*uint8)(&s.Flags))
	}
	c.bytes32(&s.Default)
	c.text32(&s.Description)
}

// OptionSpecs describes the options of a scope.
type OptionSpecs []OptionSpec

func (s *OptionSpecs) code(c *coder) { counted(c, (*[]OptionSpec)(s)) }
