package dispatch

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// pickPartition returns where a send goes, and where else it may have gone
// before partitions were added or removed.
func (r *Request) pickPartition(by *wire.Partitioning, checksum uint64) (key core.Key, earlier []core.Key, err error) {
	count, incarnation := uint32(len(r.topic.Partitions)), r.Header.Fence.Incarnation
	if by.Kind == wire.PartitionByID || count == 0 {
		key, err = r.partition(by.ID, incarnation)
		return key, nil, err
	}
	// The client cannot know the partition, so any of the topic's vouches for it.
	if r.dialect != wire.V011 && !slices.ContainsFunc(r.topic.Partitions, func(p catalog.Partition) bool { return p.Incarnation == incarnation }) {
		return key, nil, wire.StatusWrongIncarnation
	}
	if by.Kind == wire.PartitionBalanced && r.dialect == wire.V011 {
		return r.topic.Key(r.takeTurn(checksum, count)), nil, nil
	}
	among := func(count uint32) uint32 {
		if by.Kind == wire.PartitionByKey {
			return wire.PartitionOfKey(by.Key, count)
		}
		return scatter(r.session.Number, r.Header.Request, count)
	}
	key = r.topic.Key(among(count))
	for _, then := range r.topic.EarlierCounts {
		if id := among(then); id != key.Partition && id < count && !slices.Contains(earlier, r.topic.Key(id)) {
			earlier = append(earlier, r.topic.Key(id))
		}
	}
	return key, earlier, nil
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
