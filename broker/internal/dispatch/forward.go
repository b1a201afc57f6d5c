package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/broker/internal/tiering"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// forwarded goes to a partition's leader with a request's header and body. It
// names what the request resolved, so that it cannot land in anything newer.
type forwarded struct {
	Dialect wire.Dialect
	// Member is the session that counts in groups.
	Session, Member uint64
	Topic           catalog.Target
	Key             core.Key
	// Allowance is how large a reply the forwarding node has memory for.
	Allowance int
	// NoWait has a read that would wait for messages say so instead.
	NoWait bool `json:",omitempty"`
}

var errWouldWait = errors.New("the read would have to wait")

// served comes back with the reply's body.
type served struct {
	Commit    uint64 `json:",omitempty"`
	Committed bool   `json:",omitempty"`
	WouldWait bool   `json:",omitempty"`
}

// forward serves a request here or on another node, whichever leads its partition.
// The whole request goes, as the leader also knows what a group's members were served.
func (r *Request) forward(command *command, body wire.Body, key core.Key) error {
	errand := cluster.Errand{Key: key, Effect: effectOf(command, body), Since: time.Now(), BeforeWait: r.yield}
	if command.kind == partitionWrite {
		defer r.takeLane(key)()
	}
	// From here on, the leader's catalog has the last word.
	r.forwarded = true
	return r.caller.Cluster.AtLeader(r.life, errand, func(leader string) error {
		if r.startOver(); leader != r.caller.Cluster.Name {
			return r.askLeader(leader, body, key)
		}
		err := command.run(r, body)
		r.forwarded = !mayBeStale(err)
		return err
	})
}

func effectOf(command *command, body wire.Body) cluster.Effect {
	if command.kind == partitionWrite {
		return cluster.Repeatable
	}
	if readOf(body).commits {
		return cluster.Once
	}
	return cluster.Reads
}

// readTerms is zero for a request that reads no messages.
type readTerms struct {
	commits  bool
	wait     time.Duration
	maxBytes uint32
}

func readOf(body wire.Body) readTerms {
	switch body := body.(type) {
	case *wire.Poll:
		return readTerms{body.AutoCommit, 0, maxReplyBytes}
	case *wire.LongPoll:
		return readTerms{body.AutoCommit, waitOf(body.WaitMicros), body.MaxBytes}
	case *wire.Fetch:
		return readTerms{body.AutoCommit, waitOf(body.WaitMicros), body.MaxBytes}
	}
	return readTerms{}
}

func (r *Request) askLeader(leader string, body wire.Body, key core.Key) error {
	ctx, terms := context.Background(), readOf(body)
	wait := terms.wait
	_, reads := body.(*wire.Poll)
	if reads {
		r.takePlace(nil, r.client.loaded)
	} else if reads = r.isCancellable(); reads {
		var end func()
		ctx, end = r.untilCancelled()
		defer end()
	}
	if reads {
		wait += tiering.ColdTimeout
	}
	frame := append(make([]byte, wire.HeaderSize, wire.HeaderSize+len(r.Body)), r.Body...)
	r.Header.Put(frame)
	r.out = r.out[:wire.HeaderSize]
	ask := func(allowance int, noWait bool) (served, error) {
		return cluster.Ask[served](ctx, r.caller.Cluster, leader, wait, relay.Call[forwarded]{
			Method: cluster.MethodRequest, Payload: frame, Bulk: reads, Into: &r.out,
			Fields: forwarded{r.dialect, r.session.Number, r.member().Number, r.topic.Target, key, allowance, noWait},
		})
	}
	done, err := ask(r.reserve(int(min(terms.maxBytes, maxReplyBytes)), true), terms.wait > 0)
	if r.waited = err == nil && done.WouldWait; r.waited {
		// An idle read holds none of the budget, so its reply may have only what any may.
		r.charge(0)
		done, err = ask(minAllowance, false)
	}
	r.reply.Commit, r.reply.Committed = done.Commit, done.Committed
	if ctx.Err() != nil && (errors.Is(err, relay.ErrNotSent) || errors.Is(err, relay.ErrNoReply) && !terms.commits) {
		return wire.StatusNotAccepted
	}
	return err
}

