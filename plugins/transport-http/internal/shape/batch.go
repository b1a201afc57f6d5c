package shape

import (
	"crypto/rand"
	"encoding/binary"
	"net/http"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxBatchSize leaves room in a frame for the longest names and keys.
const maxBatchSize = wire.MaxRequestSize - 2048

// Batch is a send, in whichever form it came.
type Batch struct {
	Partitioning wire.Partitioning
	Context      *Context
	// Keyed asks for a digest. It is set before the first message.
	Keyed bool

	bytes []byte
	count uint32
	// given stands for the messages as the client gave them, without what is made up here.
	given []byte
}

func (b *Batch) add(m wire.Message) *fault.Error {
	if status, refused := m.Validate().(wire.Status); refused { //nolint:errorlint // it is never wrapped
		if status == wire.StatusEmptyPayload {
			return fault.Unprocessable("the payload is missing or empty")
		}
		return fault.New(status, "%s", fault.Text(status))
	}
	if b.bytes == nil {
		b.bytes = make([]byte, wire.BatchHeaderSize)
	}
	if len(b.bytes)+wire.MessageHeaderSize+len(m.Payload)+len(m.Headers) > maxBatchSize {
		return fault.HTTP(http.StatusRequestEntityTooLarge,
			"one send holds up to %d bytes, counting %d for each message; split it", maxBatchSize, wire.MessageHeaderSize)
	}
	if b.Keyed {
		b.given = append(b.given, m.ID[:]...)
		b.given = binary.LittleEndian.AppendUint64(b.given, wire.Checksum(m.Payload))
		b.given = binary.LittleEndian.AppendUint64(b.given, wire.Checksum(m.Headers))
	}
	if m.ID == [16]byte{} {
		rand.Read(m.ID[:])
		m.ID[9], m.ID[7] = m.ID[9]&0x0f|0x40, m.ID[7]&0x3f|0x80 // a version 4 UUID, little-endian
	}
	m.OffsetDelta = b.count
	b.bytes = wire.AppendMessage(b.bytes, &m)
	b.count++
	return nil
}

// Wire seals the batch and returns the request.
func (b *Batch) Wire(topic wire.TopicRef) (*wire.Send, error) {
	if b.count == 0 {
		return nil, fault.New(wire.StatusInvalidMessageCount, "the body holds no message")
	}
	wire.SealBatch(b.bytes, wire.BatchHeader{OriginTime: uint64(time.Now().UnixMicro())})
	return &wire.Send{TopicRef: topic, Partitioning: b.Partitioning, Count: b.count, Batch: b.bytes}, nil
}

// Digest stands for the messages and their partitioning, however they were spelled.
// Partitions store it, so it must not change between releases.
func (b *Batch) Digest() uint64 {
	by := &b.Partitioning
	all := binary.LittleEndian.AppendUint32(append(b.given, byte(by.Kind)), by.ID)
	return wire.Checksum(binary.LittleEndian.AppendUint64(all, wire.Checksum(by.Key)))
}

// Sent answers a send.
type Sent struct {
	Confirmations []Confirmation `json:"confirmations"`
}

// Confirmation says where a send's first message was stored.
type Confirmation struct {
	Stream     uint32 `json:"stream_id"`
	Topic      uint32 `json:"topic_id"`
	Partition  uint32 `json:"partition_id"`
	BaseOffset uint64 `json:"base_offset"`
}

// SentOf converts a reply.
func SentOf(sent wire.Sent) Sent {
	return Sent{convert(sent, func(c *wire.Confirmation) Confirmation { return Confirmation(*c) })}
}
