package segment

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var le = binary.LittleEndian

// Kind says what a record's body is.
type Kind uint8

// The kinds of record in format 1.
const (
	KindBatch      Kind = iota + 1 // messages, as they are served
	KindOffset                     // a stored offset is set or deleted
	KindTrim                       // messages below an offset are given up
	KindOwner                      // a group's owner generation rises
	KindTiered                     // a segment has a remote copy
	KindNoop                       // a new leader's first record
	KindMembership                 // the log's replicas change
	KindCommand                    // a command for the catalog
	KindGap                        // stands where a repair gave up damaged records
	kindCount
)

func (k Kind) String() string {
	if k == 0 || k >= kindCount {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return [...]string{"batch", "offset", "trim", "owner", "tiered", "noop", "membership", "command", "gap"}[k-1]
}

const (
	// EnvelopeSize is what a record takes beside its body.
	EnvelopeSize = 120
	// MaxControlBody bounds the body of every record but a batch and a gap.
	MaxControlBody = 4 << 20
)

const (
	flagMustSync = 1 << iota
	flagRoll
	flagRequest
	flagKey
	flagMatchContent
	flagProducer
)

// Record is an envelope and a body.
//
//	 0 checksum       8 length, kind, flags, epoch   16 index      24 term
//	32 synced        40 time      48 offset          56 messages, skipped
//	64 client or key              80 session         88 request
//	96 digest       104 producer 112 sequence, zero 120 body
//
// The checksum covers the envelope and the body, except that of a batch it
// covers only the header, which in turn covers the messages' own checksums.
// The record's position in its file is added to it, so that a record inside a
// payload does not pass for a real one.
type Record struct {
	Kind Kind
	// MustSync says that the record commits only once it is synced.
	MustSync bool
	// Roll says that it starts a segment, so that replicas cut theirs alike.
	Roll        bool
	Index, Term uint64
	// Synced is how far this log was synced when the record was written. That
	// tells a torn tail from damage.
	Synced uint64
	Time   uint64
	// Offset is the partition's next offset before the record, and Messages
	// how many offsets it takes.
	Offset   uint64
	Messages uint32
	// Skipped is how many further indexes a gap stands for.
	Skipped  uint32
	Identity dedup.Identity
	// Length is the size of the whole body. In a record read from a file, Body
	// holds only what the checksum covers.
	Length uint32
	Body   []byte
}

func (r *Record) size() int64 { return EnvelopeSize + int64(r.Length) }

// covered returns how much of the body the envelope's checksum covers.
func (r *Record) covered() int {
	switch r.Kind {
	case KindBatch:
		return wire.BatchHeaderSize
	case KindGap:
		return 0
	}
	return int(r.Length)
}

func flag(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

// put fills b with the envelope and as much of the body as fits, which must be
// at least what the checksum covers.
func (r *Record) put(b []byte, pos int64) {
	id := &r.Identity
	le.PutUint32(b[8:], r.Length)
	b[12] = byte(r.Kind)
	b[13] = flag(r.MustSync, flagMustSync) | flag(r.Roll, flagRoll) | flag(id.HasRequest, flagRequest) |
		flag(id.HasKey, flagKey) | flag(id.MatchContent, flagMatchContent) | flag(id.HasProducer, flagProducer)
	le.PutUint16(b[14:], id.Producer.Epoch)
	le.PutUint64(b[16:], r.Index)
	le.PutUint64(b[24:], r.Term)
	le.PutUint64(b[32:], r.Synced)
	le.PutUint64(b[40:], r.Time)
	le.PutUint64(b[48:], r.Offset)
	le.PutUint32(b[56:], r.Messages)
	le.PutUint32(b[60:], r.Skipped)
	copy(b[64:], id.Client[:])
	le.PutUint64(b[80:], id.Session)
	le.PutUint64(b[88:], id.Request)
	le.PutUint64(b[96:], id.Digest)
	le.PutUint64(b[104:], id.Producer.ID)
	le.PutUint32(b[112:], id.Producer.Sequence)
	le.PutUint32(b[116:], 0)
	copy(b[EnvelopeSize:], r.Body)
	le.PutUint64(b, checksumAt(b[:EnvelopeSize+r.covered()], pos))
}

func checksumAt(head []byte, pos int64) uint64 { return wire.Checksum(head[8:]) + uint64(pos) }

// parseEnvelope reads an envelope that has not been checked yet, and says
// whether it is plausible enough to read what its checksum covers.
func (r *Record) parseEnvelope(b []byte) bool {
	flags := b[13]
	*r = Record{
		Length:   le.Uint32(b[8:]),
		Kind:     Kind(b[12]),
		MustSync: flags&flagMustSync != 0,
		Roll:     flags&flagRoll != 0,
		Index:    le.Uint64(b[16:]),
		Term:     le.Uint64(b[24:]),
		Synced:   le.Uint64(b[32:]),
		Time:     le.Uint64(b[40:]),
		Offset:   le.Uint64(b[48:]),
		Messages: le.Uint32(b[56:]),
		Skipped:  le.Uint32(b[60:]),
		Identity: dedup.Identity{
			HasRequest:   flags&flagRequest != 0,
			HasKey:       flags&flagKey != 0,
			MatchContent: flags&flagMatchContent != 0,
			HasProducer:  flags&flagProducer != 0,
			Client:       wire.ClientID(b[64:80]),
			Session:      le.Uint64(b[80:]),
			Request:      le.Uint64(b[88:]),
			Digest:       le.Uint64(b[96:]),
			Producer:     wire.Producer{ID: le.Uint64(b[104:]), Sequence: le.Uint32(b[112:]), Epoch: le.Uint16(b[14:])},
		},
	}
	return r.plausible()
}

// plausible says whether a log can hold a record of r's kind and length.
func (r *Record) plausible() bool {
	switch r.Kind {
	case KindBatch:
		return r.Length > wire.BatchHeaderSize && r.Length <= wire.MaxRequestSize
	case KindGap:
		return true
	}
	return r.Kind != 0 && r.Kind < kindCount && r.Length <= MaxControlBody
}

// errInvalid means that the bytes at some place are not a whole, sound record.
var errInvalid = errors.New("not a valid record")

// Encode returns the record as it travels to another replica.
func (r *Record) Encode() []byte { return r.EncodeInto(make([]byte, r.size())) }

// EncodeInto is Encode, into memory of the record's size.
func (r *Record) EncodeInto(b []byte) []byte {
	r.put(b, 0)
	return b
}

// Decode is the reverse of Encode. It verifies every byte, each message
// included, and the Body points into b.
func Decode(b []byte) (Record, error) {
	var r Record
	if len(b) < EnvelopeSize || !r.parseEnvelope(b) || r.size() != int64(len(b)) ||
		le.Uint64(b) != checksumAt(b[:EnvelopeSize+r.covered()], 0) {
		return Record{}, errInvalid
	}
	r.Body = b[EnvelopeSize:]
	if r.Kind == KindBatch {
		if _, err := wire.VerifyBatch(r.Body); err != nil {
			return Record{}, fmt.Errorf("%w: %w", errInvalid, err)
		}
	}
	return r, nil
}
