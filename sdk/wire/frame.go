// Package wire is Apache Iggy's binary protocol: frames, message batches,
// status codes, and the bodies of both dialects. It does no I/O and holds no
// state. Decoded values may point into the bytes that they came from.
//
// A frame is a 256-byte header and a body. Integers are little-endian, and
// times are microseconds.
package wire

import "encoding/binary"

var le = binary.LittleEndian

// The size of every frame's header, and the most that a whole request may take.
const (
	HeaderSize     = 256
	MaxRequestSize = 64 << 20
)

// Dialect is a protocol version, packed as major<<20 | minor<<10 | patch.
type Dialect uint32

// The dialects that Galgo speaks.
const (
	V011 Dialect = 11 << 10
	V012 Dialect = 12<<10 | 2
)

// FrameKind tells the three kinds of frame apart.
type FrameKind uint8

// The kinds of frame.
const (
	FrameRequest  FrameKind = 5
	FrameReply    FrameKind = 8
	FrameEviction FrameKind = 13
)

// PeekFrame returns the kind and the whole size that a header claims.
func PeekFrame(header []byte) (FrameKind, uint32) {
	return FrameKind(header[60]), le.Uint32(header[48:])
}

func startFrame(header []byte, kind FrameKind, size uint32) {
	clear(header[:HeaderSize])
	le.PutUint32(header[48:], size)
	header[60] = byte(kind)
}

// ClientID is a random, nonzero number that a client picks for each login.
type ClientID [16]byte

// Fence names the history that a request was meant for, or that a reply came
// from. It is zero in dialect 0.11.
type Fence struct {
	// Incarnation changes when a partition is purged or created anew.
	Incarnation uint64
	// OwnerGeneration changes when a group gives the partition to another member.
	OwnerGeneration uint64
	// MetadataOp is a position in the catalog's log.
	MetadataOp uint64
}

// RequestHeader is the header of a request.
//
//	48 size   60 kind   128 client   144 checksum   160 timestamp   168 request
//	176 operation   184 session   196 code   200 fence
type RequestHeader struct {
	Size   uint32
	Client ClientID
	// Checksum is the body's hash, or zero, in 0.11. In 0.12 it is only echoed.
	Checksum  [16]byte
	Timestamp uint64
	Request   uint64
	Session   uint64
	// Operation and Code name the command; see SetCommand and Command.
	Operation Operation
	Code      uint32
	Fence     Fence
}

// Put writes the header into the first HeaderSize bytes of b.
func (h *RequestHeader) Put(b []byte) {
	startFrame(b, FrameRequest, h.Size)
	copy(b[128:], h.Client[:])
	copy(b[144:], h.Checksum[:])
	le.PutUint64(b[160:], h.Timestamp)
	le.PutUint64(b[168:], h.Request)
	b[176] = byte(h.Operation)
	le.PutUint64(b[184:], h.Session)
	le.PutUint32(b[196:], h.Code)
	le.PutUint64(b[200:], h.Fence.Incarnation)
	le.PutUint64(b[208:], h.Fence.OwnerGeneration)
	le.PutUint64(b[216:], h.Fence.MetadataOp)
}

// ParseRequestHeader reads the first HeaderSize bytes of b.
func ParseRequestHeader(b []byte) RequestHeader {
	return RequestHeader{
		Size:      le.Uint32(b[48:]),
		Client:    ClientID(b[128:144]),
		Checksum:  [16]byte(b[144:160]),
		Timestamp: le.Uint64(b[160:]),
		Request:   le.Uint64(b[168:]),
		Operation: Operation(b[176]),
		Session:   le.Uint64(b[184:]),
		Code:      le.Uint32(b[196:]),
		Fence:     Fence{le.Uint64(b[200:]), le.Uint64(b[208:]), le.Uint64(b[216:])},
	}
}

