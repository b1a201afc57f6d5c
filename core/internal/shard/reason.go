package shard

import "github.com/galgo-mq/galgo/sdk/wire"

// Reason is why a request was turned away without being run. Each gives a
// status that invites another try.
type Reason int

const (
	reasonTombstoned Reason = iota
	reasonIncarnation
	reasonParkFull
	reasonParkExpired
	reasonGivenUp
	reasonStopping
	reasonNotLeader
	reasonBacklog
	reasonDiskFull
	reasonDescriptors
	reasonWriteFailed
	reasonCount
)

func (r Reason) String() string {
	return [reasonCount]string{
		"tombstoned", "incarnation", "park_full", "park_expired", "build_given_up", "stopping",
		"not_leader", "backlog", "disk_full", "descriptors", "write_failed",
	}[r]
}

func (r Reason) status() wire.Status {
	switch r {
	case reasonIncarnation:
		return wire.StatusWrongIncarnation
	case reasonNotLeader:
		return wire.StatusNotPrimary
	}
	return wire.StatusNotAccepted
}

func (e *Env) refuse(call *Call, reason Reason) {
	e.Counters.Refused[reason].Add(1)
	call.finish(reason.status())
}

// obsolete says whether the catalog has moved on from key, and how.
func obsolete(assignment Assignment, key Key) (Reason, bool) {
	if key == (Key{}) {
		return 0, false
	}
	switch incarnation := assignment.Incarnation(key); incarnation {
	case 0:
		return reasonTombstoned, true
	case key.Incarnation:
		return 0, false
	}
	return reasonIncarnation, true
}
