package cluster

import (
	"context"
	"slices"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (n *Node) addHandlers() {
	n.Server.Admit = n.Await
	relay.Handle(&n.Server, methodCommit, func(_ context.Context, call *relay.Incoming, _ *struct{}) (committed, error) {
		return n.commitHere(call.Payload)
	})
	relay.Handle(&n.Server, methodPosition, func(context.Context, *relay.Incoming, *struct{}) (uint64, error) {
		return n.positionHere()
	})
	relay.Handle(&n.Server, methodFence, func(context.Context, *relay.Incoming, *struct{}) (struct{}, error) {
		n.fenceHere()
		return struct{}{}, nil
	})
	relay.Handle(&n.Server, methodWrite, n.serveWrite)
	relay.Handle(&n.Server, methodPlan, func(_ context.Context, _ *relay.Incoming, q *Question) (Place, error) { return n.placeHere(q) })
	relay.Handle(&n.Server, methodSurvey, func(_ context.Context, _ *relay.Incoming, keys *[]core.Key) ([]Report, error) {
		return n.surveyHere(*keys), nil
	})
	relay.Handle(&n.Server, methodStanding, func(_ context.Context, call *relay.Incoming, _ *struct{}) (standing, error) {
		return n.standingHere(call.From), nil
	})
}

// run waits for a request to the local kernel. after, unless nil, is called inside the shard.
func (n *Node) run(request core.Request, call *core.Call, after func()) error {
	done := make(chan struct{})
	call.Done = func() {
		if after != nil && call.Status == wire.StatusOK {
			after()
		}
		close(done)
	}
	n.kernel.Submit(request)
	if <-done; call.Status != wire.StatusOK {
		return n.Explain(call.Key, call.Status)
	}
	return nil
}

// Await waits a short while for the local catalog to reach a position.
func (n *Node) Await(ctx context.Context, position uint64) error {
	if n.Catalog.Position() >= position {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lagTime)
	defer cancel()
	if !n.Catalog.Await(ctx, position) {
		return wire.StatusNotAccepted
	}
	return nil
}

// CatchUp returns once the local catalog has every command that was
// acknowledged, on any node, before the call.
func (n *Node) CatchUp(ctx context.Context) error {
	var position uint64
	err := n.AtLeader(ctx, Errand{Effect: Reads}, func(leader string) (err error) {
		if leader == n.Name {
			position, err = n.positionHere()
		} else {
			position, err = Ask[uint64](ctx, n, leader, 0, relay.Call[struct{}]{Method: methodPosition})
		}
		return err
	})
	if err != nil {
		return err
	}
	return n.Await(ctx, position)
}

func (n *Node) positionHere() (uint64, error) {
	var plan core.Plan
	err := n.run(&plan, &plan.Call, nil)
	return n.Catalog.Position(), err
}

// committed is an outcome with all that the catalog does not store of it.
type committed struct {
	Outcome          catalog.Outcome
	Recorded, Repeat bool
	Position         uint64
}

// Commit has the catalog's leader log a command, and returns once it is applied here too.
func (n *Node) Commit(command *catalog.Command) (catalog.Outcome, error) {
	body, errand := command.Encode(), Errand{Effect: Once}
	if command.Login != nil || command.EndSessions != nil {
		errand.Effect = Repeatable // a second session is only an orphan, which its lease ends
	}
	var done committed
	err := n.AtLeader(n.life, errand, func(leader string) (err error) {
		if leader == n.Name {
			done, err = n.commitHere(body)
		} else {
			done, err = Ask[committed](n.life, n, leader, 0, relay.Call[struct{}]{Method: methodCommit, Payload: body})
		}
		return err
	})
	switch {
	case err != nil:
		return catalog.Outcome{}, err
	case n.Await(n.life, done.Position) != nil:
		return catalog.Outcome{}, wire.StatusOutcomeUnknown
	}
	done.Outcome.Recorded, done.Outcome.Repeat = done.Recorded, done.Repeat
	return done.Outcome, nil
}

func (n *Node) commitHere(body []byte) (done committed, err error) {
	request := &core.Command{Body: body}
	err = n.run(request, &request.Call, func() {
		outcome := n.Catalog.LastOutcome()
		done = committed{outcome, outcome.Recorded, outcome.Repeat, n.Catalog.Position()}
	})
	return done, err
}

// Fence returns once the partitions that a command buried can acknowledge nothing
// more, as a majority of each one's replicas has applied it. Every other node that
// is up has then applied it too. buried may be nil.
func (n *Node) Fence(buried *catalog.Quorums) error {
	n.fenceHere()
	silent := Tell(n, methodFence, struct{}{})
	if buried != nil && slices.ContainsFunc(*buried, func(q catalog.Quorum) bool { return !q.MetWithout(silent) }) {
		return wire.StatusOutcomeUnknown
	}
	return nil
}

func (n *Node) fenceHere() {
	fenced := make(chan struct{})
	n.kernel.Fence(func() { close(fenced) })
	<-fenced
}
