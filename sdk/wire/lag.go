package wire

import "time"

// LagQuery asks how far behind a group is.
type LagQuery struct {
	GroupRef
}

func (q *LagQuery) code(c *coder) { codeJSON(c, q) }

// GroupLag is a group's place in each partition of its topic.
type GroupLag struct {
	Partitions []PartitionLag `json:"partitions"`
}

func (l *GroupLag) code(c *coder) { codeJSON(c, l) }

// PartitionLag is a group's place in one partition.
type PartitionLag struct {
	Partition uint32 `json:"partition"`
	// Start is the oldest offset kept, and End the next to be given.
	Start uint64 `json:"start"`
	End   uint64 `json:"end"`
	// Next is the offset after the group's stored one, or 0 if it has none.
	// Below Start, retention has overtaken the group.
	Next uint64 `json:"next"`
	// Lag counts the kept messages from Next on.
	Lag uint64 `json:"lag"`
	// Member is the id of the partition's owner, if it has one.
	Member *uint32 `json:"member,omitempty"`
}

// ResetKind says where a reset puts a group.
type ResetKind string

// The places. One outside the kept messages stands for their nearer end.
const (
	ResetToStart  ResetKind = "start"
	ResetToEnd    ResetKind = "end"
	ResetToOffset ResetKind = "offset"
	ResetToTime   ResetKind = "time"
)

// ResetGroup sets what a group reads next. Its members lose their positions,
// and their commits of earlier reads are refused.
type ResetGroup struct {
	GroupRef
	To     ResetKind `json:"to"`
	Offset uint64    `json:"offset,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	// Partitions is empty for all of them.
	Partitions []uint32 `json:"partitions,omitempty"`
	// DryRun reports the outcome and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
}

func (r *ResetGroup) code(c *coder) { codeStrictJSON(c, r) }
