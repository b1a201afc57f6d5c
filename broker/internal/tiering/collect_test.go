package tiering_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestRetentionReachesTheStore(t *testing.T) {
	t.Run("by age, without reading it", func(t *testing.T) {
		onFakeClock(t, config.Tiering{}, func(f *fixture) {
			f.create("message_expiry=60s")
			f.send(0, 2*perSegment)
			f.pass(30 * time.Second)
			f.send(0, 2*perSegment+perBatch)
			f.pass(25 * time.Second)
			f.wantCounts(1, 4)
			f.settle()
			if f.wantCounts(1, 2); f.metric("downloads_total") > 0 {
				t.Error("retention read from the store")
			}
			f.expectFrom(2 * perSegment)
			f.pass(30 * time.Second)
			f.wantCounts(1, 0)
		})
	})
	t.Run("by size", func(t *testing.T) {
		onFakeClock(t, config.Tiering{}, func(f *fixture) {
			f.fill(6)
			f.settle()
			f.update("max_topic_size=8MiB")
			f.settle()
			f.wantCounts(1, 3)
			f.expectFrom(3 * perSegment)
		})
	})
	t.Run("by delete-segments", func(t *testing.T) {
		onFakeClock(t, config.Tiering{}, func(f *fixture) {
			f.fill(3)
			f.settle()
			f.Do(wire.CommandDeleteSegments, &wire.DeleteSegments{PartitionRef: wire.PartitionRef{TopicRef: theTopic}, Count: 2}, nil)
			f.expectFrom(2 * perSegment)
			f.settle()
			f.wantCounts(1, 1)
		})
	})
}

func TestRemovalsReachTheStore(t *testing.T) {
	removals := map[string]func(*fixture){
		"purge":         func(f *fixture) { f.Do(wire.CommandPurgeTopic, &theTopic, nil) },
		"delete stream": func(f *fixture) { f.Do(wire.CommandDeleteStream, &theTopic.Stream, nil) },
		"trim": func(f *fixture) {
			f.Do(wire.CommandDeleteSegments, &wire.DeleteSegments{PartitionRef: wire.PartitionRef{TopicRef: theTopic}, Count: 2}, nil)
		},
	}
	for name, remove := range removals {
		for _, upset := range []string{"nothing", "an outage", "an outage and a restart"} {
			t.Run(name+" after "+upset, func(t *testing.T) {
				onFakeClock(t, config.Tiering{}, func(f *fixture) {
					f.fill(2)
					f.settle()
					if upset != "nothing" {
						f.store.setFault(failing("delete"))
					}
					remove(f)
					if upset != "nothing" {
						f.settle()
						f.wantProblem("cannot collect objects")
					}
					if upset == "an outage and a restart" {
						f.restart()
					}
					f.store.setFault(nil)
					if f.settle(); len(f.store.keys()) > 0 || f.metric("deleted_objects_total") != 2 {
						t.Errorf("left: %q", f.store.keys())
					}
					f.wantProblem("")
				})
			})
		}
	}
}

func TestTwoBrokersShareAStore(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		other := start(f.t, f.store, config.Tiering{})
		f.fill(2)
		other.fill(1)
		f.settle()
		f.wantCounts(1, 3)
		other.Do(wire.CommandDeleteTopic, &theTopic, nil)
		other.restart()
		f.settle()
		f.wantCounts(1, 2)
		f.expectFrom(0)
	})
}

func TestTheHourlyListingDeletesOnlyWhatIsCertainlyGarbage(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.fill(2)
		f.settle()
		kept := f.store.keys()
		live := path.Dir(kept[0])
		cluster := path.Dir(live)
		name := func(dir string, offset, record int) string {
			return fmt.Sprintf("%s/%020d-%020d-late.segment", dir, offset, record)
		}
		if err := os.MkdirAll(filepath.Join(f.broker.Status().DataDir, "unknown", "s0-t7-p0-i1.2"), 0o700); err != nil {
			t.Fatal(err)
		}
		kept = append(kept,
			name(live, 2*perSegment, 17),           // it may yet be committed
			name(cluster+"/s0-t0-p0-i99999", 0, 1), // this catalog may be stale
			name(cluster+"/s0-t7-p0-i1", 0, 1),     // set aside
			name(cluster+"x/s0-t0-p0-i1", 0, 1), live+"/notes.txt", cluster+"/s0-t0-p0-i1/0-1-a.segment")
		garbage := []string{name(live, 0, 1), name(live, perSegment, 9)}
		for i := range 2100 { // more than two pages
			garbage = append(garbage, name(cluster+"/s0-t0-p0-i1", i, i+1))
		}
		for _, key := range slices.Concat(kept[2:], garbage) {
			f.store.set(key, []byte("x"))
		}
		time.Sleep(time.Hour)
		f.connect(wire.V012)
		if slices.Sort(kept); !slices.Equal(f.store.keys(), kept) {
			t.Errorf("%d objects are left, want %q", len(f.store.keys()), kept)
		}
		f.expectFrom(0)
	})
}
