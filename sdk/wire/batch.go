package wire

import (
	"bytes"
	"math"
	"sync"
)

// BatchHeaderSize is the size of the header before a batch's messages.
const BatchHeaderSize = 256

// Producer identifies a batch of an idempotent producer. It is 0.12 only.
type Producer struct {
	ID    uint64 // at most 2^63-1
	Epoch uint16 // at most 2^15-1
	// Sequence counts the messages before this batch, modulo 2^31.
	Sequence uint32
}

// BatchHeader is the header of a batch.
//
//	0 partition   8 base offset   16 time   24 origin time   32 length   40 checksum
//	48 count   52 has producer   56 producer id   64 epoch   68 sequence   72 zero
type BatchHeader struct {
	// Partition, BaseOffset and Time are stamped by the broker.
	Partition, BaseOffset, Time uint64
	// OriginTime is the earliest creation time of its messages.
	OriginTime uint64
	// Length covers the header and the messages.
	Length      uint64
	Checksum    uint64
	Count       uint32
	HasProducer bool
	Producer    Producer
}

// ParseBatchHeader reads the first BatchHeaderSize bytes of b.
func ParseBatchHeader(b []byte) BatchHeader {
	return BatchHeader{
		Partition:   le.Uint64(b),
		BaseOffset:  le.Uint64(b[8:]),
		Time:        le.Uint64(b[16:]),
		OriginTime:  le.Uint64(b[24:]),
		Length:      le.Uint64(b[32:]),
		Checksum:    le.Uint64(b[40:]),
		Count:       le.Uint32(b[48:]),
		HasProducer: b[52] == 1,
		Producer:    Producer{le.Uint64(b[56:]), le.Uint16(b[64:]), le.Uint32(b[68:])},
	}
}

func (h *BatchHeader) put(b []byte) {
	clear(b[:BatchHeaderSize])
	le.PutUint64(b, h.Partition)
	le.PutUint64(b[8:], h.BaseOffset)
	le.PutUint64(b[16:], h.Time)
	le.PutUint64(b[24:], h.OriginTime)
	le.PutUint64(b[32:], h.Length)
	le.PutUint64(b[40:], h.Checksum)
	le.PutUint32(b[48:], h.Count)
	if h.HasProducer {
		b[52] = 1
		le.PutUint64(b[56:], h.Producer.ID)
		le.PutUint16(b[64:], h.Producer.Epoch)
		le.PutUint32(b[68:], h.Producer.Sequence)
	}
}

// Put writes the header into b for messages that lie elsewhere, given the
// first eight bytes of each. It computes the checksum and ignores h's.
func (h BatchHeader) Put(b, messageChecksums []byte) {
	input := h.startChecksum()
	*input = append(*input, messageChecksums...)
	h.Checksum = finishChecksum(input)
	h.put(b)
}

// SealBatch writes h over the start of batch, which must hold whole messages
// after it. It works out the length, count and checksum, and hashes no
// payload, so sealing again under another producer section is cheap.
func SealBatch(batch []byte, h BatchHeader) {
	h.Length, h.Count = uint64(len(batch)), 0
	input := h.startChecksum()
	for rest := batch[BatchHeaderSize:]; len(rest) > 0; rest = rest[MessageSize(rest):] {
		*input = append(*input, rest[:8]...)
		h.Count++
	}
	le.PutUint32((*input)[40:], h.Count)
	h.Checksum = finishChecksum(input)
	h.put(batch)
}

// CutBatch returns the first of the batches in b, as its header and its
// messages, and the rest. It checks lengths, not checksums.
func CutBatch(b []byte) (h BatchHeader, messages, rest []byte, err error) {
	if len(b) < BatchHeaderSize {
		return h, nil, nil, StatusInvalidBatchSize
	}
	h = ParseBatchHeader(b)
	if h.Length < BatchHeaderSize || h.Length > uint64(len(b)) {
		return h, nil, nil, StatusInvalidBatchSize
	}
	return h, b[BatchHeaderSize:h.Length], b[h.Length:], nil
}

// VerifiedBatch is a batch whose every byte has been checked. Holding one is
// the proof that its payloads need not be hashed again.
type VerifiedBatch struct {
	bytes []byte
}

// VerifyBatch checks that b is exactly one whole batch, as a producer sends it
// and a broker stores it. It fails with the [Status] to answer.
func VerifyBatch(b []byte) (VerifiedBatch, error) {
	h, messages, rest, err := CutBatch(b)
	switch {
	case err != nil || len(rest) > 0:
		return VerifiedBatch{}, StatusInvalidBatchSize
	case h.Count == 0:
		return VerifiedBatch{}, StatusInvalidMessageCount
	case h.Producer.ID > math.MaxInt64 || h.Producer.Epoch > math.MaxInt16 || h.Producer.Sequence > math.MaxInt32:
		return VerifiedBatch{}, StatusReservedFieldSet
	}
	var canonical [BatchHeaderSize]byte
	if h.put(canonical[:]); !bytes.Equal(canonical[:], b[:BatchHeaderSize]) {
		return VerifiedBatch{}, StatusReservedFieldSet
	}

	input := h.startChecksum()
	var count uint32
	for ; len(messages) > 0; count++ {
		size, err := verifyMessage(messages, count)
		if err != nil {
			finishChecksum(input)
			return VerifiedBatch{}, err
		}
		*input = append(*input, messages[:8]...)
		messages = messages[size:]
	}
	switch checksum := finishChecksum(input); {
	case count != h.Count:
		return VerifiedBatch{}, StatusInvalidMessageCount
	case checksum != h.Checksum:
		return VerifiedBatch{}, StatusBadBatchChecksum
	}
	return VerifiedBatch{b}, nil
}

// Bytes returns the batch.
func (v VerifiedBatch) Bytes() []byte { return v.bytes }

// Header returns the batch's header.
func (v VerifiedBatch) Header() BatchHeader { return ParseBatchHeader(v.bytes) }

// Stamp gives the batch its place, in the form that both dialects read: with
// no producer section.
func (v VerifiedBatch) Stamp(partition uint32, baseOffset, time uint64) {
	SealBatch(v.bytes, BatchHeader{Partition: uint64(partition), BaseOffset: baseOffset, Time: time, OriginTime: v.Header().OriginTime})
}

// checksumInputs holds buffers for what a batch's checksum covers: some of the
// header, then each message's checksum.
var checksumInputs = sync.Pool{New: func() any { return new([]byte) }}

func (h *BatchHeader) startChecksum() *[]byte {
	input := checksumInputs.Get().(*[]byte)
	b := (*input)[:0]
	for _, field := range [...]uint64{h.Partition, h.BaseOffset, h.Time, h.OriginTime, h.Length} {
		b = le.AppendUint64(b, field)
	}
	b = le.AppendUint32(b, h.Count)
	if h.HasProducer {
		b = le.AppendUint64(append(b, 1), h.Producer.ID)
		b = le.AppendUint32(le.AppendUint16(b, h.Producer.Epoch), h.Producer.Sequence)
	}
	*input = b
	return input
}

func finishChecksum(input *[]byte) uint64 {
	checksum := Checksum(*input)
	checksumInputs.Put(input)
	return checksum
}
