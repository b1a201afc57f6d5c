package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/callers"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// brokerTimeout bounds each request to the broker that is not a long poll.
const brokerTimeout = 30 * time.Second

// call is one HTTP request.
type call struct {
	*API
	w        http.ResponseWriter
	r        *http.Request
	route    *route
	segments []string
	// status, unless 0, replaces the route's.
	status int

	credential module.Credential
	caller     *callers.Caller
	// heard is set once the broker has answered this request's caller.
	heard bool
	// overdrawn is set while it has the body budget's overdraft.
	overdrawn bool

	// What the request is about. item and name are the path's last part, if that
	// is neither a stream nor a topic; a create or an update sets name anew.
	topic     wire.TopicRef
	item      wire.Identifier
	name      string
	partition uint32

	releases []func()
}

func (c *call) atFinish(release func()) { c.releases = append(c.releases, release) }

func (c *call) finish() {
	for _, release := range slices.Backward(c.releases) {
		release()
	}
}

// within bounds a wait, which also ends when the client leaves or the API closes.
func (c *call) within(timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(c.r.Context(), timeout)
	disarm := context.AfterFunc(c.life, cancel)
	return ctx, func() {
		disarm()
		cancel()
	}
}

// do makes one request of the broker. The HTTP client's leaving does not cancel
// it, as a frame that is cut short would cost the caller's other requests their link.
func (c *call) do(command wire.Command, fence wire.Fence, body wire.Body) ([]byte, error) {
	var header wire.RequestHeader
	if header.SetCommand(command); header.Operation != wire.OperationRead {
		// The broker answers a write from a revoked session by hanging up, which leaves it in doubt.
		if err := c.checkSession(); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(c.life, brokerTimeout)
	defer cancel()
	return c.doWithin(ctx, command, fence, body)
}

func (c *call) doWithin(ctx context.Context, command wire.Command, fence wire.Fence, body wire.Body) ([]byte, error) {
	payload, err := c.caller.Do(ctx, command, fence, body)
	if err != nil {
		return nil, c.explain(err)
	}
	c.heard = true
	return payload, nil
}

func (c *call) checkSession() (err error) {
	if !c.heard {
		_, err = c.do(wire.CommandPing, wire.Fence{}, nil)
	}
	return err
}

// change makes a request that has no reply.
func (c *call) change(command wire.Command, body wire.Body) (nothing, error) {
	_, err := c.do(command, wire.Fence{}, body)
	return nothing{}, err
}

type bodyOf[B any] interface {
	*B
	wire.Body
}

func decode[B any, P bodyOf[B]](payload []byte) (P, error) {
	reply := P(new(B))
	if err := wire.Decode(payload, wire.V012, reply); err != nil {
		return nil, fmt.Errorf("decoding the broker's %T: %w", reply, err)
	}
	return reply, nil
}

// ask makes a request, and converts its reply with show.
func ask[B, R any, P bodyOf[B]](c *call, command wire.Command, body wire.Body, show func(P) R) (R, error) {
	return find(c, command, body, show, "")
}

// find is ask for a command whose empty reply means that there is no such thing.
func find[B, R any, P bodyOf[B]](c *call, command wire.Command, body wire.Body, show func(P) R, thing string) (none R, err error) {
	payload, err := c.do(command, wire.Fence{}, body)
	if err != nil {
		return none, err
	}
	if len(payload) == 0 && thing != "" {
		return none, fault.HTTP(http.StatusNotFound, "no such %s", thing)
	}
	reply, err := decode[B, P](payload)
	if err != nil {
		return none, err
	}
	return show(reply), nil
}

// inPartition runs a request under the fence that the HTTP client gave. Without
// one it means the partition's present history, and follows a purge.
func (c *call) inPartition(id uint32, given wire.Fence, run func(wire.Fence) ([]byte, error)) ([]byte, error) {
	if c.partition = id; given.Incarnation != 0 {
		return run(given)
	}
	for range 3 {
		route, err := c.routeOf(id)
		if err != nil {
			return nil, err
		}
		payload, err := run(wire.Fence{Incarnation: route.Incarnation})
		if !is(err, wire.StatusWrongIncarnation) {
			return payload, err
		}
	}
	return nil, fault.New(wire.StatusNotAccepted, "not applied: the partition keeps being purged or created anew")
}

func (c *call) routeOf(id uint32) (wire.Route, error) {
	c.partition = id
	return ask(c, wire.CommandRoute, &wire.PartitionRef{TopicRef: c.topic, Partition: id}, func(r *wire.Route) wire.Route { return *r })
}

// is says whether err is the refusal for one of the statuses.
func is(err error, statuses ...wire.Status) bool {
	refusal, worded := errors.AsType[*fault.Error](err)
	return worded && slices.Contains(statuses, wire.Status(refusal.ID))
}

// explain words a failure of the caller's client.
func (c *call) explain(err error) *fault.Error {
	status, answered := errors.AsType[wire.Status](err)
	cause := "it did not answer in time"
	if answered {
		cause = fault.Text(status)
	} else if !errors.Is(err, context.DeadlineExceeded) {
		cause = "the link to it was lost"
	}
	switch {
	case errors.Is(err, client.ErrOutcomeUnknown) && status == wire.StatusNotAccepted:
		return fault.New(wire.StatusOutcomeUnknown, "the broker may or may not have applied the request, and cannot tell just now")
	case errors.Is(err, client.ErrOutcomeUnknown):
		return fault.New(wire.StatusOutcomeUnknown, "the broker may or may not have applied the request: %s", cause)
	case !answered:
		return fault.New(wire.StatusNotAccepted, "the broker did not apply the request: %s", cause)
	case status == wire.StatusInvalidToken || status == wire.StatusUnauthenticated || status == wire.StatusStaleClient:
		c.callers.Forget(c.caller)
		return c.explainCredential(module.ErrBadCredential)
	}
	return fault.New(status, "%s", c.reason(status))
}
