package core_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// stopped is the disk of a broker that is not running. Its one partition has
// batches of two messages, and each payload names its offset.
type stopped struct {
	*testing.T
	disk *memfs.FS
	key  core.Key
	sent uint64
}

const (
	stoppedDir = "/data"
	// Each batch takes batchRecord bytes, and three fill a segment.
	batchRecord        = 120 + 256 + 2*(48+8)
	stoppedSegmentSize = 3 * batchRecord
)

var catalogKey core.Key

func payloadAt(offset uint64) string { return fmt.Sprintf("m%07d", offset) }

// newStopped returns a cleanly stopped broker with that many batches.
func newStopped(t *testing.T, batches int) *stopped {
	s := &stopped{T: t, disk: memfs.New()}
	node := s.start()
	var err error
	s.key, err = node.Create(1, 1)
	s.must(err)
	s.send(node, batches)
	s.must(node.Close())
	return s
}

func (s *stopped) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *stopped) options() rig.Options {
	return rig.Options{FS: s.disk, Dir: stoppedDir, SegmentSize: stoppedSegmentSize}
}

func (s *stopped) start() *rig.Node {
	s.Helper()
	node, err := rig.Open(s.options())
	s.must(err)
	return node
}

func (s *stopped) send(node *rig.Node, batches int) {
	s.Helper()
	for range batches {
		offset, err := node.Send(s.key, payloadAt(s.sent), payloadAt(s.sent+1))
		if err != nil || offset != s.sent {
			s.Fatalf("sent at %d (%v), want %d", offset, err, s.sent)
		}
		s.sent += 2
	}
}

// crashAfter runs a broker that saves no checkpoint, and kills it.
func (s *stopped) crashAfter(work func(*rig.Node)) *stopped {
	node := s.start()
	s.disk.SetFault(func(op memfs.Op) error {
		if op.Kind == memfs.Create && strings.Contains(op.Path, "checkpoint") {
			return errors.New("no checkpoint now")
		}
		return nil
	})
	work(node)
	s.disk = s.disk.Kill()
	return s
}

func (s *stopped) withTail(batches int) *stopped {
	return s.crashAfter(func(node *rig.Node) { s.send(node, batches) })
}

func (s *stopped) clone() *stopped { return &stopped{s.T, s.disk.Kill(), s.key, s.sent} }

func (s *stopped) dir(key core.Key) string {
	if key == catalogKey {
		return stoppedDir + "/catalog"
	}
	return fmt.Sprintf("%s/partitions/s%d-t%d-p%d-i%d", stoppedDir, key.Stream, key.Topic, key.Partition, key.Incarnation)
}

func (s *stopped) segment(key core.Key, first int) string {
	return fmt.Sprintf("%s/%020d.log", s.dir(key), first)
}

func (s *stopped) checkpoint(key core.Key) string { return s.dir(key) + "/checkpoint" }

func (s *stopped) read(path string) []byte {
	s.Helper()
	b, err := vfs.ReadFile(s.disk, path, 1<<30)
	s.must(err)
	return b
}

func (s *stopped) write(path string, b []byte) { s.must(vfs.ReplaceFile(s.disk, path, b)) }

func (s *stopped) flip(path string, pos int) {
	b := s.read(path)
	b[pos] ^= 0x10
	s.write(path, b)
}

func (s *stopped) cut(path string, size int) { s.write(path, s.read(path)[:size]) }

func (s *stopped) remove(path string) {
	s.must(s.disk.Remove(path))
	s.must(s.disk.SyncDir(filepath.Dir(path)))
}

// files returns the content of each file under dir.
func (s *stopped) files(dir string) map[string]string {
	files := map[string]string{}
	names, err := s.disk.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return files
	}
	if err != nil {
		return map[string]string{dir: string(s.read(dir))}
	}
	for _, name := range names {
		maps.Copy(files, s.files(filepath.Join(dir, name)))
	}
	return files
}

func (s *stopped) verify(key core.Key) *core.Audit {
	s.Helper()
	offline, err := core.OpenOffline(s.disk, stoppedDir)
	s.must(err)
	defer offline.Close()
	audit, err := offline.Verify(key)
	s.must(err)
	return audit
}

func (s *stopped) tryRepair(key core.Key) error {
	offline, err := core.OpenOffline(s.disk, stoppedDir)
	if err != nil {
		return err
	}
	defer offline.Close()
	audit, err := offline.Verify(key)
	if err != nil {
		return err
	}
	return offline.Repair(audit)
}

// repair repairs a log, and checks that it is then sound, that the originals
// are kept, and that a second repair changes nothing.
func (s *stopped) repair(key core.Key) {
	s.Helper()
	before := s.files(s.dir(key))
	s.must(s.tryRepair(key))
	s.checkRepaired(key, before)
}

func (s *stopped) checkRepaired(key core.Key, before map[string]string) {
	s.Helper()
	if audit := s.verify(key); audit.Damaged() {
		s.Fatalf("after a repair: %+v", audit.Findings)
	}
	after, kept := s.files(stoppedDir), slices.Collect(maps.Values(s.files(stoppedDir+"/damaged")))
	for path, content := range before {
		if after[path] != content && !strings.HasSuffix(path, ".tmp") && !slices.Contains(kept, content) {
			s.Fatalf("%s changed, and its original was not kept", path)
		}
	}
	if s.must(s.tryRepair(key)); !maps.Equal(after, s.files(stoppedDir)) {
		s.Fatal("a second repair changed something")
	}
}

// served starts a broker, and returns the offsets that it serves and the one
// that it gives next. Both must survive a restart.
func (s *stopped) served() (offsets []uint64, next uint64) {
	s.Helper()
	s = s.clone()
	node := s.start()
	messages, err := node.PollAll(s.key)
	s.must(err)
	for _, m := range messages {
		if offsets = append(offsets, m.Offset); m.Payload != payloadAt(m.Offset) {
			s.Fatalf("offset %d holds %q", m.Offset, m.Payload)
		}
	}
	next, err = node.Send(s.key, "new")
	s.must(err)
	s.must(node.Close())
	if audit := s.verify(s.key); audit.Damaged() || audit.Next != next+1 {
		s.Fatalf("after a run that ended at %d: %+v", next, audit)
	}
	again, err := s.start().PollAll(s.key)
	if err != nil || len(again) != len(messages)+1 {
		s.Fatalf("%d messages and one more became %d after a restart (%v)", len(messages), len(again), err)
	}
	return offsets, next
}

// offsetsBut returns the offsets below end, but for the ranges that pairs give.
func offsetsBut(end uint64, pairs ...uint64) (offsets []uint64) {
	for offset := range end {
		offsets = append(offsets, offset)
	}
	for pair := range slices.Chunk(pairs, 2) {
		offsets = slices.DeleteFunc(offsets, func(offset uint64) bool { return pair[0] <= offset && offset < pair[1] })
	}
	return offsets
}

func (s *stopped) wantServed(want []uint64, wantNext uint64) {
	s.Helper()
	if got, next := s.served(); !slices.Equal(got, want) || next != wantNext {
		s.Fatalf("served %v and then gave %d, want %v and %d", got, next, want, wantNext)
	}
}
