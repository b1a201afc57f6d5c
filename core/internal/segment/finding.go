package segment

import "fmt"

// Finding is one thing that an inspection has to tell.
type Finding struct {
	Damage
	// End is the position after the last byte concerned. It is no more than Pos
	// if the bytes are unknown.
	End int64
	// FirstRecord and LastRecord are the indexes concerned, or 0 if none is.
	FirstRecord, LastRecord uint64
	// Harmless says that a broker needs no help with it.
	Harmless bool
	// Repair says what a repair does about it, and what that gives up.
	Repair string
}

// OpenEnded says that the finding concerns every offset from From on.
func (f *Finding) OpenEnded() bool { return f.To == unknownOffset }

func (f *Finding) continuesWith(next *Finding) bool {
	return f.File == next.File && f.End == next.Pos && f.Reason == next.Reason && f.Repair == next.Repair
}

const (
	repairCovered = "gives up these records. Readers skip their offsets"

	repairUncovered = "gives up these records. Readers skip their offsets, and any stored offset, trim or receipt among them is undone"

	repairGuessed = "gives up these bytes. Nothing tells how many messages they held, so readers skip as many offsets as could fit"

	repairUnknownEnd = ". If the broker did not stop cleanly, later records may have been lost with them, and nothing tells how many"

	repairByCopy = "gives up this file and those before it, and readers get their copies in the object store. Nothing is lost"

	repairIndex = "removes the index, which the broker then rebuilds. Nothing is lost"

	repairReplayAll = "removes the checkpoint, and the next start replays the whole log. That itself loses nothing"

	repairAfresh = "starts the log again, empty, at offset 0. Its offsets are given again, so a consumer that remembers one must start over"

	repairCoveredCommands = "gives up these records. The checkpoint holds all that they did"

	repairRollBack = "takes the catalog back to just before these records, and gives up every later change"

	repairLaterCommands = "gives them up too, as they could now mean something else"
)

func repairReplayFrom(start uint64) string {
	return fmt.Sprintf("starts the log at offset %d, where its files begin. It gives up any earlier message that was not trimmed already, "+
		"and the stored offsets and receipts that were last written before then: such a consumer starts over. "+
		"Earlier segments in an object store can no longer be read, and stay there until the topic is purged or deleted", start)
}
