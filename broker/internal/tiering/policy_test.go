package tiering_test

import (
	"context"
	"os"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestSegmentsMoveToTheStore(t *testing.T) {
	onFakeClock(t, config.Tiering{LocalRetention: time.Minute}, func(f *fixture) {
		f.fill(3)
		before, _, _ := f.describe()
		f.settle()
		f.wantCounts(4, 3)
		layout := regexp.MustCompile(`^[a-z0-9]{26}/s0-t0-p0-i\d+/0{18}32-0{19}9-[a-z0-9]{16}\.segment$`)
		if key := f.store.keys()[1]; !layout.MatchString(key) {
			t.Errorf("the second object is %s", key)
		}
		const batch = wire.BatchHeaderSize + perBatch*(wire.MessageHeaderSize+payloadSize)
		if _, local, remote := f.describe(); local != 25*batch || remote != 24*batch {
			t.Errorf("%d bytes are local and %d remote", local, remote)
		}

		f.restart() // the time of an upload is in the log
		f.pass(45 * time.Second)
		f.wantCounts(4, 3)
		f.settle()
		f.wantCounts(1, 3)
		after, local, remote := f.describe()
		if local != batch || remote != 24*batch || after.Bytes != before.Bytes || after.Messages != before.Messages || after.Partitions[0].Segments != 4 {
			t.Errorf("%d bytes are local and %d remote, of %+v", local, remote, after)
		}
		f.expectFrom(0)
		if f.metric("remote_bytes") != 24*batch || f.metric("cold_reads_total") == 0 || f.metric("upload_lag_bytes") != 0 {
			t.Errorf("the metrics are %v", f.broker.Status().Metrics)
		}
		f.wantProblem("")
	})
}

func TestATopicOptsOut(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.fill(2, "tiering=false")
		f.settle()
		f.wantCounts(3, 0)
		f.update("tiering=true")
		f.settle()
		f.wantCounts(1, 2)
		f.update("tiering=false")
		f.send(0, perSegment)
		f.settle()
		f.wantCounts(2, 2)
		f.expectFrom(0)
	})
}

func TestTheLocalBudgetHoldsWithLargeSegments(t *testing.T) {
	const budget = 8 << 20
	onFakeClock(t, config.Tiering{LocalRetention: time.Hour, LocalSize: budget}, func(f *fixture) {
		f.fill(20, "segment_size=1GiB")
		f.settle()
		if _, bytes := f.files(); bytes > budget || bytes < budget*3/4 {
			t.Errorf("%d bytes are local", bytes)
		}
		f.expectFrom(0)
	})
}

func TestActiveSegmentsAreSealedForTheBudget(t *testing.T) {
	const budget = 1 << 20
	onFakeClock(t, config.Tiering{LocalRetention: time.Hour, LocalSize: budget}, func(f *fixture) {
		f.create()
		f.send(0, perSegment-perBatch)
		f.send(1, perSegment-perBatch)
		f.settle()
		if _, bytes := f.files(); bytes > budget {
			t.Errorf("%d bytes are local", bytes)
		}
		f.expectFrom(0)
	})
}

func TestUploadsAreBounded(t *testing.T) {
	onFakeClock(t, config.Tiering{Uploads: 3, UploadRate: 256 << 10}, func(f *fixture) {
		var running, most atomic.Int32
		f.store.setFault(func(_ context.Context, op, _ string) error {
			switch op {
			case "put":
				most.Store(max(most.Load(), running.Add(1)))
			case "stored":
				running.Add(-1)
			}
			return nil
		})
		f.fill(6) // 24 seconds' worth
		f.pass(22 * time.Second)
		if lag := f.metric("upload_lag_seconds"); len(f.store.keys()) == 6 || lag < 20 || f.metric("upload_lag_bytes") < 1<<20 {
			t.Errorf("%d objects are there early, with a lag of %v s", len(f.store.keys()), lag)
		}
		f.pass(5 * time.Second)
		if f.wantCounts(1, 6); most.Load() != 3 {
			t.Errorf("%d uploads ran at once", most.Load())
		}
		f.expectFrom(0)
	})
}

func TestSendsGoOnWhileTheStoreIsDown(t *testing.T) {
	onFakeClock(t, config.Tiering{LocalRetention: 20 * time.Second}, func(f *fixture) {
		f.fill(2)
		f.settle()
		f.store.setFault(failing())
		f.send(0, 2*perSegment)
		f.pass(time.Minute)
		f.wantCounts(5, 2) // not even those go that were uploaded before
		f.wantProblem("cannot upload segments: partition s0-t0-p0-i")
		f.wantProblem(errDown.Error())
		if tries := f.store.count("put"); tries > 12 || f.metric("upload_failures_total") == 0 {
			t.Errorf("there were %d puts", tries)
		}
		f.expectFrom(0)

		f.store.setFault(nil)
		f.pass(time.Minute)
		f.wantCounts(1, 4)
		f.wantProblem("")
		f.expectFrom(0)
	})
}

