package segment

import (
	"fmt"
	"math"
)

// Damage is synced data that no longer reads as it was written.
type Damage struct {
	File string
	// Pos is where in the file the damage was met.
	Pos int64
	// The messages that cannot be read are those from From up to, and not
	// including, To. To is unknownOffset if nothing tells where they end.
	From, To uint64
	Reason   string
}

const unknownOffset = math.MaxUint64

func (d *Damage) Error() string {
	return fmt.Sprintf("%s is damaged at byte %d: %s; %s", d.File, d.Pos, d.Reason, d.Affected())
}

// Affected names the messages that cannot be read.
func (d *Damage) Affected() string {
	switch {
	case d.To == unknownOffset:
		return fmt.Sprintf("offsets from %d on are affected", d.From)
	case d.To <= d.From:
		return "no message is affected"
	}
	return fmt.Sprintf("offsets %d to %d are affected", d.From, d.To-1)
}

const (
	reasonEnvelope = "a record is missing or fails its checksum"
	reasonMessages = "a message fails its checksum"
	reasonMissing  = "the file is missing"
)
