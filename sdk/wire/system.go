package wire

// Stats describes the answering node's process, its machine and what it stores.
type Stats struct {
	ProcessID uint32
	// ProcessCPU and TotalCPU are percentages.
	ProcessCPU, TotalCPU                        float32
	ProcessMemory, TotalMemory, AvailableMemory uint64
	RunTime, StartTime                          uint64
	ReadBytes, WrittenBytes, MessageBytes       uint64
	Streams, Topics, Partitions, Segments       uint32
	Messages                                    uint64
	Clients, Groups                             uint32
	Hostname, OSName, OSVersion, KernelVersion  string
	ServerVersion                               string
	// ServerSemver is major*1,000,000 + minor*1,000 + patch, or 0 if unknown.
	ServerSemver        uint32
	Threads             uint32
	FreeDisk, TotalDisk uint64
	// OpenFiles and OpenFilesLimit are 0.12 only.
	OpenFiles, OpenFilesLimit uint64
}

func (s *Stats) code(c *coder) {
	c.u32(&s.ProcessID)
	c.f32(&s.ProcessCPU)
	c.f32(&s.TotalCPU)
	for _, field := range []*uint64{&s.ProcessMemory, &s.TotalMemory, &s.AvailableMemory, &s.RunTime, &s.StartTime, &s.ReadBytes, &s.WrittenBytes, &s.MessageBytes} {
		c.u64(field)
	}
	for _, field := range []*uint32{&s.Streams, &s.Topics, &s.Partitions, &s.Segments} {
		c.u32(field)
	}
	c.u64(&s.Messages)
	c.u32(&s.Clients)
	c.u32(&s.Groups)
	for _, field := range []*string{&s.Hostname, &s.OSName, &s.OSVersion, &s.KernelVersion, &s.ServerVersion} {
		c.text32(field)
	}
	c.u32(&s.ServerSemver)
	const cacheEntrySize = 32 // no server fills the list, so a reader skips it
	if entries := c.length32(0); c.decoding {
		c.take(entries * cacheEntrySize)
	}
	c.u32(&s.Threads)
	c.u64(&s.FreeDisk)
	c.u64(&s.TotalDisk)
	if c.native() && (!c.decoding || len(c.buf) > 0) {
		c.u64(&s.OpenFiles)
		c.u64(&s.OpenFilesLimit)
	}
}

// SnapshotPart is one file of a diagnostic snapshot.
type SnapshotPart uint8

// The parts. SnapshotAll stands alone, for all but SnapshotTest.
const (
	SnapshotFiles SnapshotPart = iota + 1
	SnapshotProcesses
	SnapshotResources
	SnapshotTest
	SnapshotLogs
	SnapshotConfig
	SnapshotAll SnapshotPart = 100
)

func (p *SnapshotPart) code(c *coder) {
	c.u8((*uint8)(p))
	c.require(*p >= SnapshotFiles && *p <= SnapshotConfig || *p == SnapshotAll)
}

// Snapshot asks for a diagnostic ZIP file.
type Snapshot struct {
	// Compression is 1 for none, 2 for deflate, and up to 6 for other methods.
	Compression uint8
	Parts       []SnapshotPart
}

func (s *Snapshot) code(c *coder) {
	c.u8(&s.Compression)
	c.require(s.Compression >= 1 && s.Compression <= 6)
	items(c, &s.Parts, c.length8(len(s.Parts)))
	for _, part := range s.Parts {
		c.require(part != SnapshotAll || len(s.Parts) == 1)
	}
}

// ClientRef names a connection, by the number that the broker gave it.
type ClientRef struct {
	ID uint32
}

func (r *ClientRef) code(c *coder) { c.u32(&r.ID) }

// NoUser is the user of a connection that has not logged in.
const NoUser = 1<<32 - 1

// Client describes a connection.
type Client struct {
	ID, UserID uint32
	// Transport is 1 for TCP, 2 for QUIC, 3 for HTTP and 4 for WebSocket.
	Transport  uint8
	Address    string
	GroupCount uint32
}

func (l *Client) code(c *coder) {
	c.u32(&l.ID)
	c.u32(&l.UserID)
	c.u8(&l.Transport)
	c.text32(&l.Address)
	c.u32(&l.GroupCount)
}

// ClientList describes the answering node's connections.
type ClientList []Client

func (l *ClientList) code(c *coder) { untilEnd(c, (*[]Client)(l)) }

// ClientDetails describes a connection and the GroupCount groups of its session.
type ClientDetails struct {
	Client
	Groups []Membership
}

func (d *ClientDetails) code(c *coder) {
	d.Client.code(c)
	items(c, &d.Groups, uint64(d.GroupCount))
	c.require(len(d.Groups) == int(d.GroupCount))
}

// Membership names a group by its ids.
type Membership struct {
	Stream, Topic, Group uint32
}

func (m *Membership) code(c *coder) {
	c.u32(&m.Stream)
	c.u32(&m.Topic)
	c.u32(&m.Group)
}
