package core_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

func (n *storageNode) expectNoProblems() {
	n.t.Helper()
	if problems := n.Kernel.Problems(); len(problems) > 0 {
		n.t.Errorf("the problems are %q", problems)
	}
}

func TestAPartitionThatLostEveryRecordIsNotRestartedAtZero(t *testing.T) {
	n := storageStart(t, rig.Options{})
	n.send(2, 0, true)
	dir, segment := n.PartitionDir(n.key), n.segments()[0]
	// The start after a power cut makes up for the witness that it dropped.
	stopped := n.on(n.disk().PowerCut(nil))
	stopped.check(stopped.Close())
	for name, disk := range map[string]*memfs.FS{
		"its directory":           n.with(dir, nil),
		"its directory, stopped":  stopped.with(dir, nil),
		"every partition":         n.with("/data/partitions", nil),
		"its only file":           n.with(segment, nil),
		"its only file's content": n.with(segment, storageJunk(500)),
	} {
		t.Run(name, func(t *testing.T) {
			n := &storageNode{Node: n.Node, t: t, key: n.key}
			for range 2 {
				n.expectUnavailable(disk, dir, "none is left")
			}
			n = n.on(disk)
			var err error
			n.key, err = n.Purge(1)
			n.check(err)
			n.send(1, 0, true)
			n.check(n.Await(func() bool { return len(n.Catalog.State().Dead) == 0 }))
			n.expectNoProblems()
			if witnesses := n.files("/data/written", ""); len(witnesses) != 1 {
				t.Errorf("the witnesses are %q", witnesses)
			}
		})
	}
}

func TestAPartitionWithNothingToLoseIsBuiltAgain(t *testing.T) {
	n := storageStart(t, rig.Options{})
	n.on(n.with(n.PartitionDir(n.key), nil)).send(1, 0, true)

	n.Executor.Hold(executor.Build)
	unbuilt, err := n.Create(2, 1)
	n.check(err)
	_, err = n.on(n.disk().Kill()).Send(unbuilt, "first")
	n.check(err)
}

func TestAnOlderCatalogMayMintTheNameOfALostPartition(t *testing.T) {
	const log = "/data/catalog/00000000000000000001.log"
	n := storageStart(t, rig.Options{})
	older := n.content(log)
	for range 2 {
		key, err := n.Create(2, 1)
		n.check(err)
		_, err = n.Send(key, "message")
		n.check(errors.Join(err, n.FS.Remove(n.PartitionDir(key))))
		n = n.on(n.with(log, older))
		n.expectNoProblems()
	}
}

func TestRepairStartsALostPartitionAgain(t *testing.T) {
	for name, harm := range map[string]func(*stopped){
		"removed": func(s *stopped) { s.remove(s.dir(s.key)) },
		"junk": func(s *stopped) {
			s.remove(s.checkpoint(s.key))
			s.write(s.segment(s.key, 1), storageJunk(500))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStopped(t, 2)
			harm(s)
			if audit := s.verify(s.key); !audit.Damaged() || !strings.Contains(audit.Findings[0].Repair, "offset 0") {
				t.Fatalf("verify found %+v", audit.Findings)
			}
			s.repair(s.key)
			s.disk = s.disk.PowerCut(nil)
			s.wantServed(nil, 0)
		})
	}
}

func TestAMissingSealedSegmentIsAProblemUntilItIsTrimmed(t *testing.T) {
	n := storageStart(t, rig.Options{SegmentSize: 1})
	for range 4 {
		n.send(2, 0, true)
	}
	n.check(n.Close())
	segments := n.segments()
	disk := n.with(segments[1], nil)
	n.check(disk.Remove(segments[2]))
	n = n.on(disk)
	expect := func(mentions ...string) {
		t.Helper()
		problems := n.Kernel.Problems()
		if len(problems) != 1 || slices.ContainsFunc(mentions, func(m string) bool { return !strings.Contains(problems[0], m) }) {
			t.Errorf("the problems are %q, want one with %q", problems, mentions)
		}
	}
	expect(segments[1], "offsets 2 to 3", "1 more")
	n.check(n.Trim(n.key, 4))
	expect(segments[2], "offsets 4 to 5")
	n.check(n.Trim(n.key, 6))
	n.expectNoProblems()
}
