package wire

// The commands of a backup, which package broker/backup makes.
const (
	CommandBackupCatalog   Command = 0x47000020 + iota // no body; BackupPiece
	CommandBackupPartition                             // BackupQuery; BackupPiece
)

// BackupQuery is JSON, and asks for a partition's checkpoint or for bytes of one
// of its segments.
type BackupQuery struct {
	Stream      uint32 `json:"stream"`
	Topic       uint32 `json:"topic"`
	Partition   uint32 `json:"partition"`
	Incarnation uint64 `json:"incarnation"`
	// Segment is the index of a segment's first record, or 0 for the checkpoint.
	Segment uint64 `json:"segment,omitempty"`
	// The bytes from Skip after At, up to End, are wanted.
	At   LogPoint `json:"at,omitzero"`
	Skip int64    `json:"skip,omitempty"`
	End  LogPoint `json:"end,omitzero"`
}

func (q *BackupQuery) code(c *coder) { codeJSON(c, q) }

// LogPoint is a place between two records of a segment.
type LogPoint struct {
	// Index and Time are those of the record before it.
	Index uint64 `json:"index"`
	Time  uint64 `json:"time"`
	// Offset is that of the next message, and Pos the place in the file.
	Offset uint64 `json:"offset"`
	Pos    int64  `json:"pos"`
}

// BackupPiece is JSON behind its length as a u32, and then Data.
type BackupPiece struct {
	// Next is where the first record starts that Data does not finish.
	Next LogPoint `json:"next,omitzero"`
	// Checksum is [Checksum] of Data.
	Checksum uint64 `json:"checksum"`
	// Gone says that the partition was deleted or purged, and Trimmed that the
	// segment holds no message that is still kept.
	Gone    bool `json:"gone,omitempty"`
	Trimmed bool `json:"trimmed,omitempty"`
	// Failure, unless empty, says why the data cannot be read.
	Failure string `json:"failure,omitempty"`
	Data    []byte `json:"-"`
}

func (p *BackupPiece) code(c *coder) {
	c.sized(func() { codeJSON(c, p) })
	c.rest(&p.Data)
}
