package dispatch

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func send(r *Request, body *wire.Send) error { return r.send(body, r.identity()) }

func keyedSend(r *Request, body *wire.KeyedSend) error {
	user := r.session.Principal()
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %d %q %q", r.session.Auth, user.UserID, user.Name, body.Key))
	if body.Partitioning.Kind == wire.PartitionBalanced {
		body.Partitioning = wire.Partitioning{Kind: wire.PartitionByKey, Key: []byte(body.Key)}
	}
	if id := body.Partitioning.ID; r.Header.Fence.Incarnation == 0 && r.topic.Has(id) {
		r.Header.Fence.Incarnation = r.topic.Key(id).Incarnation
	}
	return r.send(&body.Send, core.Identity{HasKey: true, Client: wire.ClientID(hash[:16]), Digest: body.Digest})
}

func (r *Request) send(body *wire.Send, identity core.Identity) error {
	// This is the one pass over the payloads, and it is outside the shard.
	batch, err := wire.VerifyBatch(body.Batch)
	if err != nil {
		return err
	}
	header := batch.Header()
	switch {
	case header.Count != body.Count:
		return wire.StatusInvalidMessageCount
	case header.HasProducer && (r.dialect == wire.V011 || identity.HasKey):
		return wire.StatusReservedFieldSet
	case header.HasProducer && body.Partitioning.Kind != wire.PartitionByID:
		return wire.StatusPartitionRequired
	}
	key, err := r.pickPartition(&body.Partitioning, header.Checksum)
	if err != nil {
		return err
	}

	a := &r.append
	a.Key, a.Identity, a.Sync, a.Batch = key, identity, r.client.Policy.SyncsSends(r.topic.Options), batch
	if err := r.caller.Do(a, &a.Call); identity.HasKey && isAny(err, wire.StatusInvalidCommand) {
		return wire.StatusKeyReused
	} else if err != nil {
		return err
	}
	if !a.Repeat {
		r.client.Metrics.MessagesIn.Add(float64(header.Count))
		r.client.Metrics.BytesIn.Add(float64(header.Length))
	}
	r.commitAt(a.Result.Index)
	return r.respond(&wire.Sent{{Stream: key.Stream, Topic: key.Topic, Partition: key.Partition, BaseOffset: a.Result.Offset}})
}

// partition returns a partition of the request's topic, if it is the
// incarnation that a 0.12 client means.
func (r *Request) partition(id uint32, incarnation uint64) (core.Key, error) {
	if !r.topic.Has(id) {
		return core.Key{}, wire.StatusPartitionNotFound
	}
	key := r.topic.Key(id)
	if r.dialect != wire.V011 && incarnation != key.Incarnation {
		return key, wire.StatusWrongIncarnation
	}
	return key, nil
}

func (r *Request) pickPartition(by *wire.Partitioning, checksum uint64) (core.Key, error) {
	count, incarnation := uint32(len(r.topic.Partitions)), r.Header.Fence.Incarnation
	var id uint32
	switch {
	case by.Kind == wire.PartitionByID || count == 0:
		return r.partition(by.ID, incarnation)
	case by.Kind == wire.PartitionByKey:
		id = wire.PartitionOfKey(by.Key, count)
	case r.dialect == wire.V011:
		id = r.takeTurn(checksum, count)
	default:
		id = scatter(r.session.Number, r.Header.Request, count)
	}
	// The client cannot know the partition, so any of the topic's vouches for it.
	if slices.ContainsFunc(r.topic.Partitions, func(p catalog.Partition) bool { return p.Incarnation == incarnation }) {
		incarnation = r.topic.Key(id).Incarnation
	}
	return r.partition(id, incarnation)
}

// scatter balances a 0.12 session's sends. A repeat may come on any connection
// and after a restart, and must reach the partition that has its receipt, so
// the choice depends on nothing else. Each round of count numbers starts
// somewhere new, in case only every n-th request is a send.
func scatter(session, request uint64, count uint32) uint32 {
	round := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, session), request/uint64(count))
	return uint32((wire.Checksum(round)%uint64(count) + request%uint64(count)) % uint64(count))
}

// picks are the partitions of a connection's latest balanced 0.11 sends, for their repeats.
type picks struct {
	latest [16]pick
	count  uint
}

type pick struct {
	request, checksum uint64
	partition         uint32
}

func (r *Request) takeTurn(checksum uint64, count uint32) uint32 {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	p := &r.client.picks
	for _, earlier := range p.latest {
		if earlier.request == r.Header.Request && earlier.checksum == checksum && earlier.partition < count {
			return earlier.partition
		}
	}
	partition := r.client.turns.next(r.topic) % count
	p.latest[p.count%uint(len(p.latest))] = pick{r.Header.Request, checksum, partition}
	p.count++
	return partition
}

// turns counts each topic's balanced sends. A topic takes over the entry of a
// deleted one with its ids, which bounds them.
type turns struct {
	mu      sync.Mutex
	byTopic map[[2]uint32]topicTurns
}

type topicTurns struct {
	incarnation uint64
	taken       uint32
}

func (t *turns) next(topic *catalog.Topic) uint32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byTopic == nil {
		t.byTopic = map[[2]uint32]topicTurns{}
	}
	ids := [2]uint32{topic.Stream, topic.Topic}
	so := t.byTopic[ids]
	if so.incarnation != topic.TopicIncarnation {
		so = topicTurns{incarnation: topic.TopicIncarnation}
	}
	t.byTopic[ids] = topicTurns{so.incarnation, so.taken + 1}
	return so.taken
}

// flush has nothing to do but sync, as every acknowledged send has been written.
// An empty trim is a record that waits for all before it.
func flush(r *Request, body *wire.Flush) error {
	key, err := r.partition(body.Partition, 0)
	if err != nil || !body.Sync {
		return err
	}
	var barrier core.Trim
	barrier.Key, barrier.Sync = key, true
	return r.caller.Do(&barrier, &barrier.Call)
}
