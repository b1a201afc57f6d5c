package dispatch

import (
	"errors"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/tiering"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// reading is a poll, a long poll or a fetch. Its limits are for all its sources together.
type reading struct {
	consumer        wire.Consumer
	count, minCount uint32
	maxBytes        int
	// oversizedAlone sends a first message that exceeds maxBytes, rather than refuse it.
	oversizedAlone bool
	autoCommit     bool
	wait           time.Duration

	// These are found anew after each wait.
	offsets core.Consumer
	group   *catalog.Group
}

// source is one partition of a reading.
type source struct {
	wire.FetchTarget
	// err spares the other sources.
	err     error
	plan    core.Plan
	batches core.Batches
}

func (r *Request) addSource(target wire.FetchTarget) {
	if len(r.sources) == cap(r.sources) {
		r.sources = append(r.sources, source{})
	} else {
		r.sources = r.sources[:len(r.sources)+1] // keeps the room in its batches
	}
	r.sources[len(r.sources)-1].FetchTarget = target
}

// read fills the request's sources: it plans inside their shards, reads
// outside, and waits and starts over until it has enough.
func (r *Request) read(read *reading) (err error) {
	if read.consumer.Kind == wire.ConsumerExternalGroup {
		return wire.StatusFeatureUnavailable
	}
	var deadline time.Time
	for mayWait := read.wait > 0; ; {
		if read.offsets, read.group, err = r.consumer(&read.consumer); err != nil && r.dialect != wire.V011 {
			return wire.StatusPartitionNotOwned // the reader syncs, and learns that the group is gone
		} else if err != nil {
			return err
		}
		ready := 0
		for i := range r.sources {
			s := &r.sources[i]
			if s.err = r.plan(read, s); s.ready() {
				ready++
			}
		}
		if ready > 0 {
			r.takePlace(nil, r.client.loaded)
		}
		enough := r.load(read, ready, nil)
		if r.hasColdSource() {
			if enough, err = r.loadCold(read); err != nil {
				return err
			}
			if !enough {
				r.unload()
				if err = r.readmit(); err != nil {
					return err
				}
				continue
			}
		}
		if enough || !mayWait {
			break
		}
		r.unload()
		if r.noWait {
			return errWouldWait
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(read.wait)
		}
		if mayWait, err = r.wait(read.group, deadline); err != nil {
			return err
		}
		if err = r.readmit(); err != nil {
			return err
		}
	}
	for i := range r.sources {
		if s := &r.sources[i]; s.batches.Count > 0 {
			if s.err = r.deliver(read, s); s.err != nil {
				s.batches.Release()
			}
		}
	}
	return nil
}

func (r *Request) plan(read *reading, s *source) (err error) {
	key, err := r.partition(s.Partition, s.Incarnation)
	switch {
	case err != nil:
		return err
	case read.group != nil:
		member := r.asMember(read.group, s.Partition, s.OwnerGeneration)
		if s.OwnerGeneration, err = member.MayRead(); err != nil {
			return err
		}
	case s.OwnerGeneration != 0:
		return wire.StatusPartitionNotOwned
	}
	s.plan = core.Plan{Call: core.Call{Key: key}, Consumer: read.offsets}
	if err := r.caller.Do(&s.plan, &s.plan.Call); err != nil {
		return err
	}
	if s.plan.Generation != s.OwnerGeneration {
		// An earlier owner's commit may land up to the claim, so plan again after it.
		if err := r.client.Groups.Claim(r.caller, r.topic, s.Partition, read.group.ID, s.OwnerGeneration); err != nil {
			return err
		}
		if err := r.caller.Do(&s.plan, &s.plan.Call); err != nil {
			return err
		}
	}
	s.batches.Next = max(s.start(read.count), s.plan.Start)
	return nil
}

func (s *source) start(count uint32) uint64 {
	switch s.Strategy.Kind {
	case wire.FromOffset:
		return s.Strategy.Value
	case wire.FromLast:
		return s.plan.End - min(uint64(count), s.plan.End)
	case wire.FromNext:
		return s.plan.Stored.Next()
	}
	return 0
}

// ready says whether a planned source may have messages to give.
func (s *source) ready() bool { return s.err == nil && s.batches.Next < s.plan.End }

// load reads the ready sources. Each gets an equal share of what is left of the
// limits. It says whether there is reason enough to answer. Until it has a
// message, it uses waiting for remote segments, unless that is nil.
func (r *Request) load(read *reading, ready int, waiting core.Archive) (enough bool) {
	count, bytes, allowance := read.count, read.maxBytes, r.reserve(read.maxBytes, waiting != nil)
	defer r.chargeReply()
	for i := range r.sources {
		s := &r.sources[i]
		if s.ready() && count > 0 && allowance > 0 {
			share := core.Query{
				Offset: s.batches.Next, Count: (count-1)/uint32(ready) + 1,
				MaxBytes: min(int(s.MaxBytes), bytes/ready), AtLeastOne: read.oversizedAlone,
				Allowance: max(allowance/ready, 1), WillBeCopied: r.relayAllowance > 0,
			}
			if share.Archive = waiting; waiting == nil || count < read.count {
				share.Archive = r.cachedFor(s)
			}
			s.err = r.explain(s, s.load(share, min(int(s.MaxBytes), bytes)))
			count, bytes, ready = count-s.batches.Count, bytes-s.batches.Bytes, ready-1
			allowance -= share.Spent(&s.batches)
		}
		enough = enough || s.err != nil || s.batches.Full || s.batches.Cut
	}
	return enough || count < read.count && allowance <= 0 || read.count-count >= read.minCount
}

// load takes the source's share or, if that holds no message, one message of up to room bytes.
func (s *source) load(share core.Query, room int) error {
	if s.Strategy.Kind == wire.FromTime {
		share.NotBefore = s.Strategy.Value
	}
	err := s.plan.View.Read(share, &s.batches)
	if err == nil && s.batches.Count == 0 && s.batches.Full && room > share.MaxBytes {
		s.batches.Release()
		share.Count, share.MaxBytes = 1, room
		err = s.plan.View.Read(share, &s.batches)
	}
	if err == nil && s.batches.Count == 0 && s.batches.Full {
		return wire.StatusMessageDoesNotFit
	}
	return err
}

func (r *Request) explain(s *source, err error) error {
	switch {
	case err == nil || errors.Is(err, wire.StatusMessageDoesNotFit) || errors.Is(err, core.ErrCold):
		return err
	case errors.Is(err, core.ErrGone) || errors.Is(err, core.ErrNoDescriptor) || errors.Is(err, tiering.ErrUnavailable) || r.wasTrimmed(s):
		return wire.StatusNotAccepted
	}
	if damage, is := errors.AsType[*core.Damage](err); is && r.mend(s.plan.Key, damage) {
		return wire.StatusNotAccepted
	}
	r.client.Logger.Error("cannot serve stored messages", "stream", r.stream.Name, "topic", r.topic.Name, "error", err)
	return wire.StatusCannotRead
}

func (r *Request) unload() {
	for i := range r.sources {
		r.sources[i].batches.Release()
	}
	r.giveUpPlace()
	r.charge(0)
}

// deliver does what must be done before a source's messages may leave.
func (r *Request) deliver(read *reading, s *source) error {
	if read.group != nil {
		member := r.asMember(read.group, s.Partition, s.OwnerGeneration)
		if err := r.client.Groups.Serving(r.caller.Catalog, &member, s.batches.Next); err != nil {
			return err
		}
	}
	if read.autoCommit {
		// It has the plan's incarnation, so it cannot land in a history that began since.
		r.store = core.StoreOffset{
			Consumer: read.offsets, Generation: s.OwnerGeneration, ForwardOnly: true,
			To: core.Stored{Exists: true, Offset: s.batches.Next - 1},
		}
		r.store.Key, r.store.Sync = s.plan.Key, r.client.Policy.SyncsOffsets(r.topic.Options)
		if s.Strategy.Kind == wire.FromNext {
			r.store.If = &s.plan.Stored
		}
		// Told that the outcome is unknown, a 0.11 client polls again and may skip the messages.
		if err := r.caller.Do(&r.store, &r.store.Call); err != nil && (r.dialect != wire.V011 || !isAny(err, wire.StatusOutcomeUnknown)) {
			return err
		}
	}
	r.client.Metrics.MessagesOut.Add(float64(s.batches.Count))
	r.client.Metrics.BytesOut.Add(float64(s.batches.Bytes))
	return nil
}