func TestAStalledUploadIsTriedAgain(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.store.setFault(stalling("put"))
		f.fill(1)
		f.settle()
		f.store.setFault(nil)
		f.pass(2 * time.Minute)
		f.wantCounts(1, 1)
	})
}

// A copy of the data directory, taken while the broker waits, is what a kill leaves.
func TestACrashAtEachStepOfAnUploadConverges(t *testing.T) {
	steps := []struct {
		stalled        string
		files, objects int
	}{{"put", 4, 0}, {"stored", 4, 2}, {"get", 4, 3}, {"nothing", 1, 3}}
	for _, step := range steps {
		t.Run(step.stalled, func(t *testing.T) {
			onFakeClock(t, config.Tiering{}, func(f *fixture) {
				f.store.setFault(stalling(step.stalled))
				f.fill(3)
				f.pass(3 * time.Second)
				f.wantCounts(step.files, step.objects)
				remains := f.t.TempDir()
				if err := os.CopyFS(remains, os.DirFS(f.broker.Status().DataDir)); err != nil {
					t.Fatal(err)
				}
				f.restart(brokertest.Configure(func(c *config.Config) {
					c.DataDir = remains
					f.store.setFault(nil)
				}))
				f.settle()
				f.wantCounts(1, 3)
				f.expectFrom(0)
			})
		})
	}
}

func TestAnUploadWhoseReplyWasLostIsCollected(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.fill(1)
		f.settle()
		f.store.setFault(failing("stored"))
		f.send(0, 2*perSegment)
		f.settle()
		if n := len(f.store.keys()); n < 4 {
			t.Fatalf("there are only %d objects", n)
		}
		f.store.setFault(nil)
		f.pass(30 * time.Second)
		f.wantCounts(1, 3)
		f.expectFrom(0)
	})
}

func TestADamagedSegmentIsNotUploaded(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.fill(2, "tiering=false")
		paths, _ := f.files()
		content, err := os.ReadFile(paths[1])
		if content[len(content)/2] ^= 1; err != nil || os.WriteFile(paths[1], content, 0o600) != nil {
			t.Fatal("cannot damage a segment")
		}
		f.update("tiering=true")
		f.settle()
		f.wantCounts(2, 1)
		f.wantProblem(paths[1] + " is damaged")
	})
}

func TestNoFileGoesWhoseObjectIsMissing(t *testing.T) {
	onFakeClock(t, config.Tiering{LocalRetention: 20 * time.Second}, func(f *fixture) {
		f.fill(3)
		f.settle()
		lost := f.store.keys()[1]
		f.store.set(lost, nil)
		f.pass(time.Minute)
		f.wantCounts(3, 2)
		f.wantProblem(lost + " is missing")
		f.expectFrom(0)
	})
}

// As when its policy allows s3:ListBucket, and not s3:GetObject.
func TestNoFileGoesWhoseObjectCannotBeRead(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.store.setFault(failing("get"))
		f.fill(2)
		f.settle()
		f.wantCounts(3, 2)
		f.wantProblem("cannot drop local copies")

		other := f.store.keys()[1]
		f.store.set(other, make([]byte, len(f.store.object(other))))
		f.store.setFault(nil)
		f.settle()
		f.wantCounts(2, 2)
		f.wantProblem(other)
		f.expectFrom(0)
	})
}

func TestWithoutItsBlockABrokerSaysSoAndDeletesNothing(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.fill(2)
		f.settle()
		f.restart(brokertest.Configure(func(c *config.Config) { c.Modules = slices.DeleteFunc(c.Modules, isTiering) }))
		f.wantProblem("no tiering block")
		f.Expect(wire.StatusCannotRead, wire.CommandPoll, polling(0, at(0), 1))
		f.send(0, perSegment)
		f.expect(at(2*perSegment), 2*perSegment, perSegment)
		f.update("message_expiry=1s")
		f.settle()
		f.wantCounts(2, 2)
		if _, _, remote := f.describe(); remote == 0 {
			t.Error("the description shows no remote bytes")
		}

		f.update("message_expiry=1h")
		f.restart(withStore(f.store, config.Tiering{}))
		f.wantProblem("")
		f.expectFrom(0)
	})
}
