package cluster

import (
	"context"

	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// write is a kernel's write on its way to another node: an offset, a claim, or
// else the batch in the payload.
type write struct {
	Key        core.Key
	Identity   core.Identity
	Among      int          `json:",omitempty"`
	Sync       bool         `json:",omitempty"`
	OnlyRepeat bool         `json:",omitempty"`
	Offset     *offsetWrite `json:",omitempty"`
	Claim      *claimWrite  `json:",omitempty"`
}

type offsetWrite struct {
	Consumer               core.Consumer
	Generation             uint64
	To                     core.Stored
	Unchecked, ForwardOnly bool
	If                     *core.Stored
}

type claimWrite struct {
	Group      uint32
	Generation uint64
}

type written struct {
	Index, Offset uint64
	Repeat        bool `json:",omitempty"`
}

// Write runs an Append, a StoreOffset or a Claim, whose Write is given beside it,
// on its partition's leader. It must be harmless to repeat. errand's Key and
// Effect are filled in.
func (n *Node) Write(errand Errand, request core.Request, w *core.Write) error {
	call := relay.Call[write]{Method: methodWrite, Fields: write{Key: w.Key, Identity: w.Identity, Among: errand.Among, Sync: w.Sync}}
	var unstamped [wire.BatchHeaderSize]byte
	switch r := request.(type) {
	case *core.Append:
		call.Fields.OnlyRepeat, call.Payload, call.Bulk = r.OnlyRepeat, r.Batch.Bytes(), true
		copy(unstamped[:], call.Payload)
	case *core.StoreOffset:
		call.Fields.Offset = &offsetWrite{r.Consumer, r.Generation, r.To, r.Unchecked, r.ForwardOnly, r.If}
	case *core.Claim:
		call.Fields.Claim = &claimWrite{r.Group, r.Generation}
	default:
		panic("cluster: this write cannot be forwarded")
	}
	errand.Key, errand.Effect = w.Key, Repeatable
	return n.AtLeader(n.life, errand, func(leader string) error {
		// An earlier attempt here may have stamped the batch, which would hide that it is a repeat.
		copy(call.Payload, unstamped[:])
		if w.Identity = call.Fields.Identity; leader == n.Name {
			if errand.BeforeWait != nil {
				errand.BeforeWait()
			}
			return n.writeHere(request, w, errand.Among)
		}
		done, err := Ask[written](n.life, n, leader, 0, call)
		w.Result.Index, w.Result.Offset, w.Repeat = done.Index, done.Offset, done.Repeat
		return err
	})
}

// writeHere refuses a send that was overtaken by a resize. Its repeat may have
// looked for it here, not found it, and gone to another partition.
func (n *Node) writeHere(request core.Request, w *core.Write, among int) error {
	if view := n.Catalog.View(); among != 0 && view.PlacementOf(w.Key) != nil && len(view.Streams.ByID(w.Key.Stream).Topics.ByID(w.Key.Topic).Partitions) != among {
		return wire.StatusNotAccepted
	}
	return n.run(request, &w.Call, nil)
}

func (n *Node) serveWrite(_ context.Context, call *relay.Incoming, w *write) (written, error) {
	run := func(request core.Request, to *core.Write) (written, error) {
		to.Key, to.Identity, to.Sync = w.Key, w.Identity, w.Sync
		err := n.writeHere(request, to, w.Among)
		return written{to.Result.Index, to.Result.Offset, to.Repeat}, err
	}
	if o := w.Offset; o != nil {
		store := &core.StoreOffset{Consumer: o.Consumer, Generation: o.Generation, To: o.To, Unchecked: o.Unchecked, ForwardOnly: o.ForwardOnly, If: o.If}
		return run(store, &store.Write)
	}
	if w.Claim != nil {
		claim := &core.Claim{Group: w.Claim.Group, Generation: w.Claim.Generation}
		return run(claim, &claim.Write)
	}
	batch, err := wire.VerifyBatch(call.Payload)
	if err != nil {
		return written{}, wire.StatusNotAccepted // it was sound when it left the other node
	}
	add := &core.Append{Batch: batch, OnlyRepeat: w.OnlyRepeat}
	return run(add, &add.Write)
}

// Question asks for a consumer's place in a partition.
type Question struct {
	Key      core.Key
	Consumer core.Consumer
	// Time, unless nil, also asks for the first offset that was stored at or after it.
	Time *uint64
}

// Place answers a Question.
type Place struct {
	Start, End, AtTime uint64
	Stored             core.Stored
}

// TimeFinder returns the first offset whose message is not older than a time.
type TimeFinder func(plan *core.Plan, notBefore uint64) (uint64, error)

// PlaceIn answers a question from a plan that was made for it.
func PlaceIn(plan *core.Plan, q *Question, findTime TimeFinder) (place Place, err error) {
	place = Place{Start: plan.Start, End: plan.End, Stored: plan.Stored}
	if q.Time != nil {
		place.AtTime, err = findTime(plan, *q.Time)
	}
	return place, err
}

// Place asks a partition's leader.
func (n *Node) Place(q *Question) (place Place, err error) {
	err = n.AtLeader(n.life, Errand{Key: q.Key, Effect: Reads}, func(leader string) (err error) {
		if leader == n.Name {
			place, err = n.placeHere(q)
		} else {
			place, err = Ask[Place](n.life, n, leader, 0, relay.Call[*Question]{Method: methodPlan, Fields: q})
		}
		return err
	})
	return place, err
}

func (n *Node) placeHere(q *Question) (Place, error) {
	plan := &core.Plan{Call: core.Call{Key: q.Key}, Consumer: q.Consumer}
	if err := n.run(plan, &plan.Call, nil); err != nil {
		return Place{}, err
	}
	return PlaceIn(plan, q, func(plan *core.Plan, notBefore uint64) (uint64, error) { return n.FindTime(n.life, plan, notBefore) })
}
