package segment_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// uploadAll returns the copies of all sealed segments.
func (f *fixture) uploadAll(objects *rig.Objects) (remote []segment.Remote) {
	for {
		upload, err := objects.Upload(&core.Plan{View: f.view().WithRemote(remote)}, 0)
		if f.check(err); upload == nil {
			return remote
		}
		copied, whole := f.log.Uploaded(upload)
		if !whole {
			f.t.Fatalf("upload %d does not count", len(remote))
		}
		remote = append(remote, copied)
	}
}

// This reads an object, and its record, as docs/tiering.md and docs/storage.md describe them.
func TestTheStoredFormOfARemoteSegment(t *testing.T) {
	f, objects := newFixture(t, 300<<10), &rig.Objects{}
	f.send(3, 2, 50<<10)
	f.send(2, 1, 200<<10)
	f.send(1, 1, 1)
	remote := f.uploadAll(objects)[1]
	file, after, end := f.content(f.paths(".log")[1]), f.marks[3], f.marks[5]

	numbers := func(b []byte, values ...uint64) []byte {
		for _, value := range values {
			b = binary.LittleEndian.AppendUint64(b, value)
		}
		return b
	}
	point := func(b []byte, m segment.Mark) []byte { return numbers(b, m.Index, m.Time, m.Offset, uint64(m.Pos)) }
	description := numbers(point(numbers(point(nil, after), after.Bytes), end), end.Bytes, end.Time)
	table := slices.Concat(bytes.Repeat(point(nil, f.marks[4]), 6), bytes.Repeat(point(nil, end), 6))
	table = append(numbers(table, wire.Checksum(file[:256<<10]), wire.Checksum(file[256<<10:])), description...)
	digest := wire.Checksum(table)
	if !bytes.Equal(objects.Stored[1].Content, slices.Concat(file, numbers(table, digest))) {
		t.Error("the object is not as described")
	}

	var record fields.Writer
	remote.Since = 77
	remote.Write(&record)
	if want := append(numbers(description, 77, digest), "\x08\x00\x00\x00object-2"...); !bytes.Equal(record, want) {
		t.Errorf("the record is %x, want %x", []byte(record), want)
	}
}

func TestRemoteSegmentsReadLikeLocalOnes(t *testing.T) {
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 0))
		f, objects := newFixture(t, 1+r.Int64N(300<<10)), &rig.Objects{}
		for range 40 {
			if r.IntN(3) == 0 {
				f.note(r.IntN(40 << 10))
			} else {
				f.send(1, 1+r.IntN(20), r.IntN(1<<r.IntN(15)))
			}
		}
		remote := f.uploadAll(objects)
		queries := make([]core.Query, 60)
		for i := range queries {
			q := core.Query{Offset: r.Uint64N(f.log.End().Offset + 2), Count: 1 + r.Uint32N(60), MaxBytes: 1 << r.IntN(22), AtLeastOne: i%2 == 0}
			if i%3 == 0 {
				q.Offset, q.NotBefore = 0, r.Uint64N(f.log.End().Time+20)
			}
			queries[i] = q
		}
		answers := func(archive core.Archive) (all []string) {
			view := f.view().WithRemote(remote)
			for _, q := range queries {
				q.Archive = archive
				messages, err := rig.Read(&core.Plan{View: view}, q)
				offset, timeErr := view.OffsetAtIn(archive, q.Offset, q.NotBefore)
				f.check(errors.Join(err, timeErr))
				all = append(all, fmt.Sprint(offset, len(messages), wire.Checksum(fmt.Append(nil, messages))))
			}
			return append(all, fmt.Sprint(view.Extent(0)))
		}
		local := answers(nil)
		kept := r.IntN(2)
		f.log.Evict(remote[len(remote)-1].After.Index + uint64(1-kept)<<32)
		f.sync()
		f.save(0)
		if files := len(f.paths(".log")); files != 1+kept {
			t.Fatalf("seed %d: %d files are left", seed, files)
		}
		if cold := answers(objects); !slices.Equal(cold, local) {
			t.Errorf("seed %d: the copies gave\n%q, and the files\n%q", seed, cold, local)
		}
	}
}

func TestAnUploadCountsOnlyOnceItWasReadWhole(t *testing.T) {
	f := newFixture(t, 1)
	f.send(2, 1, 100)
	upload, err := f.view().Upload(1, "object")
	f.check(err)
	_, err = io.CopyN(io.Discard, upload, upload.Size()-1)
	f.check(err)
	upload.Close()
	if _, counts := f.log.Uploaded(upload); counts {
		t.Error("it counts without its last byte")
	}
	if _, err := f.view().Upload(2, "object"); !errors.Is(err, segment.ErrGone) {
		t.Errorf("the active segment gave %v", err)
	}
}
