package mesh

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
)

// After the handshake, the dialer of a connection for messages writes frames:
//
//	length u32 | a message
//	length u32, with noteFlag | the id of its cluster, if known, as a sign of life
//
// The listener writes only single bytes, to show that it is reading.
const (
	headerSize = 4
	noteFlag   = 1 << 31
	maxNote    = 256

	// maxQueued is how many bytes may wait for a peer, beside those being written.
	// A message of any size is taken while there are fewer.
	maxQueued = 64 << 20
	// A part of copyLimit bytes or more is written from where it is.
	copyLimit = 2 << 10
	// maxKept bounds the memory that a batch holds on to between writes.
	maxKept = 256 << 10

	readAhead = 32 << 10
)

// batch is frames on their way out: small parts side by side, and large ones by reference.
type batch struct {
	small   []byte
	large   []insertion
	size    int
	vectors net.Buffers
}

// insertion is a part that belongs after so many bytes of batch.small.
type insertion struct {
	after int
	part  []byte
}

func (b *batch) add(header uint32, parts ...[]byte) {
	b.small = binary.LittleEndian.AppendUint32(b.small, header)
	b.size += headerSize
	for _, part := range parts {
		if b.size += len(part); len(part) < copyLimit {
			b.small = append(b.small, part...)
		} else {
			b.large = append(b.large, insertion{len(b.small), part})
		}
	}
}

func (b *batch) addNote(clusterID string) { b.add(noteFlag|uint32(len(clusterID)), []byte(clusterID)) }

// flush empties the batch, with one writev if w is a socket.
func (b *batch) flush(w io.Writer) (int64, error) {
	done := 0
	for _, large := range b.large {
		if large.after > done {
			b.vectors = append(b.vectors, b.small[done:large.after])
		}
		b.vectors, done = append(b.vectors, large.part), large.after
	}
	if done < len(b.small) {
		b.vectors = append(b.vectors, b.small[done:])
	}
	vectors := b.vectors
	written, err := vectors.WriteTo(w)
	clear(b.large)
	clear(b.vectors)
	if *b = (batch{small: b.small[:0], large: b.large[:0], vectors: b.vectors[:0]}); cap(b.small) > maxKept {
		*b = batch{}
	}
	return written, err
}

// queue is the messages that wait for one peer's writer.
type queue struct {
	// filled is signalled when the first of them arrives.
	filled chan struct{}

	mu      sync.Mutex
	open    bool
	waiting batch
}

func (q *queue) add(parts [][]byte, maxMessage int) (queued, full bool) {
	length := 0
	for _, part := range parts {
		length += len(part)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.open {
		return false, false
	}
	if q.waiting.size >= maxQueued || length > maxMessage {
		return false, true
	}
	if q.waiting.size == 0 {
		signal(q.filled)
	}
	q.waiting.add(uint32(length), parts...)
	return true, false
}

// swap exchanges an empty batch for what waits.
func (q *queue) swap(empty *batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	*empty, q.waiting = q.waiting, *empty
}

// setOpen drops what waits, so that no connection carries messages that were meant for the last.
func (q *queue) setOpen(open bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.open, q.waiting = open, batch{}
}

func (q *queue) isOpen() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.open
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// frameReader takes frames apart.
type frameReader struct {
	input      *bufio.Reader
	maxMessage int
	// credit is the most that is allocated ahead of the bytes. It grows with
	// what has arrived, so a busy connection reads each message straight into place.
	credit int
	header [headerSize]byte
}

func newFrameReader(r io.Reader, maxMessage int) *frameReader {
	return &frameReader{input: bufio.NewReaderSize(r, readAhead), maxMessage: maxMessage, credit: readAhead}
}

func (r *frameReader) next() (body []byte, note bool, err error) {
	if _, err := io.ReadFull(r.input, r.header[:]); err != nil {
		return nil, false, err
	}
	header, limit := binary.LittleEndian.Uint32(r.header[:]), r.maxMessage
	if note = header&noteFlag != 0; note {
		limit = maxNote
	}
	length := int(header &^ noteFlag)
	if length > limit {
		return nil, false, fmt.Errorf("it sent a frame of %d bytes, and the limit is %d", length, limit)
	}
	for len(body) < length {
		grown := make([]byte, min(length, len(body)+r.credit))
		arrived, err := io.ReadFull(r.input, grown[copy(grown, body):])
		if err != nil {
			return nil, false, err
		}
		body, r.credit = grown, min(r.credit+arrived, max(r.maxMessage, readAhead))
	}
	return body, note, nil
}
