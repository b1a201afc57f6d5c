package client

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxBatchSize leaves room in a frame for its header and the longest names.
const maxBatchSize = wire.MaxRequestSize - 1024

// Batch holds messages for [Partition.Send], which stores all of them or none.
// The zero value is empty. A batch may be sent again, or reset and refilled
// without allocating, but by one goroutine at a time.
type Batch struct {
	bytes  []byte
	count  int
	origin time.Time
	// sealed is set while the header is right for a send with no producer.
	sealed bool
	// keyed is where a record's key and headers are joined.
	keyed []byte
	// request keeps its buffers from one send to the next.
	request request
}

// Append copies a message into the batch. It rejects one that is empty or too
// large, or that would take the batch past a frame's 64 MiB.
func (b *Batch) Append(r Record) error {
	if err := r.validate(); err != nil {
		return rejected("append to a batch", err)
	}
	if len(b.bytes)+r.size() > maxBatchSize {
		return rejected("append to a batch", fmt.Errorf("the batch would exceed %d bytes; send it first", maxBatchSize))
	}
	b.add(&r)
	return nil
}

// Len returns the number of messages.
func (b *Batch) Len() int { return b.count }

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.bytes, b.count, b.sealed = b.bytes[:0], 0, false }

func (b *Batch) add(r *Record) {
	m := wire.Message{ID: r.ID, OffsetDelta: uint32(b.count), Payload: r.Payload, Headers: r.Headers}
	if len(r.Key) > 0 {
		b.keyed = appendKeyed(b.keyed[:0], r.Key, r.Headers)
		m.Headers = b.keyed
	}
	if b.count == 0 {
		b.bytes = append(b.bytes[:0], make([]byte, wire.BatchHeaderSize)...)
		b.origin = time.Now()
	} else {
		m.TimeDelta = uint32(min(time.Since(b.origin).Microseconds(), math.MaxUint32))
	}
	if m.ID == [16]byte{} {
		binary.LittleEndian.PutUint64(m.ID[:], rand.Uint64())
		binary.LittleEndian.PutUint64(m.ID[8:], rand.Uint64())
	}
	b.bytes = wire.AppendMessage(b.bytes, &m)
	b.count++
	b.sealed = false
}

// prepare makes b.request a new send to partition. producer may be nil.
func (b *Batch) prepare(partition wire.PartitionRef, producer *wire.Producer) error {
	header := wire.BatchHeader{OriginTime: uint64(b.origin.UnixMicro())}
	if producer != nil {
		header.HasProducer, header.Producer = true, *producer
	}
	if !b.sealed || header.HasProducer {
		wire.SealBatch(b.bytes, header)
	}
	b.sealed = !header.HasProducer
	b.request = request{command: wire.CommandSend, body: b.request.body, batch: b.bytes, buffer: b.request.buffer}
	return b.request.encode(&wire.Send{
		TopicRef:     partition.TopicRef,
		Partitioning: wire.Partitioning{Kind: wire.PartitionByID, ID: partition.Partition},
		Count:        uint32(b.count),
	})
}

func baseOffset(payload []byte) (uint64, error) {
	var sent wire.Sent
	if decode(payload, &sent) != nil || len(sent) != 1 {
		return 0, errBadReply
	}
	return sent[0].BaseOffset, nil
}
