package backup_test

import (
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/backup"
	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/plugins/tiering"
	"github.com/galgo-mq/galgo/sdk/module"
)

func withArchive(path string) brokertest.Option {
	return func(b *brokertest.Broker) {
		brokertest.Run(tiering.Dir(), &tiering.DirConfig{Path: path})(b)
		brokertest.Configure(func(c *config.Config) {
			i := slices.IndexFunc(c.Modules, func(m config.Module) bool { return m.Kind == module.KindTiering })
			c.Modules[i].Tiering = &config.Tiering{}
		})(b)
	}
}

// settle lets uploads, evictions and deletions happen, on the fake clock.
func settle() { time.Sleep(20 * time.Second) }

// tiered starts a broker with two segments that are only in its archive, and a tail.
func tiered(t *testing.T) (b *brokertest.Broker, archive string) {
	archive = newPath(t)
	b = brokertest.Start(t, brokertest.InMemory(), withArchive(archive))
	send(t, withTopic(t, b.Client(), 1, smallSegments), 0, 0, 10, big)
	settle()
	equal(t, "local segments", len(glob(b.Status().DataDir, "partitions/*/*.log")), 1)
	return b, archive
}

func TestABackupNeedsNoObjectStore(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		original, _ := tiered(t)
		c := original.Client()
		// The segment that is local at first has gone to the store before it is read.
		dir, summary := take(t, c, midway(func() {
			for offset := uint64(10); offset < 13; offset++ {
				if err := sendOne(t.Context(), c, 0, offset, big); err != nil {
					t.Error(err)
				}
			}
			settle()
		}))
		equal(t, "local segments", len(glob(original.Status().DataDir, "partitions/*/*.log")), 1)
		equal(t, "bytes left in the store", summary.TieredBytes, 0)
		equal(t, "offsets", kept(t, restored(t, dir, brokertest.InMemory()).Client(), 0, big), [2]uint64{0, 10})
	})
}

func TestARestoredNodeNeverDeletesTheOriginalsObjects(t *testing.T) {
	t.Parallel()
	for _, skip := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			original, archive := tiered(t)
			objects := glob(archive, "*/*/*.segment")
			dir, summary := take(t, original.Client(), backup.TakeOptions{SkipTiered: skip})
			equal(t, "it has only the tail", summary.Bytes < 1<<20, skip)
			equal(t, "it relies on the store", summary.TieredBytes > 2<<20, skip)

			b := restored(t, dir, brokertest.InMemory(), withArchive(archive))
			c := b.Client()
			send(t, c, 0, 10, 14, big)
			settle()
			equal(t, "local segments", len(glob(b.Status().DataDir, "partitions/*/*.log")), 1)
			equal(t, "clusters with objects", len(glob(archive, "*/s0-*")), 2)
			equal(t, "offsets", kept(t, c, 0, big), [2]uint64{0, 14})

			check(t, c.DeleteSegments(t.Context(), stream, topic, 0, 1))
			settle()
			check(t, c.DeleteStream(t.Context(), stream))
			settle()
			b.Restart()
			settle()
			equal(t, "objects", glob(archive, "*/*/*.segment"), objects)
			equal(t, "the original's offsets", kept(t, original.Client(), 0, big), [2]uint64{0, 10})
		})
	}
}

func TestALostObjectFailsABackup(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		original, archive := tiered(t)
		check(t, os.Remove(glob(archive, "*/*/*.segment")[1]))
		dir := newPath(t)
		_, err := backup.Take(t.Context(), original.Client(), dir, backup.TakeOptions{})
		refused(t, err, ".segment", "offsets 4 to 7")
		absent(t, dir)
	})
}

// With one replica of each partition, the client's node has only a third of them.
func TestATieredClusterIsBackedUpThroughOneNode(t *testing.T) {
	t.Parallel()
	nodes, archive := clustertest.New(t, "a", "b", "c"), newPath(t)
	nodes.Factories = append(nodes.Factories, tiering.Dir())
	nodes.Configure = func(c *config.Config) {
		c.Modules = append(c.Modules, config.Module{
			Kind: module.KindTiering, Name: "dir", Settings: &tiering.DirConfig{Path: archive}, Tiering: &config.Tiering{},
		})
	}
	nodes.Start("a", "b", "c")
	c := withTopic(t, nodes.Client("a"), 3, map[string]string{"segment_size": "1MiB", "replication_factor": "1"})
	for partition := range uint32(3) {
		send(t, c, partition, 0, 5, big)
	}
	nodes.Await("only the tails to be local", func() bool { return len(glob(nodes.Dir, "*/partitions/*/*.log")) == 3 })

	dir, _ := take(t, c, backup.TakeOptions{})
	restoredClient := restored(t, dir).Client()
	for partition := range uint32(3) {
		equal(t, "offsets", kept(t, restoredClient, partition, big), [2]uint64{0, 5})
	}
}
