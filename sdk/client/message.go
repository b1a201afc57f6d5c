package client

import (
	"errors"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Record is a message to send. Its bytes are copied, so the caller may reuse them.
type Record struct {
	// Payload is 1 to 64,000,000 bytes.
	Payload []byte
	// Headers is at most 100,000 bytes, usually from [EncodeHeaders].
	Headers []byte
	// ID is the application's own. A zero ID is replaced by a random one.
	ID [16]byte

	// Key is at most 255 bytes, and travels in the header [KeyHeader].
	Key []byte

	// A [Producer] sends to Partition if HasPartition is set, or else to the
	// partition of Key if there is one, or else to each partition in turn.
	// A [Batch] goes where it is sent.
	Partition    uint32
	HasPartition bool
}

func (r *Record) validate() error {
	m := wire.Message{Payload: r.Payload, Headers: r.Headers}
	if err := m.Validate(); err != nil || len(r.Key) == 0 {
		return err
	}
	return checkKey(r.Key, r.Headers)
}

func (r *Record) size() int {
	size := wire.MessageHeaderSize + len(r.Payload) + len(r.Headers)
	if len(r.Key) > 0 {
		size += keyOverhead + len(r.Key)
	}
	return size
}

// Message is a message that was read. Key, Payload and Headers point into a
// buffer that the next poll reuses.
type Message struct {
	Partition uint32
	Offset    uint64
	// Time is when the broker stored it.
	Time time.Time
	ID   [16]byte
	// Key is nil if the message has none.
	Key     []byte
	Payload []byte
	// Headers is usually input for [DecodeHeaders]. It leaves out [KeyHeader].
	Headers []byte
}

// EncodeHeaders returns headers in the form that Iggy's clients also read.
func EncodeHeaders(headers wire.UserHeaders) ([]byte, error) {
	encoded, err := wire.Append(nil, wire.V012, &headers)
	if err != nil {
		return nil, errors.New("a header's key and value each need a kind and 1 to 255 bytes")
	}
	return encoded, nil
}

// DecodeHeaders undoes [EncodeHeaders]. The result points into encoded.
func DecodeHeaders(encoded []byte) (wire.UserHeaders, error) {
	var headers wire.UserHeaders
	if wire.Decode(encoded, wire.V012, &headers) != nil {
		return nil, errors.New("the headers are not a list of keys and values")
	}
	return headers, nil
}

// appendMessages appends the count messages that batches must hold.
func appendMessages(list []Message, partition uint32, batches []byte, count uint32) ([]Message, error) {
	start := len(list)
	for len(batches) > 0 {
		header, messages, rest, err := wire.CutBatch(batches)
		if err != nil {
			return list[:start], errBadReply
		}
		stored := time.UnixMicro(int64(header.Time))
		for len(messages) > 0 {
			var m wire.Message
			if m, messages, err = wire.CutMessage(messages); err != nil {
				return list[:start], errBadReply
			}
			key, headers := cutKey(m.Headers)
			list = append(list, Message{
				Partition: partition,
				Offset:    header.BaseOffset + uint64(m.OffsetDelta),
				Time:      stored,
				ID:        m.ID,
				Key:       key,
				Payload:   m.Payload,
				Headers:   headers,
			})
		}
		batches = rest
	}
	if len(list)-start != int(count) {
		return list[:start], errBadReply
	}
	return list, nil
}
