package segment_test

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// failer is what a fixture needs of a testing.T or a rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// fixture is a log, and the messages that it should hold.
type fixture struct {
	t           failer
	disk        *memfs.FS
	store       *segment.Store
	dir         string
	segmentSize int64
	term        uint64

	log      *segment.Log
	recovery segment.Recovery
	messages []rig.Message
	// marks has the place after each record, from record 0 on.
	marks []segment.Mark
}

func newFixture(t failer, segmentSize int64) *fixture {
	t.Helper()
	f := &fixture{t: t, dir: "/log", segmentSize: segmentSize, term: 1, marks: []segment.Mark{{}}}
	f.check(f.openOn(memfs.New()))
	return f
}

func (f *fixture) check(err error) {
	if err != nil {
		f.t.Helper()
		f.t.Fatalf("%v", err)
	}
}

type ignoreReplay struct{}

func (ignoreReplay) Restore(*segment.Checkpoint) error          { return nil }
func (ignoreReplay) Replay(*segment.Record, segment.Mark) error { return nil }

// openOn opens the log as a new process would.
func (f *fixture) openOn(disk *memfs.FS) error {
	f.disk, f.store = disk, &segment.Store{FS: disk, Cache: &rig.Cache{Capacity: 16}, Descriptors: 1 << 20}
	return f.open()
}

func (f *fixture) open() (err error) {
	f.log, f.recovery, err = segment.Open(f.store, f.dir, ignoreReplay{})
	return err
}

// on opens the log on another disk, and expects the same of it.
func (f *fixture) on(disk *memfs.FS) (*fixture, error) {
	other := *f
	other.messages, other.marks = slices.Clone(f.messages), slices.Clone(f.marks)
	return &other, other.openOn(disk)
}

func (f *fixture) restart() {
	f.t.Helper()
	f.sync()
	f.save(0)
	f.log.Close()
	f.check(f.open())
}

// add appends a record. Each is 10 µs later than the last.
func (f *fixture) add(r segment.Record) (segment.Record, error) {
	r.Term = f.term
	f.log.Place(&r, f.log.End().Time+10, f.segmentSize)
	err := f.log.Append(&r)
	if err == nil {
		f.marks = append(f.marks, f.log.End())
	}
	return r, err
}

// trySend appends a batch of messages that name their offset and term.
func (f *fixture) trySend(count, size int) error {
	payloads := make([]string, count)
	for i := range payloads {
		payloads[i] = fmt.Sprintf("%d/%d%s", len(f.messages)+i, f.term, strings.Repeat(".", size))
	}
	batch := rig.Batch(payloads...)
	batch.Stamp(0, f.log.End().Offset, f.log.End().Time+10)
	r, err := f.add(segment.Record{Kind: segment.KindBatch, Messages: uint32(count), Body: batch.Bytes()})
	if err != nil {
		return err
	}
	for i, payload := range payloads {
		f.messages = append(f.messages, rig.Message{Offset: r.Offset + uint64(i), Time: r.Time, Payload: payload})
	}
	return nil
}

func (f *fixture) send(batches, count, size int) {
	f.t.Helper()
	for range batches {
		f.check(f.trySend(count, size))
	}
}

// note appends a record that holds no message.
func (f *fixture) note(size int) {
	f.t.Helper()
	_, err := f.add(segment.Record{Kind: segment.KindOffset, Body: make([]byte, size)})
	f.check(err)
}

func (f *fixture) sync() {
	f.t.Helper()
	if sync := f.log.BeginSync(); sync != nil {
		f.check(sync.Run())
		f.log.EndSync()
	}
}

func (f *fixture) save(start uint64) {
	f.t.Helper()
	save := f.log.BeginSave(f.log.End(), start, nil)
	f.check(save.Run())
	f.log.EndSave(save)
}

// forgetAfter expects nothing after a record any more.
func (f *fixture) forgetAfter(index uint64) {
	f.marks, f.messages = f.marks[:index+1], f.messages[:f.marks[index].Offset]
}

func (f *fixture) view() segment.View { return f.log.View(f.log.End()) }

func readView(view segment.View, offset uint64, count uint32) ([]rig.Message, error) {
	return rig.Read(&core.Plan{View: view}, segment.Query{Offset: offset, Count: count, MaxBytes: math.MaxInt32})
}

// expect fails unless a read gives count messages, as they were sent.
func (f *fixture) expect(offset, count int) {
	f.t.Helper()
	got, err := readView(f.view(), uint64(offset), uint32(count))
	f.check(err)
	if want := f.messages[offset : offset+count]; !slices.Equal(got, want) {
		f.t.Fatalf("a read of %d from %d gave %.200s, want %.200s", count, offset, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (f *fixture) expectAll() {
	f.t.Helper()
	if got, want := f.log.End(), f.marks[len(f.marks)-1]; got != want {
		f.t.Fatalf("the log ends at %+v, want %+v", got, want)
	}
	f.expect(0, len(f.messages))
}

// paths returns the log's files with a suffix, in order.
func (f *fixture) paths(suffix string) (paths []string) {
	f.t.Helper()
	names, err := f.disk.List(f.dir)
	f.check(err)
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(f.dir, name))
		}
	}
	return paths
}

func (f *fixture) content(path string) []byte {
	f.t.Helper()
	content, err := vfs.ReadFile(f.disk, path, math.MaxInt32)
	f.check(err)
	return content
}

// failFrom fails every operation of a disk from the nth on, which is how a
// process that dies there leaves it. It says whether that one was reached.
func failFrom(disk *memfs.FS, nth int) (reached func() bool) {
	seen := 0
	disk.SetFault(func(memfs.Op) error {
		if seen++; seen > nth {
			return errDiskFault
		}
		return nil
	})
	return func() bool { return seen > nth }
}

var errDiskFault = errors.New("the disk fails")
