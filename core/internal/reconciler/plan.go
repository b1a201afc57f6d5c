package reconciler

import (
	"maps"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/core/internal/shard"
)

// Want is what the committed catalog asks for.
type Want struct {
	Partitions []shard.Spec
	Tombstones []shard.Key
	// Abandoned partitions are on disk, and were deleted or moved away by a
	// record whose tombstone this node has missed or never had.
	Abandoned []shard.Key
}

// Phase is what is going on with a partition on this node.
type Phase int

// The phases. A Closed partition may have a directory, and nothing uses it.
const (
	Closed Phase = iota
	Building
	Open
	Removing
)

// Holding is what this node has of one partition.
type Holding struct {
	Phase Phase
	// Failures counts the builds or removals that have failed in a row. The next
	// waits until RetryAt.
	Failures int
	RetryAt  time.Time
	Problem  error
}

// Have is what this node has.
type Have map[shard.Key]Holding

// Verb is a kind of action.
type Verb int

// The actions.
const (
	// Build opens a partition, creating it if need be, and installs it.
	Build Verb = iota
	// Retire has the owner close it.
	Retire
	// Remove deletes its directory.
	Remove
	// Forget tells the catalog that its tombstone has done its work.
	Forget
)

// Action is one step towards what is wanted.
type Action struct {
	Verb Verb
	Spec shard.Spec
}

// Plan returns what to do now. It touches nothing, and its order is fixed. What
// is merely not wanted is left on disk.
func Plan(want Want, have Have, now time.Time) []Action {
	var actions []Action
	isDue := func(h Holding) bool { return h.Phase == Closed && !now.Before(h.RetryAt) }
	unwanted := maps.Clone(have)
	for _, spec := range want.Partitions {
		delete(unwanted, spec.Key)
		if isDue(have[spec.Key]) {
			actions = append(actions, Action{Build, spec})
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(unwanted), shard.CompareKeys) {
		if have[key].Phase == Open {
			actions = append(actions, Action{Retire, shard.Spec{Key: key}})
		}
	}
	for _, key := range want.Tombstones {
		if holding, held := have[key]; !held {
			actions = append(actions, Action{Forget, shard.Spec{Key: key}})
		} else if isDue(holding) {
			actions = append(actions, Action{Remove, shard.Spec{Key: key}})
		}
	}
	for _, key := range want.Abandoned {
		if holding, held := have[key]; held && isDue(holding) {
			actions = append(actions, Action{Remove, shard.Spec{Key: key}})
		}
	}
	return actions
}
