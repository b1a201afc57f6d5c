package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// style is how a client identifies its writes.
type style int

const (
	anonymous          style = iota
	numbered                 // request receipts, as in protocol 0.12
	matched                  // receipts that must match in content, as in 0.11
	oneNumber                // a 0.11 SDK that gives every request the same number
	keyed                    // idempotency keys
	idempotent               // a producer's sequence, with a new request number for a retry
	idempotentNumbered       // a producer's sequence, and one number for all tries
	styleCount
)

// memory is how many of its writes a client may send again.
const memory = 40

var consumers = []core.Consumer{{ID: 1}, {Name: "audit"}, {Group: true, ID: 1}}

type client struct {
	id       byte
	style    style
	requests uint64
	// catalog is what the client last saw, so its keys may be stale.
	catalog   *rig.State
	producers map[core.Key]wire.Producer
	// unsure are the writes among recent that it has had no definite answer to.
	recent, unsure []*write
}

func newClients(r *rand.Rand) []*client {
	clients := make([]*client, 2+r.IntN(4))
	for i := range clients {
		clients[i] = &client{id: byte(i + 1), style: style(r.IntN(int(styleCount))), catalog: &rig.State{}, producers: map[core.Key]wire.Producer{}}
	}
	return clients
}

// act has a client do one thing.
func (s *simulation) act(c *client) {
	p, r := s.process, s.chance.workload
	if happens(r, 0.7) {
		c.catalog = s.catalog.last
	}
	if len(c.catalog.Live) == 0 || happens(r, s.profile.admin) {
		s.administer(len(c.catalog.Live) == 0)
		return
	}
	switch key, n := pick(r, c.catalog.Live), r.IntN(100); {
	case n < 34:
		s.try(c, s.newSend(c, key))
	case n < 46:
		s.try(c, s.newControlWrite(c, key))
	case n < 68:
		s.retry(c)
	case n < 86:
		s.poll(c, key)
	case n < 95 && len(p.reads) > 0:
		late := p.reads[0]
		p.reads = p.reads[1:]
		s.read(late)
	case n < 98:
		s.watch(key, p.seenEnd[key]+r.Uint64N(6))
	case len(p.watches) > 0:
		s.unwatch(pick(r, p.watches))
	}
}

func (s *simulation) administer(mustCreate bool) {
	r := s.chance.workload
	change := rig.Change{Verb: pick(r, []rig.Verb{rig.Create, rig.Create, rig.Purge, rig.Purge, rig.Delete}), Topic: 1 + r.Uint32N(s.profile.topics)}
	if mustCreate || change.Verb == rig.Create {
		change.Verb, change.Partitions = rig.Create, 1+r.Uint32N(2)
	}
	s.change(change)
}

func (s *simulation) newWrite(c *client, kind kind, key core.Key) *write {
	s.writes++
	w := &write{number: s.writes, kind: kind, key: key, sync: happens(s.chance.workload, s.profile.synced)}
	c.requests++
	switch matches := c.style == matched || c.style == oneNumber; {
	case c.style == keyed && kind == send:
		w.identity = core.Identity{HasKey: true, Client: wire.ClientID{c.id, byte(c.requests), byte(c.requests >> 8)}, Digest: c.requests}
	case c.style == anonymous, c.style == keyed, matches && (kind == claim || kind == trim):
	case c.style == oneNumber:
		w.identity = rig.Receipt(c.id, 1)
		w.identity.MatchContent = true
	default:
		w.identity = rig.Receipt(c.id, c.requests)
		w.identity.MatchContent = matches
	}
	return w
}

