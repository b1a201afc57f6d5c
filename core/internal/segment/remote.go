package segment

import (
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// BlockSize is how much of a remote segment each of its checksums covers.
const BlockSize = 256 << 10

// ErrCold means that a read needs a remote segment, and would not wait for it.
var ErrCold = errors.New("the messages are only in a remote segment")

// Remote is a sealed segment's copy in an object: the segment's bytes, and then its table.
//
//	table: a point for each multiple of indexInterval, a checksum for each block,
//	       after, end, newest, and the checksum of all that, which is the digest
type Remote struct {
	// After is where the segment before it ends.
	After, End Mark
	// Newest is the time of its last message, or 0. Since is when the copy was committed.
	Newest, Since uint64
	Digest        uint64
	// Object is a name that only an Archive understands.
	Object string
}

// RemoteSize is the least that an encoded Remote takes.
const RemoteSize = 2*markSize + 3*8 + 4

// Write encodes r.
func (r *Remote) Write(w *fields.Writer) {
	r.describe(w)
	w.U64(r.Since)
	w.U64(r.Digest)
	w.Bytes([]byte(r.Object))
}

func (r *Remote) describe(w *fields.Writer) {
	r.After.write(w)
	r.End.write(w)
	w.U64(r.Newest)
}

// ReadRemote is the reverse of Write.
func ReadRemote(r *fields.Reader) Remote {
	remote := Remote{readMark(r), readMark(r), r.U64(), r.U64(), r.U64(), string(r.Bytes())}
	r.Require(remote.After.Index < remote.End.Index && remote.After.Offset <= remote.End.Offset)
	return remote
}

// Size returns that of the segment, which is where the table starts.
func (r *Remote) Size() int64 { return r.End.Pos }

// ObjectSize returns that of the segment and its table.
func (r *Remote) ObjectSize() int64 {
	return r.Size() + r.points()*pointSize + r.blocks()*8 + 2*markSize + 2*8
}

func (r *Remote) points() int64 { return r.Size() / indexInterval }
func (r *Remote) blocks() int64 { return (r.Size() + BlockSize - 1) / BlockSize }

// Damage returns the error for an object that is not as it was uploaded.
func (r *Remote) Damage(pos int64, reason string) *Damage {
	return &Damage{File: "object " + r.Object, Pos: pos, From: r.After.Offset, To: r.End.Offset, Reason: reason}
}

// Table is a remote segment's index and checksums, and where its readers stopped.
// It is safe for concurrent use.
type Table struct {
	remote    Remote
	checksums []uint64
	file      file
	handle    handle
}

// ParseTable reads the part of the object that follows the segment. It keeps none of b.
func (r *Remote) ParseTable(b []byte) (*Table, error) {
	if int64(len(b)) != r.ObjectSize()-r.Size() || wire.Checksum(b[:len(b)-8]) != r.Digest {
		return nil, r.Damage(r.Size(), "its table is cut short or fails its checksum")
	}
	t := &Table{remote: *r, checksums: make([]uint64, r.blocks())}
	stored, points := fields.NewReader(b), make([]Point, r.points())
	for i := range points {
		points[i] = readPoint(stored)
	}
	for i := range t.checksums {
		t.checksums[i] = stored.U64()
	}
	t.file.after, t.file.object = r.After, r.Object
	t.handle.index, t.handle.indexed = slices.Compact(points), true
	return t, nil
}

// Verify checks whole blocks of the segment, which start at pos.
func (t *Table) Verify(pos int64, blocks []byte) error {
	for block := range slices.Chunk(blocks, BlockSize) {
		if wire.Checksum(block) != t.checksums[pos/BlockSize] {
			return t.remote.Damage(pos, "a block is cut short or fails its checksum")
		}
		pos += BlockSize
	}
	return nil
}

// Archive is the way to remote segments.
type Archive interface {
	// Open opens the first of segments, which a reader is likely to follow with
	// the rest. The source gives only bytes that the table has verified.
	Open(segments []Remote) (source io.ReaderAt, table *Table, err error)
}

// WithRemote returns the view of a log that also has these remote segments.
// They join exactly, and reach at least to its first file.
func (v View) WithRemote(remote []Remote) View {
	v.remote = remote
	return v
}

// Remote returns the remote segments, oldest first. They must not be changed.
func (v View) Remote() []Remote { return v.remote }

// countRemoteUpTo returns how many remote segments end at or before a record.
func (v View) countRemoteUpTo(index uint64) int {
	return sort.Search(len(v.remote), func(i int) bool { return v.remote[i].End.Index > index })
}

// Cold returns the remote segments that have no file.
func (v View) Cold() []Remote {
	if len(v.remote) == 0 || len(v.files) == 0 {
		return v.remote
	}
	return v.remote[:v.countRemoteUpTo(v.files[0].after.Index)]
}

// copyOf returns the remote segments from the i-th file's copy on, or nil if it has none.
func (v View) copyOf(i int) []Remote {
	after := v.files[i].after.Index
	if later := v.remote[v.countRemoteUpTo(after):]; len(later) > 0 && later[0].After.Index == after {
		return later
	}
	return nil
}

// IsAbandoned says whether an object, which holds the segment that starts with
// record first, is none of the log's remote segments and can never become one.
// That stays true however old the view is.
func (v View) IsAbandoned(start, first uint64, object string) bool {
	if len(v.remote) == 0 {
		return len(v.files) > 0 && first < v.files[countTrimmed(v.files, start)].first()
	}
	i := v.countRemoteUpTo(max(first, 1) - 1)
	return i < len(v.remote) && v.remote[i].Object != object
}

// readCold reads the segments that have no file.
func (r *reader) readCold() error {
	cold := r.view.Cold()
	i := sort.Search(len(cold), func(i int) bool { return !r.isBefore(cold[i].End.Point) })
	for ; i < len(cold) && !r.done; i++ {
		if err := r.readRemote(r.view.remote[i:]); err != nil {
			return err
		}
	}
	return nil
}

// readRemote reads the first of segments.
func (r *reader) readRemote(segments []Remote) error {
	remote := &segments[0]
	if r.end = remote.End.Point; r.isBefore(r.end) {
		r.out.Next = max(r.out.Next, r.end.Offset)
		return nil
	}
	if r.query.Archive == nil {
		return ErrCold
	}
	source, table, err := r.query.Archive.Open(segments)
	if err != nil {
		return err
	}
	r.openFile = openFile{&table.file, &table.handle}
	_, err = r.readSegment(source)
	return err
}
