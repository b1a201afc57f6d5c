package dispatch

import (
	"encoding/binary"
	"errors"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Handle answers the request. The reply is valid until Release, and is empty
// only for a cancel.
func (r *Request) Handle() []core.Part {
	r.dialect, r.reply = r.client.dialect(), r.Header.Reply()
	r.begin()
	began := r.client.Metrics.Now()
	reply := r.conclude(r.serve())
	r.client.Metrics.Answered(r.operation(), began)
	return reply
}

// Refuse answers a frame whose body will not be read. A sound request that is
// too large only for a client without a session is told to log in.
func (r *Request) Refuse(sound bool) []core.Part {
	r.dialect, r.reply = r.client.dialect(), r.Header.Reply()
	r.begin()
	if sound && commands[r.Header.Command()].kind != entrance {
		return r.conclude(r.turnAway())
	}
	return r.conclude(wire.StatusInvalidFormat)
}

// PutOff answers a request for whose body there was no room.
func (r *Request) PutOff() []core.Part {
	r.dialect, r.reply = r.client.dialect(), r.Header.Reply()
	r.begin()
	return r.conclude(wire.StatusNotAccepted)
}

// eviction and errNoReply are the two answers that are not a reply.
type eviction wire.EvictionReason

func (e eviction) Error() string { return wire.EvictionReason(e).Status().Error() }

var errNoReply = errors.New("the request has no reply")

func (r *Request) conclude(err error) []core.Part {
	if err == nil {
		return r.frame()
	}
	r.dropSources()
	r.out = r.out[:wire.HeaderSize]
	if errors.Is(err, errNoReply) {
		return nil
	}
	err = r.neverTakeBack(err)
	if reason, is := errors.AsType[eviction](err); is {
		r.client.Metrics.Failed(wire.EvictionReason(reason).Status())
		frame := wire.Eviction{Client: r.Header.Client, Reason: wire.EvictionReason(reason)}
		if frame.Reason == wire.EvictBadVersion {
			frame.Oldest, frame.Newest = wire.V011, wire.V012
		}
		frame.Put(r.out)
		return append(r.parts[:0], core.Part{Bytes: r.out})
	}
	status := r.statusOf(err).In(r.dialect)
	r.client.Metrics.Failed(status)
	if r.reply.Committed {
		r.out = wire.AppendResult(r.out, r.Header.Operation, status)
	} else {
		r.reply.Status = status
	}
	return r.frame()
}

func (r *Request) statusOf(err error) wire.Status {
	if status, is := errors.AsType[wire.Status](err); is {
		return status
	}
	r.client.Logger.Error("a request failed", "command", r.Header.Command(), "error", err)
	return wire.StatusError
}

// neverTakeBack keeps an outcome unknown when its repeat is turned away. Told
// "not applied", or evicted, a 0.11 client would send it again under a new
// number. Several may be in doubt at once, so all up to the highest count as such.
func (r *Request) neverTakeBack(err error) error {
	if r.dialect != wire.V011 || r.Header.Operation == wire.OperationRead || r.Header.Request == 0 {
		return err
	}
	status, _ := errors.AsType[wire.Status](err)
	c := r.client
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case status == wire.StatusOutcomeUnknown:
		c.unsure = max(c.unsure, r.Header.Request)
	case r.Header.Request > c.unsure:
	case status.In(r.dialect) == wire.StatusNotAccepted, errors.Is(err, eviction(wire.EvictNoSession)):
		return wire.StatusOutcomeUnknown
	}
	return err
}

func (r *Request) serve() error {
	command := commands[r.Header.Command()]
	r.session = r.client.session.Load()
	live := r.session != nil && r.session.Ended() == 0
	if live && !r.session.Heard.Load() {
		r.session.Heard.Store(true)
	}
	switch {
	case command.kind == entrance:
		return command.run(r, nil)
	case !live && (command.run != nil || r.Header.Operation == wire.OperationRead):
		return r.turnAway()
	case command.run == nil || command.only != 0 && command.only != r.dialect:
		return wire.StatusInvalidCommand
	}
	if err := r.checkHeader(command.kind); err != nil {
		return err
	}
	var body wire.Body
	if command.newBody != nil {
		body = command.newBody()
		if err := wire.Decode(r.Body, r.dialect, body); err != nil {
			return err
		}
	}

	r.mayYield = r.dialect != wire.V011 || command.kind == partitionWrite
	if r.caller.Cluster != nil {
		escaping := command // so that only a cluster pays for the allocation
		return r.serveInCluster(&escaping, body)
	}
	err := r.admit(&command, body)
	if err == nil {
		err = command.run(r, body)
	}
	return r.finish(&command, body, err)
}

func (r *Request) finish(command *command, body wire.Body, err error) error {
	switch {
	case command.kind == catalogWrite:
		return r.settle(command, body, err)
	case err != nil && command.onFailure != nil:
		return command.onFailure(r, body, err)
	}
	return err
}

// turnAway answers a client that has no session.
func (r *Request) turnAway() error {
	switch session := r.client.session.Load(); {
	case session != nil && !session.Bindable() && session.Ended() == wire.EvictSilent:
		r.client.setSession(nil)
		return eviction(wire.EvictSilent)
	case r.Header.Operation == wire.OperationRead:
		return wire.StatusUnauthenticated
	}
	return eviction(wire.EvictNoSession)
}

func (r *Request) checkHeader(kind kind) error {
	h := &r.Header
	switch {
	case r.dialect == wire.V011:
		h.Fence = wire.Fence{}
		if err := r.checkStamp(); err != nil {
			return err
		}
	case h.Fence.MetadataOp > r.caller.Catalog.Position() && !r.awaitWatermark():
		return wire.StatusNotAccepted
	}
	switch {
	case kind == query:
	case h.Client == wire.ClientID{} || h.Session == 0 || h.Request == 0:
		return wire.StatusInvalidCommand
	case r.dialect != wire.V011 && h.Session != r.session.Number:
		return wire.StatusWrongSession // under this session, a repeat would pass as new
	}
	return nil
}

// checkStamp verifies the hash that a 0.11 client may give of a body.
func (r *Request) checkStamp() error {
	var stamp [16]byte
	if r.Header.Checksum == stamp {
		return nil
	}
	if binary.LittleEndian.PutUint64(stamp[:], wire.Checksum(r.Body)); r.Header.Checksum != stamp {
		return wire.StatusInvalidFormat
	}
	return nil
}

// identity is what makes a repeat of a partition write known.
func (r *Request) identity() core.Identity {
	return core.Identity{
		HasRequest: true, MatchContent: r.dialect == wire.V011,
		Client: r.session.Client, Session: r.session.Number, Request: r.Header.Request,
	}
}

// member returns the session that counts in consumer groups.
func (r *Request) member() *catalog.Session {
	if attached := r.client.attached.Load(); attached != nil {
		return attached
	}
	return r.session
}
