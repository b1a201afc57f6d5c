package consensus_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// A partition is modelled as its end and one stored offset.
type partitionState struct {
	end    uint64
	stored core.Stored
}

type verb string

const (
	sending verb = "send"
	storing verb = "store"
	reading verb = "read"
)

// operation is what a client asked and was told. A send is told its offset, in end.
type operation struct {
	verb verb
	partitionState
	// unanswered operations may have happened, or not.
	unanswered bool
}

var partitionModel = porcupine.Model{
	Init: func() any { return partitionState{} },
	Step: func(before, input, _ any) (bool, any) {
		state, op := before.(partitionState), input.(*operation)
		switch op.verb {
		case sending:
			return op.unanswered || op.end == state.end, partitionState{state.end + 1, state.stored}
		case storing:
			return true, partitionState{state.end, op.stored}
		}
		return op.unanswered || op.partitionState == state, state
	},
}

// history is all that clients did to one incarnation.
type history struct {
	operations []porcupine.Operation
	// payloads has what anyone was told of each offset.
	payloads map[uint64]string
}

// client makes one operation at a time, and repeats it on any node until it is answered.
type client struct {
	*run
	*rand.Rand
	id      int
	count   int
	waiting bool
}

var consumer = core.Consumer{ID: 1}

func (c *client) next() {
	c.waiting = false
	c.clock.AfterFunc(time.Duration(c.IntN(c.pace))*time.Millisecond, func() {
		if topics := c.newest().state.Topics; !c.quitting && len(topics) > 0 {
			c.begin(topics[c.IntN(len(topics))].key())
		} else if !c.quitting {
			c.next()
		}
	})
}

func (c *client) begin(key core.Key) {
	if c.histories[key] == nil {
		c.histories[key] = &history{payloads: map[uint64]string{}}
	}
	c.count++
	h, op := c.histories[key], &operation{verb: [...]verb{sending, sending, storing, reading, reading}[c.IntN(5)], unanswered: true}
	payload, sync := fmt.Sprintf("%d.%d%*s", c.id, c.count, c.IntN(900), ""), c.mode == persisted || c.IntN(4) == 0
	op.stored = core.Stored{Exists: true, Offset: uint64(c.count*10 + c.id)}
	slot := len(h.operations)
	h.operations = append(h.operations, porcupine.Operation{ClientId: c.id, Input: op, Call: c.stamp(), Return: math.MaxInt64})
	answered := func() {
		op.unanswered, h.operations[slot].Return = false, c.stamp()
		c.note("client %d: %v %+v", c.id, key, *op)
		c.saw(string(op.verb))
		c.next()
	}
	c.waiting = true
	c.try(key, func() (core.Request, *core.Call, func()) {
		send := once(key, payload, sync)
		switch op.verb {
		case sending:
			return send, &send.Call, func() {
				if op.end = send.Result.Offset; send.Repeat {
					c.saw("repeat")
				}
				c.told(h, op.end, payload)
				answered()
			}
		case storing:
			store := &core.StoreOffset{Write: send.Write, Consumer: consumer, To: op.stored, Unchecked: true}
			return store, &store.Call, answered
		}
		plan := &core.Plan{Call: send.Call, Consumer: consumer}
		return plan, &plan.Call, func() {
			op.partitionState = partitionState{plan.End, plan.Stored}
			messages, _ := rig.Read(plan, core.Query{Offset: plan.End - min(plan.End, 3), Count: 3, MaxBytes: math.MaxInt32})
			for _, m := range messages {
				c.told(h, m.Offset, m.Payload)
			}
			answered()
		}
	})
}

// try asks some node, or the one that it believes leads. That may be a deposed one.
func (c *client) try(key core.Key, prepare func() (request core.Request, call *core.Call, succeeded func())) {
	if _, live := c.newest().Placement(key); !live && c.newest().state.Index >= key.Incarnation {
		c.next()
		return
	}
	over := false
	again := func() {
		if !over {
			over = true
			c.clock.AfterFunc(time.Duration(c.IntN(150))*time.Millisecond, func() { c.try(key, prepare) })
		}
	}
	m := c.machines[c.IntN(len(c.machines))]
	if m.isUp() && m.status(key).Leader != "" {
		m = c.machine(m.status(key).Leader)
	}
	if !m.isUp() {
		again()
		return
	}
	request, call, succeeded := prepare()
	c.clock.AfterFunc(3*time.Second, again)
	m.submit(request, call, func() {
		switch call.Status {
		case wire.StatusOK:
			if !over {
				over = true
				succeeded()
			}
		case wire.StatusOutcomeUnknown, wire.StatusNotAccepted, wire.StatusNotPrimary, wire.StatusWrongIncarnation:
			c.saw(fmt.Sprint("status ", uint32(call.Status)))
			again()
		default:
			c.Fatalf("%T got %v", request, call.Status)
		}
	})
}

func (r *run) stamp() int64 {
	r.stamps++
	return r.stamps
}

func (r *run) told(h *history, offset uint64, payload string) {
	if earlier, known := h.payloads[offset]; known && earlier != payload && r.mode != reckless {
		r.Fatalf("offset %d held %.8q, and now %.8q", offset, earlier, payload)
	}
	h.payloads[offset] = payload
}
