package dispatch

import (
	"context"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Request is one request and its reply. It serves for many in turn.
type Request struct {
	Header wire.RequestHeader
	// Body may be changed by handling it.
	Body []byte
	// OnStall, unless nil, is called before each wait that does not yield.
	OnStall func()

	client *Client
	caller *store.Caller
	// life ends when its reply is no longer worth a wait.
	life context.Context
	// onYield hands the connection to another reader.
	onYield   func()
	cancelled chan struct{}
	handling

	// out is the reply's header and fields. The messages of sources follow it.
	out     []byte
	sources []source
	parts   []core.Part
	// These save the hot path an allocation each.
	append core.Append
	store  core.StoreOffset
	sent   wire.Sent
	polled wire.Polled
}

// handling is what is found out about one request.
type handling struct {
	dialect  wire.Dialect
	mayYield bool
	// forwarded says that its outcome is that of its partition's leader, and
	// mayCancel that it was made cancellable before its handler ran.
	forwarded, mayCancel bool
	// waited says that a read waited for messages, or may have on another node.
	waited  bool
	session *catalog.Session
	// needs is the right that was checked, and view is where stream and topic,
	// if the request names them, were found.
	needs  wire.Rights
	view   *catalog.View
	stream *catalog.Stream
	topic  *catalog.Topic

	reply wire.ReplyHeader
	// receipt is that of a catalog write, and created what the write has to
	// show that no receipt keeps.
	receipt store.Receipt
	created wire.Body
	// place, unless nil, is where it has one of the client's places for a loaded read.
	place chan struct{}
	// charged is how much of the replies' budget it has.
	charged int
	// relayAllowance is that of the node that forwarded it, which has to hold all of the reply.
	relayAllowance int
	// noWait says that that node keeps budget for the reply, and so wants it at once.
	noWait bool
}

// NewRequest returns an empty request. Handling it calls yield at most once,
// just before it would keep the connection's next request waiting.
func (c *Client) NewRequest(life context.Context, yield func()) *Request {
	r := &Request{client: c, caller: c.Store.NewCaller(), life: life, onYield: yield, cancelled: make(chan struct{}, 1)}
	r.caller.BeforeWait = r.yield
	return r
}

func (r *Request) yield() {
	if r.mayYield {
		r.mayYield = false
		r.onYield()
	} else {
		r.stall()
	}
}

// stall comes before a wait during which the request may keep the connection.
func (r *Request) stall() {
	if r.OnStall != nil {
		r.OnStall()
	}
}

// respond adds to the reply's body.
func (r *Request) respond(body wire.Body) (err error) {
	r.out, err = wire.Append(r.out, r.dialect, body)
	return err
}

// begin starts a successful reply with no payload.
func (r *Request) begin() {
	r.out = append(r.out[:0], make([]byte, wire.HeaderSize)...)
	r.out = wire.AppendResult(r.out, r.Header.Operation, wire.StatusOK)
}

// commitAt marks the reply as the final outcome of a write.
func (r *Request) commitAt(position uint64) {
	r.reply.Commit, r.reply.Committed = position, r.dialect != wire.V011
}

// frame returns the whole reply.
func (r *Request) frame() []core.Part {
	r.parts, r.reply.Size = append(r.parts[:0], core.Part{Bytes: r.out}), uint32(len(r.out))
	for i := range r.sources {
		r.parts = r.sources[i].batches.AppendParts(r.parts)
		r.reply.Size += uint32(r.sources[i].batches.Bytes)
	}
	r.reply.Put(r.out)
	r.chargeReply()
	return r.parts
}

// The most that a request keeps for its next use.
const (
	maxKeptBytes   = 4 << 10
	maxKeptSources = 16
)

// Release gives back what the reply held, once it is written.
func (r *Request) Release() {
	r.dropSources()
	r.giveUpPlace()
	r.charge(0)
	clear(r.parts)
	if cap(r.out) > maxKeptBytes || cap(r.sources) > maxKeptSources {
		r.out, r.sources, r.parts = nil, nil, nil
	}
	r.Body, r.handling, r.append = nil, handling{}, core.Append{}
}

func (r *Request) dropSources() {
	for i := range r.sources {
		r.sources[i].batches.Release()
		r.sources[i] = source{batches: r.sources[i].batches}
	}
	r.sources = r.sources[:0]
}
