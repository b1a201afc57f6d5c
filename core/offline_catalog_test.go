package core_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

func (s *stopped) create(node *rig.Node, topics ...uint32) {
	for _, topic := range topics {
		key, err := node.Create(topic, 1)
		s.must(err)
		_, err = node.Send(key, "kept")
		s.must(err)
	}
}

// withTopics returns a broker that created topics 1 and 2, saved a checkpoint,
// created 3 to 6 and crashed. Command n created topic n.
func withTopics(t *testing.T) *stopped {
	s := newStopped(t, 1)
	node := s.start()
	s.create(node, 2)
	s.must(node.Close())
	return s.crashAfter(func(node *rig.Node) { s.create(node, 3, 4, 5, 6) })
}

// command returns where a record of the catalog is.
func (s *stopped) command(index uint64) (file string, pos int) {
	offline, err := core.OpenOffline(s.disk, stoppedDir)
	s.must(err)
	defer offline.Close()
	s.must(offline.Dump(catalogKey, 0, func(in string, at int64, r *core.Record) error {
		if r.Index == index {
			file, pos = in, int(at)
		}
		return nil
	}, nil))
	return file, pos
}

// wantTopics starts a broker, and checks that it has the topics up to last, and
// that the segments of the others are set aside, whole.
func (s *stopped) wantTopics(last uint32) {
	s.Helper()
	s = s.clone()
	before := s.files(stoppedDir + "/partitions")
	node := s.start()
	if live := node.Catalog.State().Live; len(live) != int(last) || live[last-1].Topic != last {
		s.Fatalf("the catalog has %v, want topics 1 to %d", live, last)
	}
	if problems := node.Kernel.Problems(); len(problems) != int(6-last) {
		s.Fatalf("the broker reports %q", problems)
	}
	after := slices.Collect(maps.Values(s.files(stoppedDir)))
	for path, content := range before {
		if strings.HasSuffix(path, ".log") && !slices.Contains(after, content) {
			s.Fatalf("%s is gone", path)
		}
	}
	if key, err := node.Create(7, 1); err != nil || key.Incarnation != 7 {
		s.Fatalf("the next command has index %d (%v), want 7", key.Incarnation, err)
	}
}

func TestCatalogRepair(t *testing.T) {
	for _, c := range []struct {
		name   string
		damage func(s *stopped)
		last   uint32
	}{
		{"a command that the checkpoint covers", func(s *stopped) { s.flip(s.command(2)) }, 6},
		{"the checkpoint of a whole log", func(s *stopped) { s.flip(s.checkpoint(catalogKey), 30) }, 6},
		{"a command after the checkpoint", func(s *stopped) { s.flip(s.command(4)) }, 3},
		{"the checkpoint and a command", func(s *stopped) {
			s.flip(s.command(2))
			s.flip(s.checkpoint(catalogKey), 30)
		}, 1},
		{"the checkpoint that stood in for a command", func(s *stopped) {
			s.flip(s.command(2))
			s.repair(catalogKey)
			s.flip(s.checkpoint(catalogKey), 30)
		}, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := withTopics(t)
			c.damage(s)
			if audit := s.verify(catalogKey); !audit.Damaged() || audit.RollsBack != (c.last < 6) {
				t.Fatalf("%+v", audit)
			}
			interruptRepair(s, catalogKey, func(s *stopped, repaired bool) {
				if _, err := rig.Open(s.clone().options()); err == nil || repaired {
					s.wantTopics(c.last)
				}
			})
		})
	}
}

// fillCatalogSegment commits a command that changes nothing, and after which
// the catalog's log starts a new file.
func (s *stopped) fillCatalogSegment(node *rig.Node) {
	large := &core.Command{Body: []byte("{}" + strings.Repeat(" ", 4<<20-2))}
	s.must(node.Do(large, &large.Call))
}

func TestAnInterruptedRollBackNeverLetsLaterCommandsThrough(t *testing.T) {
	s := newStopped(t, 1)
	s.crashAfter(func(node *rig.Node) {
		s.create(node, 2)
		s.fillCatalogSegment(node)
		s.create(node, 3)
	})
	s.flip(s.command(2))
	if last, _ := s.command(4); last != s.segment(catalogKey, 4) {
		t.Fatalf("the last command is in %s", last)
	}
	for _, stuck := range []int{1, 4} {
		s := s.clone()
		s.disk.SetFault(func(op memfs.Op) error {
			if op.Kind == memfs.Rename && op.Path == s.segment(catalogKey, stuck) {
				return errors.New("interrupted")
			}
			return nil
		})
		if s.tryRepair(catalogKey) == nil {
			t.Fatal("the repair was not interrupted")
		}
		if s = s.clone(); !s.verify(catalogKey).RollsBack {
			t.Fatalf("stopped at file %d, the catalog passes for sound", stuck)
		}
		s.must(s.tryRepair(catalogKey))
		if live := s.start().Catalog.State().Live; len(live) != 1 {
			t.Errorf("the catalog has %v, want only topic 1", live)
		}
	}
}

func TestACatalogWithNoSoundPrefixIsLeftAlone(t *testing.T) {
	for name, damage := range map[string]func(s *stopped){
		"missing": func(s *stopped) { s.remove(s.dir(catalogKey)) },
		"emptied": func(s *stopped) {
			s.remove(s.checkpoint(catalogKey))
			s.cut(s.segment(catalogKey, 1), 0)
		},
		"without its checkpoint and first command": func(s *stopped) {
			s.flip(s.command(1))
			s.flip(s.checkpoint(catalogKey), 30)
		},
		"trimmed, and without its checkpoint": func(s *stopped) {
			node := s.start()
			s.fillCatalogSegment(node)
			s.create(node, 7)
			s.must(node.Close())
			s.flip(s.checkpoint(catalogKey), 30)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := withTopics(t)
			damage(s)
			s.wantRefused(catalogKey)
		})
	}
}
