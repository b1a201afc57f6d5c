package segment

import (
	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/internal/vfs"
)

const (
	// minFileRun is the shortest run of bytes that is left in its file for the
	// transport to send from there. Below it, copying is as fast.
	minFileRun = 64 << 10
	// maxHeldFiles bounds the descriptors that one unsent reply keeps.
	maxHeldFiles = 2
)

// Batches is what a read found, as wire bytes: some in memory, some still in
// files that it keeps open. The zero value is empty. Release it after use.
type Batches struct {
	// Count is the number of messages, which are at consecutive offsets just
	// below Next. Next is where to read on.
	Count uint32
	Next  uint64
	Bytes int
	// Full says that the next message did not fit.
	Full bool
	// Cut says that it could not be read, or not without a wait.
	Cut bool

	memory *bufpool.Buffer
	runs   []run
	held   []*file
}

// run is a range of a file or, if file is nil, of the memory.
type run struct {
	file        vfs.File
	pos, length int64
}

// Part is a piece of a reply: Bytes, or else Length bytes of File from Pos.
type Part struct {
	Bytes       []byte
	File        vfs.File
	Pos, Length int64
}

// AppendParts appends the batches' pieces, which are valid until Release.
func (b *Batches) AppendParts(parts []Part) []Part {
	for _, r := range b.runs {
		if r.file == nil {
			parts = append(parts, Part{Bytes: b.memory.Bytes[r.pos : r.pos+r.length]})
		} else {
			parts = append(parts, Part{File: r.file, Pos: r.pos, Length: r.length})
		}
	}
	return parts
}

// Memory returns the size of the buffer that b holds.
func (b *Batches) Memory() int {
	if b.memory == nil {
		return 0
	}
	return cap(b.memory.Bytes)
}

func (b *Batches) loaded() int {
	if b.memory == nil {
		return 0
	}
	return len(b.memory.Bytes)
}

// Release gives back the memory and the files, and leaves b empty.
func (b *Batches) Release() {
	b.memory.Release()
	for _, f := range b.held {
		f.release()
	}
	clear(b.runs)
	clear(b.held)
	*b = Batches{runs: b.runs[:0], held: b.held[:0]}
}

// reserve returns the n bytes of memory that extend would add next.
func (b *Batches) reserve(n int) []byte {
	b.memory = b.memory.Extend(n)
	pos := len(b.memory.Bytes) - n
	b.memory.Bytes = b.memory.Bytes[:pos]
	return b.memory.Bytes[pos : pos+n]
}

// extend adds n bytes of memory, for the caller to fill.
func (b *Batches) extend(n int) []byte {
	b.memory = b.memory.Extend(n)
	pos := len(b.memory.Bytes) - n
	if last := len(b.runs) - 1; last >= 0 && b.runs[last].file == nil {
		b.runs[last].length += int64(n)
	} else {
		b.runs = append(b.runs, run{pos: int64(pos), length: int64(n)})
	}
	b.Bytes += n
	return b.memory.Bytes[pos:]
}

func (b *Batches) holds(f *file) bool { return len(b.held) > 0 && b.held[len(b.held)-1] == f }

func (b *Batches) mayHold(f *file) bool {
	return b.holds(f) || !f.isRemote() && len(b.held) < maxHeldFiles && !f.dir.store.Scarce()
}

// hold keeps f open until Release, if descriptors allow.
func (b *Batches) hold(f *file) bool {
	if !b.mayHold(f) {
		return false
	}
	if !b.holds(f) {
		f.retain()
		b.held = append(b.held, f)
	}
	return true
}

// add adds a range of a file, behind a batch header if there is one. After an
// error, nothing was added.
func (b *Batches) add(header []byte, from openFile, w *window, pos, length int64) error {
	if length >= minFileRun && b.hold(from.file) {
		if len(header) > 0 {
			copy(b.extend(len(header)), header)
		}
		b.runs = append(b.runs, run{from.handle.File, pos, length})
		b.Bytes += int(length)
		return nil
	}
	added := b.reserve(len(header) + int(length))
	if err := w.copyTo(added[copy(added, header):], pos); err != nil {
		return err
	}
	b.extend(len(added))
	return nil
}
