package sim

import (
	"fmt"
	"slices"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

type kind string

const (
	send   kind = "send"
	store  kind = "store"
	claim  kind = "claim"
	trim   kind = "trim"
	tier   kind = "tier"
	settle kind = "settle"
)

// write is one try at something that a client wants written. A retry is a copy.
type write struct {
	number   int
	kind     kind
	key      core.Key
	identity core.Identity
	sync     bool

	payloads []string

	consumer    core.Consumer
	generation  uint64
	to          core.Stored
	onlyIf      *core.Stored
	forwardOnly bool

	below uint64
	roll  bool

	upload  *core.Upload
	settled *core.Settle
}

// request returns w as the kernel takes it, and where its answer will be.
func (w *write) request() (core.Request, *core.Write) {
	common := core.Write{Call: core.Call{Key: w.key}, Identity: w.identity, Sync: w.sync}
	switch w.kind {
	case store:
		r := &core.StoreOffset{Write: common, Consumer: w.consumer, Generation: w.generation, To: w.to, If: w.onlyIf, ForwardOnly: w.forwardOnly}
		return r, &r.Write
	case claim:
		r := &core.Claim{Write: common, Group: w.consumer.ID, Generation: w.generation}
		return r, &r.Write
	case trim:
		r := &core.Trim{Write: common, Below: w.below, Roll: w.roll}
		return r, &r.Write
	case tier:
		r := &core.Tier{Write: common, Upload: w.upload}
		return r, &r.Write
	case settle:
		w.settled.Write = common
		return w.settled, &w.settled.Write
	}
	r := &core.Append{Write: common}
	if w.identity.HasProducer {
		r.Batch = rig.ProducerBatch(w.identity.Producer, w.payloads...)
	} else {
		r.Batch = rig.Batch(w.payloads...)
	}
	return r, &r.Write
}

func (w *write) sameContent(other *write) bool {
	return slices.Equal(w.payloads, other.payloads) && w.consumer == other.consumer && w.to == other.to
}

// isBehind says whether a store leaves the offset as it is.
func (w *write) isBehind(stored core.Stored) bool {
	return w.forwardOnly && stored.Exists && stored.Offset >= w.to.Offset
}

func (w *write) String() string {
	text := fmt.Sprintf("w%d %s", w.number, w.kind)
	switch w.kind {
	case send:
		text += fmt.Sprintf(" of %d", len(w.payloads))
	case store:
		text += fmt.Sprintf(" %v for %v, generation %d, forward only %t, if %v", w.to, w.consumer, w.generation, w.forwardOnly, w.onlyIf)
	case claim:
		text += fmt.Sprintf(" of generation %d", w.generation)
	case trim:
		text += fmt.Sprintf(" below %d", w.below)
	}
	if w.identity.HasRequest {
		text += fmt.Sprintf(", client %d request %d", w.identity.Client[0], w.identity.Request)
	}
	if w.identity.HasProducer {
		text += fmt.Sprintf(", producer %+v", w.identity.Producer)
	}
	if w.sync {
		text += ", synced"
	}
	return text
}
