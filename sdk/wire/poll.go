package wire

// StrategyKind says where a read starts.
type StrategyKind uint8

// The places to start.
const (
	// FromOffset starts at the offset in Value.
	FromOffset StrategyKind = iota + 1
	// FromTime starts at the first message stored at or after Value.
	FromTime
	// FromFirst starts at the oldest message kept.
	FromFirst
	// FromLast reads the newest messages, as many as were asked for.
	FromLast
	// FromNext starts after the consumer's stored offset.
	FromNext
)

// Strategy is where a read starts.
type Strategy struct {
	Kind  StrategyKind
	Value uint64
}

func (s *Strategy) code(c *coder) {
	c.u8((*uint8)(&s.Kind))
	c.require(s.Kind >= FromOffset && s.Kind <= FromNext)
	c.u64(&s.Value)
}

// Poll reads one partition and never waits.
type Poll struct {
	OffsetRef
	Strategy Strategy
	Count    uint32
	// AutoCommit stores the offset of the last message returned.
	AutoCommit bool
}

func (p *Poll) code(c *coder) {
	p.OffsetRef.code(c)
	p.Strategy.code(c)
	c.u32(&p.Count)
	c.bool(&p.AutoCommit)
}

// The protocol's bounds on reads that wait.
const (
	second          = 1_000_000
	maxWait         = 600 * second
	maxTimeout      = 630 * second
	minReplyBytes   = 344
	maxFetchTargets = 1000
)

// LongPoll reads one partition, and waits for MinCount messages. It is 0.12 only.
type LongPoll struct {
	Poll
	WaitMicros uint64
	MinCount   uint32
	// MaxBytes bounds the reply's body, though a larger first message is sent alone.
	MaxBytes uint32
	// TimeoutMicros is at least a second more than a nonzero wait.
	TimeoutMicros uint64
}

func (p *LongPoll) code(c *coder) {
	p.Poll.code(c)
	c.u64(&p.WaitMicros)
	c.u32(&p.MinCount)
	c.u32(&p.MaxBytes)
	c.u64(&p.TimeoutMicros)
	c.end()
	c.require(c.native() && p.WaitMicros <= maxWait && p.TimeoutMicros > 0 && p.TimeoutMicros <= maxTimeout)
	c.require(p.WaitMicros == 0 || p.TimeoutMicros >= p.WaitMicros+second)
	c.require(p.MinCount >= 1 && p.MinCount <= p.Count && p.MaxBytes >= minReplyBytes)
}

// Polled answers a poll or a long poll.
type Polled struct {
	Partition uint32
	// CurrentOffset is the offset of the newest message, and 0 if there is none.
	CurrentOffset uint64
	Count         uint32
	Fence         Fence // 0.12 only
	// Batches runs to the end of the body, like [Send.Batch].
	Batches []byte
}

func (p *Polled) code(c *coder) {
	c.u32(&p.Partition)
	c.u64(&p.CurrentOffset)
	c.u32(&p.Count)
	if c.native() {
		p.Fence.code(c)
	}
	c.rest(&p.Batches)
}

// Fetch reads several partitions of a topic. Its counts and MaxBytes apply to
// all of them together. It is 0.12 only.
type Fetch struct {
	Consumer Consumer
	TopicRef
	// TimeoutMicros is at least a second more than the wait.
	WaitMicros, TimeoutMicros uint64
	MinCount, Count, MaxBytes uint32
	AutoCommit                bool
	Targets                   []FetchTarget
}

func (f *Fetch) code(c *coder) {
	f.Consumer.code(c)
	f.TopicRef.code(c)
	c.u64(&f.WaitMicros)
	c.u64(&f.TimeoutMicros)
	c.u32(&f.MinCount)
	c.u32(&f.Count)
	c.u32(&f.MaxBytes)
	c.bool(&f.AutoCommit)
	count := c.length32(len(f.Targets))
	c.require(count >= 1 && count <= maxFetchTargets)
	items(c, &f.Targets, count)
	c.end()
	c.require(c.native() && f.WaitMicros <= maxWait && f.TimeoutMicros >= f.WaitMicros+second && f.TimeoutMicros <= maxTimeout)
	c.require(f.MinCount >= 1 && f.MinCount <= f.Count)
	seen := make(map[uint32]bool, len(f.Targets))
	for _, target := range f.Targets {
		c.require(!seen[target.Partition] && target.MaxBytes >= minReplyBytes && target.MaxBytes <= f.MaxBytes)
		seen[target.Partition] = true
	}
}

// FetchTarget is one partition of a fetch. Its strategy is FromOffset or FromNext.
type FetchTarget struct {
	Partition       uint32
	Strategy        Strategy
	MaxBytes        uint32
	Incarnation     uint64
	OwnerGeneration uint64
}

func (t *FetchTarget) code(c *coder) {
	c.u32(&t.Partition)
	t.Strategy.code(c)
	c.require(t.Strategy.Kind == FromOffset || t.Strategy.Kind == FromNext)
	c.u32(&t.MaxBytes)
	c.u64(&t.Incarnation)
	c.u64(&t.OwnerGeneration)
}

// Fetched answers a fetch.
type Fetched struct {
	Sections []FetchSection
	// Batches holds each section's Length bytes in turn. It runs to the end of
	// the body, like [Send.Batch].
	Batches []byte
}

func (f *Fetched) code(c *coder) {
	counted(c, &f.Sections)
	c.rest(&f.Batches)
	var total uint64
	for _, section := range f.Sections {
		total += uint64(section.Length)
	}
	c.require(!c.decoding || total == uint64(len(f.Batches)))
}

// FetchSection is what a fetch found in one partition.
type FetchSection struct {
	Partition     uint32
	Status        Status
	CurrentOffset uint64
	Count         uint32
	Fence         Fence
	// NextOffset is where to read next.
	NextOffset uint64
	Length     uint32
}

func (s *FetchSection) code(c *coder) {
	c.u32(&s.Partition)
	c.u32((*uint32)(&s.Status))
	c.u64(&s.CurrentOffset)
	c.u32(&s.Count)
	s.Fence.code(c)
	c.u64(&s.NextOffset)
	c.u32(&s.Length)
}