// ReplyHeader is the header of a reply.
//
//	48 size   60 kind   128 checksum   160 client   176 op   184 commit   192 timestamp
//	200 request   208 operation   216 status   220 committed   224 incarnation
type ReplyHeader struct {
	Size     uint32
	Checksum [16]byte
	Client   ClientID
	// Commit is the write's place in its log. For a catalog write, clients
	// take it as a catalog position.
	Commit    uint64
	Timestamp uint64
	Request   uint64
	Operation Operation
	Status    Status
	// Committed marks the final outcome of a write. It is 0.12 only.
	Committed   bool
	Incarnation uint64
}

// Reply returns the header of an empty, successful reply to h.
func (h *RequestHeader) Reply() ReplyHeader {
	return ReplyHeader{
		Size:        HeaderSize,
		Checksum:    h.Checksum,
		Client:      h.Client,
		Timestamp:   h.Timestamp,
		Request:     h.Request,
		Operation:   h.Operation,
		Incarnation: h.Fence.Incarnation,
	}
}

// Put writes the header into the first HeaderSize bytes of b.
func (h *ReplyHeader) Put(b []byte) {
	startFrame(b, FrameReply, h.Size)
	copy(b[128:], h.Checksum[:])
	copy(b[160:], h.Client[:])
	le.PutUint64(b[176:], h.Commit) // clients require op == commit
	le.PutUint64(b[184:], h.Commit)
	le.PutUint64(b[192:], h.Timestamp)
	le.PutUint64(b[200:], h.Request)
	b[208] = byte(h.Operation)
	le.PutUint32(b[216:], uint32(h.Status))
	if h.Committed {
		b[220] = 1
	}
	le.PutUint64(b[224:], h.Incarnation)
}

// ParseReplyHeader reads the first HeaderSize bytes of b.
func ParseReplyHeader(b []byte) ReplyHeader {
	return ReplyHeader{
		Size:        le.Uint32(b[48:]),
		Checksum:    [16]byte(b[128:144]),
		Client:      ClientID(b[160:176]),
		Commit:      le.Uint64(b[184:]),
		Timestamp:   le.Uint64(b[192:]),
		Request:     le.Uint64(b[200:]),
		Operation:   Operation(b[208]),
		Status:      Status(le.Uint32(b[216:])),
		Committed:   b[220] == 1,
		Incarnation: le.Uint64(b[224:]),
	}
}

// EvictionReason says why a connection has no session.
type EvictionReason uint8

// The reasons that Galgo gives.
const (
	EvictNoSession      EvictionReason = 1
	EvictBadPassword    EvictionReason = 9
	EvictBadToken       EvictionReason = 10
	EvictSessionFailure EvictionReason = 12
	EvictSilent         EvictionReason = 13
	EvictBadVersion     EvictionReason = 14
	EvictMalformedLogin EvictionReason = 15
)

// Status returns the error that a client reports for the reason.
func (r EvictionReason) Status() Status {
	switch r {
	case 2, 3, 4, 5, 6: // a refused release, operation or body; Galgo gives none of these
		return StatusInvalidCommand
	case EvictBadPassword:
		return StatusInvalidCredentials
	case EvictBadToken:
		return StatusInvalidToken
	case EvictSilent:
		return StatusStaleClient
	case EvictBadVersion:
		return StatusIncompatibleVersion
	case EvictMalformedLogin:
		return StatusInvalidFormat
	}
	return StatusUnauthenticated
}

// Eviction is a frame without a body that takes the place of a reply.
type Eviction struct {
	Client ClientID
	Reason EvictionReason
	// Newest and Oldest are the accepted versions, for EvictBadVersion.
	Newest, Oldest Dialect
}

// Put writes the frame into the first HeaderSize bytes of b.
func (e *Eviction) Put(b []byte) {
	startFrame(b, FrameEviction, HeaderSize)
	copy(b[128:], e.Client[:])
	le.PutUint32(b[144:], uint32(e.Newest))
	le.PutUint32(b[148:], uint32(e.Oldest))
	b[255] = byte(e.Reason)
}

// ParseEviction reads the first HeaderSize bytes of b.
func ParseEviction(b []byte) Eviction {
	return Eviction{
		Client: ClientID(b[128:144]),
		Newest: Dialect(le.Uint32(b[144:])),
		Oldest: Dialect(le.Uint32(b[148:])),
		Reason: EvictionReason(b[255]),
	}
}
