package dispatch

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// probeBytes is the least that a fetch may ask for.
	probeBytes = 344
	// regroupInterval bounds a wait while a partition has no leader to wait on.
	regroupInterval = 100 * time.Millisecond
)

// byLeader splits a fetch's targets, and leaves out those with no leader just now.
func (r *Request) byLeader(fetch *wire.Fetch) (shares [][]wire.FetchTarget, whole bool) {
	var leaders []string
	whole = true
	for _, target := range fetch.Targets {
		leader := r.caller.Cluster.Name // any node can say that there is no such partition
		if r.topic.Has(target.Partition) {
			leader = r.caller.Cluster.Guess(r.topic.Key(target.Partition), r.yield).Leader
		}
		switch i := slices.Index(leaders, leader); {
		case leader == "":
			whole = false
		case i >= 0:
			shares[i] = append(shares[i], target)
		default:
			leaders, shares = append(leaders, leader), append(shares, []wire.FetchTarget{target})
		}
	}
	return shares, whole
}

// forwardFetch serves a fetch for a client that cannot split it by leader.
//
// It takes from each leader in turn without waiting, so that nothing is committed
// that the reply has no room for. To wait, it asks them all for one message.
func (r *Request) forwardFetch(command *command, fetch *wire.Fetch) error {
	shares, whole := r.byLeader(fetch)
	if whole && len(shares) == 1 {
		return r.fetchAtLeader(command, fetch)
	}
	r.yield()
	ctx, end := r.untilCancelled()
	defer end()
	for deadline := time.Now().Add(waitOf(fetch.WaitMicros)); ; shares, whole = r.byLeader(fetch) {
		r.takePlace(nil, r.client.loaded)
		fetched, enough := r.gather(command, fetch, shares)
		wait := time.Until(deadline)
		if enough || wait <= 0 {
			return r.respond(&fetched)
		}
		if r.giveUpPlace(); !whole {
			wait = min(wait, regroupInterval)
		}
		if r.probe(ctx, command, fetch, shares, wait); ctx.Err() != nil {
			return wire.StatusNotAccepted
		}
		if err := r.readmit(); err != nil {
			return err
		}
	}
}

func (r *Request) fetchAtLeader(command *command, fetch *wire.Fetch) error {
	if i := slices.IndexFunc(fetch.Targets, func(t wire.FetchTarget) bool { return r.topic.Has(t.Partition) }); i >= 0 {
		return r.forward(command, fetch, r.topic.Key(fetch.Targets[i].Partition))
	}
	return command.run(r, fetch)
}

// gather says whether it has reason enough to answer.
func (r *Request) gather(command *command, fetch *wire.Fetch, shares [][]wire.FetchTarget) (all wire.Fetched, enough bool) {
	count, room := fetch.Count, min(fetch.MaxBytes, maxReplyBytes)
	for i := range shares {
		if count == 0 || room < probeBytes {
			break
		}
		part := *fetch
		// A different leader goes first each time, as it may take all the room.
		part.Targets = shares[(r.Header.Request+uint64(i))%uint64(len(shares))]
		part.Count, part.MaxBytes = (count-1)/uint32(len(shares)-i)+1, room
		got, err := r.fetchPart(context.Background(), command, part, 0)
		if err != nil {
			for _, target := range part.Targets {
				got.Sections = append(got.Sections, wire.FetchSection{Partition: target.Partition, Status: r.statusOf(err)})
			}
		}
		loaded := len(all.Batches) > 0
		for _, section := range got.Sections {
			if section.Status == wire.StatusMessageDoesNotFit && loaded {
				continue // it may fit the next reply
			}
			all.Sections, enough = append(all.Sections, section), enough || section.Status != wire.StatusOK || section.Count > 0
			count, room = count-section.Count, room-section.Length
		}
		all.Batches = append(all.Batches, got.Batches...)
		r.charge(cap(all.Batches))
	}
	return all, enough
}

// probe returns once any leader has something to say, or the wait is over.
func (r *Request) probe(ctx context.Context, command *command, fetch *wire.Fetch, shares [][]wire.FetchTarget, wait time.Duration) {
	r.waited = true
	ctx, woken := context.WithTimeout(ctx, wait)
	defer woken()
	var probes sync.WaitGroup
	defer probes.Wait()
	for _, targets := range shares {
		part := *fetch
		part.Targets, part.Count, part.MaxBytes, part.AutoCommit = targets, 1, probeBytes, false
		probes.Go(func() {
			defer woken()
			_, _ = r.fetchPart(ctx, command, part, wait) // gather will meet the same error
		})
	}
	<-ctx.Done()
}

// fetchPart makes a request of its own, in the name of r, and copies out its reply.
func (r *Request) fetchPart(ctx context.Context, command *command, part wire.Fetch, wait time.Duration) (fetched wire.Fetched, err error) {
	part.MinCount, part.WaitMicros, part.Targets = 1, uint64(wait.Microseconds()), slices.Clone(part.Targets)
	for i := range part.Targets {
		part.Targets[i].MaxBytes = min(part.Targets[i].MaxBytes, part.MaxBytes)
	}
	sub := newClient(r.client.Dispatcher, 0, Origin{}).NewRequest(ctx, nil)
	defer sub.Release()
	sub.Header = r.Header
	sub.handling = handling{dialect: r.dialect, session: r.session, needs: r.needs, view: r.view, stream: r.stream, topic: r.topic, relayAllowance: r.client.allowance(false)}
	if sub.Body, err = wire.Append(nil, r.dialect, &part); err != nil {
		return fetched, err
	}
	sub.begin()
	if err := sub.fetchAtLeader(command, &part); err != nil {
		return fetched, err
	}
	var reply []byte
	for _, piece := range sub.frame() {
		if reply = append(reply, piece.Bytes...); piece.File != nil {
			start := len(reply)
			reply = append(reply, make([]byte, piece.Length)...)
			if _, err := io.ReadFull(io.NewSectionReader(piece.File, piece.Pos, piece.Length), reply[start:]); err != nil {
				return fetched, wire.StatusCannotRead
			}
		}
	}
	err = wire.Decode(reply[wire.HeaderSize:], r.dialect, &fetched)
	return fetched, err
}