// ServePeers has the dispatcher answer the other nodes of its cluster.
func (d *Dispatcher) ServePeers() {
	node := d.Store.Cluster
	relay.Handle(&node.Server, cluster.MethodRequest, d.serveForwarded)
	relay.Handle(&node.Server, cluster.MethodBackup, d.serveBackup)
	node.FindTime = func(ctx context.Context, plan *core.Plan, notBefore uint64) (uint64, error) {
		if d.Early.Load() {
			return 0, wire.StatusNotPrimary
		}
		r := newClient(d, 0, Origin{}).NewRequest(ctx, nil)
		if r.stream = d.Store.Catalog.View().Streams.ByID(plan.Key.Stream); r.stream != nil {
			r.topic = r.stream.Topics.ByID(plan.Key.Topic)
		}
		if r.topic == nil {
			return 0, wire.StatusWrongIncarnation
		}
		return r.offsetAt(plan, notBefore)
	}
}

// serveForwarded stands in for the client's connection, for one request.
func (d *Dispatcher) serveForwarded(ctx context.Context, call *relay.Incoming, f *forwarded) (served, error) {
	switch {
	case len(call.Payload) < wire.HeaderSize:
		return served{}, wire.StatusInvalidFormat
	case d.Early.Load():
		return served{}, wire.StatusNotPrimary // so that its node holds it
	}
	r := newClient(d, 0, Origin{}).NewRequest(ctx, nil)
	call.Written = r.Release
	r.Header, r.Body, r.dialect = wire.ParseRequestHeader(call.Payload), call.Payload[wire.HeaderSize:], f.Dialect
	r.begin()
	command := commands[r.Header.Command()]
	if command.newBody == nil {
		return served{}, wire.StatusInvalidCommand
	}
	body := command.newBody()
	if err := wire.Decode(r.Body, r.dialect, body); err != nil {
		return served{}, err
	}
	err := r.runForwarded(&command, body, f)
	if errors.Is(err, errWouldWait) {
		return served{WouldWait: true}, nil
	} else if err != nil {
		return served{}, r.statusOf(err)
	}
	call.Reply = r.frame()
	call.Reply[0].Bytes = call.Reply[0].Bytes[wire.HeaderSize:]
	return served{Commit: r.reply.Commit, Committed: r.reply.Committed}, nil
}

func (r *Request) runForwarded(command *command, body wire.Body, f *forwarded) error {
	known := r.caller.Catalog
	member := known.Session(f.Member)
	if r.session = known.Session(f.Session); r.session == nil || member == nil {
		return wire.StatusNotAccepted // its own node will hear that it has ended, and knows how to say so
	}
	r.client.attached.Store(member)
	var status wire.Status
	r.view, r.needs, r.forwarded, r.relayAllowance = known.View(), command.needs, true, f.Allowance
	r.noWait = f.NoWait
	switch r.stream, r.topic, status = r.view.Find(f.Topic); {
	case status != wire.StatusOK:
		return status
	case !r.holds(r.needs, f.Topic):
		return wire.StatusUnauthorized
	case r.view.PlacementOf(f.Key) == nil:
		return wire.StatusWrongIncarnation
	}
	return command.run(r, body)
}

// appendAtLeader is appendOnce for a client that does not route its sends.
func (r *Request) appendAtLeader(key core.Key, earlier []core.Key, by wire.PartitioningKind) error {
	a, errand := &r.append, cluster.Errand{Since: time.Now(), BeforeWait: r.yield}
	if by != wire.PartitionByID {
		errand.Among = len(r.topic.Partitions)
	}
	r.forwarded = true
	defer r.takeLane(key)()
	a.OnlyRepeat = true
	for _, a.Key = range earlier {
		if err := r.caller.Cluster.Write(errand, a, &a.Write); !isAny(err, wire.StatusNotFound) {
			return err
		}
	}
	a.OnlyRepeat, a.Key = false, key
	return r.caller.Cluster.Write(errand, a, &a.Write)
}
