package client

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// ProducerConfig describes a [Producer].
type ProducerConfig struct {
	Stream, Topic string
	// BufferBytes bounds the messages that have no outcome yet, give or take
	// one message. The default is 32 MiB.
	BufferBytes int
	// BatchBytes bounds a batch, though a larger message goes alone. The
	// default is 1 MiB.
	BatchBytes int
}

// Outcome says what became of a message.
type Outcome struct {
	Partition uint32
	// Offset is set if Err is nil.
	Offset uint64
	// Err matches [ErrRejected] or [ErrOutcomeUnknown].
	Err error
}

// Producer writes to one topic. It sends at once when a partition's pipeline
// has room, and gathers messages into batches while it has none. No retry
// doubles a message or reorders a partition. It is safe for concurrent use.
type Producer struct {
	client                  *Client
	topic                   wire.TopicRef
	bufferBytes, batchBytes int
	// life ends when Close stops waiting.
	life context.Context
	end  context.CancelFunc
	// senders counts the lanes that have a goroutine.
	senders sync.WaitGroup

	mu         sync.Mutex
	lanes      map[uint32]*lane
	partitions uint32
	// counted is when partitions was last asked for.
	counted  time.Time
	turn     uint32 // the next partition for a balanced message
	buffered int
	closed   bool
	firstErr error // since the last Flush
	// progress, if anyone waits, is closed when outcomes have been reported.
	progress chan struct{}
}

// NewProducer checks that the topic exists and returns a producer for it. ctx
// bounds only this call.
func (c *Client) NewProducer(ctx context.Context, config ProducerConfig) (*Producer, error) {
	topic, err := topicRef(config.Stream, config.Topic)
	if config.BufferBytes < 0 || config.BatchBytes < 0 {
		err = errors.New("BufferBytes and BatchBytes must not be negative")
	}
	var route wire.Route
	if err == nil {
		route, err = c.lookUpRoute(ctx, wire.PartitionRef{TopicRef: topic}, c.do)
	}
	p := &Producer{
		client:      c,
		topic:       topic,
		bufferBytes: cmp.Or(config.BufferBytes, 32<<20),
		batchBytes:  min(cmp.Or(config.BatchBytes, 1<<20), maxBatchSize),
		lanes:       map[uint32]*lane{},
		partitions:  route.Partitions,
		counted:     time.Now(),
	}
	if err != nil {
		return nil, p.rejected(err)
	}
	// Many short-lived producers should not all begin with partition 0.
	p.turn = rand.N(p.partitions)
	p.life, p.end = context.WithCancel(context.Background())
	return p, nil
}

// Produce buffers a message, and waits only while the buffer is full. ctx
// bounds that wait, not the delivery. After an error the message was not taken,
// and report is not called.
//
// Otherwise report, which may be nil, is called once with the outcome. Calls
// come in order within a partition, and concurrently across partitions. They
// hold up their partition, and must not call the producer.
func (p *Producer) Produce(ctx context.Context, r Record, report func(Outcome)) error {
	if err := r.validate(); err != nil {
		return p.rejected(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.HasPartition && r.Partition >= p.partitions { // it may have been added since
		p.mu.Unlock()
		p.recount(ctx)
		p.mu.Lock()
	}
	for !p.closed && p.buffered >= p.bufferBytes {
		if err := p.awaitProgress(ctx); err != nil {
			return p.rejected(err)
		}
	}
	if p.closed || p.client.closed.Load() {
		return p.rejected(ErrClosed)
	}
	partition := p.pick(&r)
	if partition >= p.partitions {
		return rejected(describe("produce to", wire.PartitionRef{TopicRef: p.topic, Partition: partition}), wire.StatusPartitionNotFound)
	}
	l := p.lanes[partition]
	if l == nil {
		l = newLane(p, partition)
		p.lanes[partition] = l
	}
	p.buffered += r.size()
	l.enqueue(&r, report)
	return nil
}

func (p *Producer) pick(r *Record) uint32 {
	switch {
	case r.HasPartition:
		return r.Partition
	case len(r.Key) > 0:
		return wire.PartitionOfKey(r.Key, p.partitions)
	}
	partition := p.turn % p.partitions
	p.turn = partition + 1
	return partition
}

// recount learns the topic's number of partitions. After a failure the old
// number stands, and the sends report what is wrong.
func (p *Producer) recount(ctx context.Context) {
	route, err := p.client.lookUpRoute(ctx, wire.PartitionRef{TopicRef: p.topic}, p.client.attempt)
	if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.partitions = route.Partitions
	}
}

// recountIsDue needs p.mu. It is true for one caller at a time.
func (p *Producer) recountIsDue() bool {
	if time.Since(p.counted) < resizeCheck {
		return false
	}
	p.counted = time.Now()
	return true
}

// Flush waits until every message taken so far has had its outcome reported.
// It returns the first failure since the previous Flush, or ctx's own error.
func (p *Producer) Flush(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	awaited := make(map[*lane]uint64, len(p.lanes))
	for _, l := range p.lanes {
		awaited[l] = l.taken
	}
	for l, taken := range awaited {
		for l.reported < taken {
			if err := p.awaitProgress(ctx); err != nil {
				return &failure{action: p.action(), unknown: true, cause: err}
			}
		}
	}
	err := p.firstErr
	p.firstErr = nil
	return err
}

// Close refuses further messages, and flushes. If ctx ends first, the messages
// left fail with [ErrClosed]. All outcomes are reported before it returns.
func (p *Producer) Close(ctx context.Context) error {
	p.mu.Lock()
	p.closed = true
	p.announceProgress()
	p.mu.Unlock()
	err := p.Flush(ctx)
	p.end()
	p.senders.Wait()
	return err
}

// awaitProgress needs p.mu, and gives it up meanwhile.
func (p *Producer) awaitProgress(ctx context.Context) error {
	if p.progress == nil {
		p.progress = make(chan struct{})
	}
	progress := p.progress
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-progress:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *Producer) announceProgress() {
	if p.progress != nil {
		close(p.progress)
		p.progress = nil
	}
}

func (p *Producer) action() string {
	return "produce to " + p.topic.Stream.Name + "/" + p.topic.Topic.Name
}

func (p *Producer) rejected(cause error) error { return rejected(p.action(), cause) }
