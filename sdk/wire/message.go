package wire

// The size of a message's header, and the bounds on what follows it.
const (
	MessageHeaderSize = 48
	MaxPayloadSize    = 64_000_000
	MaxHeadersSize    = 100_000
)

// Message is one message of a batch.
//
//	0 checksum   8 id   24 offset delta   28 time delta   32 headers' length
//	36 payload's length   40 zero   48 payload, then headers
type Message struct {
	ID [16]byte
	// OffsetDelta is the message's place in the batch as it was sent.
	OffsetDelta uint32
	// TimeDelta is its creation time, after the batch's OriginTime.
	TimeDelta uint32
	Payload   []byte
	// Headers is usually encoded [UserHeaders].
	Headers []byte
}

// Validate returns the [Status] with which a broker would refuse the message.
func (m *Message) Validate() error { return checkSizes(uint64(len(m.Payload)), uint64(len(m.Headers))) }

func checkSizes(payload, headers uint64) error {
	switch {
	case payload == 0:
		return StatusEmptyPayload
	case payload > MaxPayloadSize:
		return StatusPayloadTooLarge
	case headers > MaxHeadersSize:
		return StatusHeadersTooLarge
	}
	return nil
}

// AppendMessage appends m, with its checksum, to a batch that is being built.
// A batch starts as BatchHeaderSize spare bytes, and [SealBatch] finishes it.
func AppendMessage(batch []byte, m *Message) []byte {
	var header [MessageHeaderSize]byte
	copy(header[8:], m.ID[:])
	le.PutUint32(header[24:], m.OffsetDelta)
	le.PutUint32(header[28:], m.TimeDelta)
	le.PutUint32(header[32:], uint32(len(m.Headers)))
	le.PutUint32(header[36:], uint32(len(m.Payload)))
	start := len(batch)
	batch = append(append(append(batch, header[:]...), m.Payload...), m.Headers...)
	le.PutUint64(batch[start:], Checksum(batch[start+8:]))
	return batch
}

// MessageSize returns the whole size that a message's header claims.
func MessageSize(header []byte) int64 {
	return MessageHeaderSize + int64(le.Uint32(header[32:])) + int64(le.Uint32(header[36:]))
}

// CutMessage returns the first of the messages in b, and the rest. It checks
// lengths, not the checksum.
func CutMessage(b []byte) (m Message, rest []byte, err error) {
	if len(b) < MessageHeaderSize || MessageSize(b) > int64(len(b)) {
		return Message{}, nil, StatusInvalidBatchSize
	}
	size, payloadEnd := MessageSize(b), MessageHeaderSize+int64(le.Uint32(b[36:]))
	return Message{
		ID:          [16]byte(b[8:24]),
		OffsetDelta: le.Uint32(b[24:]),
		TimeDelta:   le.Uint32(b[28:]),
		Payload:     b[MessageHeaderSize:payloadEnd:payloadEnd],
		Headers:     b[payloadEnd:size:size],
	}, b[size:], nil
}

// verifyMessage checks the first message in b and returns its size.
func verifyMessage(b []byte, place uint32) (int64, error) {
	if len(b) < MessageHeaderSize || MessageSize(b) > int64(len(b)) {
		return 0, StatusInvalidBatchSize
	}
	size := MessageSize(b)
	switch {
	case le.Uint64(b) != Checksum(b[8:size]):
		return 0, StatusBadMessageChecksum
	case le.Uint64(b[40:]) != 0:
		return 0, StatusReservedFieldSet
	case le.Uint32(b[24:]) != place: // a wrong delta would hide messages from polls
		return 0, StatusInvalidCommand
	}
	return size, checkSizes(uint64(le.Uint32(b[36:])), uint64(le.Uint32(b[32:])))
}
