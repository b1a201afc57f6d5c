package relay

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"reflect"
	"sync"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The bounds on the calls of one stream that are under way. Past them, a call
// gets [wire.StatusNotAccepted].
const (
	maxCalls = 8192
	maxBytes = 192 << 20
)

// Server answers other nodes. Its handlers are all added before it serves.
type Server struct {
	// Admit comes before each handler, with the call's position. Its error is the answer.
	Admit    func(ctx context.Context, position uint64) error
	Handlers map[Method]Handler
}

// Handler answers a method. [Handle] makes one.
type Handler struct {
	// Request and Answer travel as JSON, so the names of their fields cannot change.
	Request, Answer reflect.Type
	run             func(context.Context, *Incoming, []byte) ([]byte, error)
}

// Incoming is a call that is being answered.
type Incoming struct {
	From string
	// Payload is the handler's to change, until it returns.
	Payload []byte
	// Reply is the payload of a successful answer.
	Reply []core.Part
	// Written, unless nil, is called once the answer has left.
	Written func()
}

// Handle adds a method. Each call has a goroutine of its own, so calls keep no
// order. A handler's error must be a [wire.Status].
func Handle[Q, A any](s *Server, method Method, handle func(context.Context, *Incoming, *Q) (A, error)) {
	if s.Handlers == nil {
		s.Handlers = map[Method]Handler{}
	}
	run := func(ctx context.Context, call *Incoming, fields []byte) ([]byte, error) {
		var request Q
		if json.Unmarshal(fields, &request) != nil {
			return nil, wire.StatusInvalidFormat
		}
		answer, err := handle(ctx, call, &request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(answer)
	}
	s.Handlers[method] = Handler{reflect.TypeFor[Q](), reflect.TypeFor[A](), run}
}

// serving is one stream's calls.
type serving struct {
	*stream
	mu      sync.Mutex
	cancels map[uint64]context.CancelFunc
	bytes   int
}

// Serve returns, having closed conn, once that has broken or ctx is done, and
// the calls under way have been answered.
func (s *Server) Serve(ctx context.Context, from string, conn net.Conn) {
	defer conn.Close()
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(longAgo) })()

	on := &serving{stream: newStream(conn), cancels: map[uint64]context.CancelFunc{}}
	for {
		h, err := on.readHeader()
		if err != nil {
			return
		}
		callCtx := on.begin(ctx, h)
		if callCtx == nil {
			if _, err := on.in.Discard(h.fields + h.payload); err != nil {
				return
			}
			if Method(h.code) != cancelCall {
				on.write(nil, header{id: h.id, code: uint32(wire.StatusNotAccepted)}, nil)
			}
			continue
		}
		body, err := on.readBody(h)
		if err != nil {
			return
		}
		calls.Go(func() {
			defer on.finish(h)
			defer body.Release()
			s.answer(callCtx, on.stream, h, body.Bytes[:h.fields], &Incoming{From: from, Payload: body.Bytes[h.fields:]})
		})
	}
}

// begin returns nil for a frame that starts no call.
func (on *serving) begin(ctx context.Context, h header) context.Context {
	on.mu.Lock()
	defer on.mu.Unlock()
	switch cancel := on.cancels[h.id]; {
	case cancel != nil:
		cancel()
	case Method(h.code) != cancelCall && len(on.cancels) < maxCalls && on.bytes+h.fields+h.payload <= maxBytes:
		on.bytes += h.fields + h.payload
		ctx, on.cancels[h.id] = context.WithCancel(ctx)
		return ctx
	}
	return nil
}

func (on *serving) finish(h header) {
	on.mu.Lock()
	defer on.mu.Unlock()
	on.cancels[h.id]()
	delete(on.cancels, h.id)
	on.bytes -= h.fields + h.payload
}

func (s *Server) answer(ctx context.Context, to *stream, h header, fields []byte, call *Incoming) {
	var err error = wire.StatusFeatureUnavailable
	if handle := s.Handlers[Method(h.code)].run; handle != nil {
		if err = s.Admit(ctx, h.position); err == nil {
			fields, err = handle(ctx, call, fields)
		}
	}
	if call.Written != nil {
		defer call.Written()
	}
	if err == nil {
		to.write(nil, header{id: h.id}, fields, call.Reply...)
		return
	}
	status := wire.StatusError
	errors.As(err, &status)
	to.write(nil, header{id: h.id, code: uint32(status)}, nil)
}