func (s *simulation) newSend(c *client, key core.Key) *write {
	r, w := s.chance.workload, s.newWrite(c, send, key)
	for i := range 1 + r.IntN(4) {
		padding := r.IntN(300)
		if happens(r, s.profile.large) {
			padding = r.IntN(80 << 10)
		}
		w.payloads = append(w.payloads, fmt.Sprintf("w%d.%d", w.number, i)+strings.Repeat("-", padding))
	}
	if c.style == idempotent || c.style == idempotentNumbered {
		producer := c.producers[key]
		producer.ID = uint64(c.id)
		w.identity.HasProducer, w.identity.Producer = true, producer
		producer.Sequence += uint32(len(w.payloads))
		c.producers[key] = producer
	}
	return w
}

func (s *simulation) newControlWrite(c *client, key core.Key) *write {
	r, end := s.chance.workload, s.process.seenEnd[key]
	w := s.newWrite(c, pick(r, []kind{store, store, store, store, claim, trim}), key)
	switch w.kind {
	case trim:
		w.below, w.roll = r.Uint64N(end+1), happens(r, 0.3)
	case claim:
		w.consumer, w.generation = consumers[len(consumers)-1], r.Uint64N(4)
	default:
		w.consumer, w.generation = pick(r, consumers), r.Uint64N(5)
		if happens(r, 0.85) {
			w.to, w.forwardOnly = core.Stored{Exists: true, Offset: r.Uint64N(end + 3)}, happens(r, 0.3)
		}
	}
	return w
}

// try sends a new write, and remembers it for retries.
func (s *simulation) try(c *client, w *write) {
	c.recent = append(c.recent[max(len(c.recent)-memory+1, 0):], w)
	c.unsure = append(c.unsure[max(len(c.unsure)-memory+1, 0):], w)
	s.sendFor(c, *w)
}

// retry sends a write again: one that is unanswered or in doubt, or else a late
// copy of any. After a purge, it may go to the new incarnation.
func (s *simulation) retry(c *client) {
	r := s.chance.workload
	if len(c.recent) == 0 {
		return
	}
	w := *pick(r, c.recent)
	if len(c.unsure) > 0 && happens(r, 0.7) {
		w = *c.unsure[0]
	}
	if current := c.catalog.Key(w.key.Topic, w.key.Partition); current != w.key {
		c.forget(&w)
		if current.Incarnation != 0 && happens(r, 0.7) {
			w.key = current
		}
	}
	if c.style == idempotent && w.kind == send {
		c.requests++
		w.identity.Request = c.requests
	}
	s.sendFor(c, w)
}

func (c *client) forget(w *write) {
	c.unsure = slices.DeleteFunc(c.unsure, func(other *write) bool { return other.number == w.number })
}

func (s *simulation) sendFor(c *client, w write) {
	s.write(&w, func(status wire.Status) {
		if status != wire.StatusNotAccepted || w.onlyIf != nil {
			c.forget(&w)
		}
		producer := c.producers[w.key]
		lostItsPlace := status == wire.StatusSequenceOutOfOrder || status == wire.StatusProducerUnknown
		if lostItsPlace && producer.Epoch == w.identity.Producer.Epoch {
			c.producers[w.key] = wire.Producer{Epoch: producer.Epoch + 1}
		}
	})
}

// poll plans, and then reads at once, reads later, or reads the next messages
// and commits their offset.
func (s *simulation) poll(c *client, key core.Key) {
	p, r := s.process, s.chance.workload
	consumer := pick(r, consumers)
	s.plan(key, consumer, func(plan *core.Plan) {
		next := &read{plan: plan, offset: r.Uint64N(plan.End + 2), count: 1 + r.Uint32N(30)}
		switch r.IntN(3) {
		case 0:
			s.read(next)
		case 1:
			next.late, p.reads = true, append(p.reads, next)
		default:
			next.offset = plan.Start
			if plan.Stored.Exists {
				next.offset = max(plan.Start, plan.Stored.Offset+1)
			}
			if n := s.read(next); n > 0 {
				w := s.newWrite(c, store, key)
				w.consumer, w.generation, w.onlyIf = consumer, plan.Generation, &plan.Stored
				w.to = core.Stored{Exists: true, Offset: next.offset + uint64(n) - 1}
				s.try(c, w)
			}
		}
	})
}
