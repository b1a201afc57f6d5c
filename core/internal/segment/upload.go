package segment

import (
	"errors"
	"io"

	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Upload reads the object of a sealed segment. It verifies every record on the
// way, since the copy will replace those of all replicas. It is for one
// goroutine at a time, and must be closed.
type Upload struct {
	remote Remote
	openFile
	window window
	at     Point
	// unread is the rest of the current record, or of the table.
	unread []byte
	err    error

	points, checksums fields.Writer
	// block is what has been read of the current block.
	block []byte
}

// Upload opens the sealed local segment that starts with record first, to be
// stored under a name that no other upload has.
func (v View) Upload(first uint64, object string) (*Upload, error) {
	i := lastFileBefore(v.files, func(p Point) bool { return p.Index < first })
	if i+1 >= len(v.files) || v.files[i].first() != first {
		return nil, ErrGone
	}
	h, err := v.acquire(i)
	if err != nil {
		return nil, err
	}
	f, end := v.files[i], v.files[i+1].after
	return &Upload{
		remote: Remote{After: f.after, End: end, Object: object}, openFile: openFile{f, h},
		window: window{source: h.File, limit: end.Pos}, at: f.after.rolled().Point,
	}, nil
}

// Size returns that of the object.
func (u *Upload) Size() int64 { return u.remote.ObjectSize() }

// Err returns what kept Read from giving the whole object, if anything did.
func (u *Upload) Err() error {
	if errors.Is(u.err, io.EOF) {
		return nil
	}
	return u.err
}

// Read implements [io.Reader].
func (u *Upload) Read(b []byte) (n int, err error) {
	for n < len(b) && (len(u.unread) > 0 || u.err == nil) {
		if len(u.unread) == 0 {
			u.unread, u.err = u.next()
		}
		copied := copy(b[n:], u.unread)
		n, u.unread = n+copied, u.unread[copied:]
	}
	if n > 0 {
		return n, nil
	}
	return 0, u.err
}

// next returns the next record, and at last the table with io.EOF.
func (u *Upload) next() ([]byte, error) {
	switch {
	case u.handle == nil || u.file.gone.Load() || u.file.dir.closed.Load():
		return nil, ErrGone
	case u.at.Pos == u.remote.Size():
		return u.table(), io.EOF
	}
	var record Record
	var whole []byte
	err := u.window.next(&record, u.at)
	damage := Damage{Pos: u.at.Pos, From: u.at.Offset, To: u.remote.End.Offset, Reason: reasonEnvelope}
	if err == nil {
		whole, err = u.window.whole(&record, u.at.Pos)
		damage.To, damage.Reason = u.at.past(&record).Offset, reasonMessages
	}
	if errors.Is(err, errInvalid) {
		return nil, &Damage{u.file.path(), damage.Pos, damage.From, damage.To, damage.Reason}
	}
	if err != nil {
		return nil, err
	}
	u.note(&record, whole)
	return whole, nil
}

// note adds a record to the table.
func (u *Upload) note(record *Record, whole []byte) {
	past := u.at.past(record)
	for range past.Pos/indexInterval - u.at.Pos/indexInterval {
		past.write(&u.points)
	}
	for len(whole) > 0 {
		n := min(len(whole), BlockSize-len(u.block))
		u.block, whole = append(u.block, whole[:n]...), whole[n:]
		if len(u.block) == BlockSize || len(whole) == 0 && past.Pos == u.remote.Size() {
			u.checksums.U64(wire.Checksum(u.block))
			u.block = u.block[:0]
		}
	}
	if u.at = past; record.Kind == KindBatch {
		u.remote.Newest = record.Time
	}
}

func (u *Upload) table() []byte {
	table := u.points
	table.Raw(u.checksums)
	u.remote.describe(&table)
	u.remote.Digest = wire.Checksum(table)
	table.U64(u.remote.Digest)
	return table
}

// Close gives back the segment's file. It is safe to repeat.
func (u *Upload) Close() {
	if u.handle == nil {
		return
	}
	if len(u.unread) > 0 || u.err == nil {
		u.unread, u.err = nil, ErrGone
	}
	u.window.release()
	u.file.release()
	u.handle = nil
}

// Uploaded returns the copy that an upload has made. It fails for one that was
// not read to its end, or that began before the log was last opened, since a
// recovery may have dropped the records that it read.
func (l *Log) Uploaded(u *Upload) (Remote, bool) {
	return u.remote, u.file.dir == l.dir && errors.Is(u.err, io.EOF) && len(u.unread) == 0
}
