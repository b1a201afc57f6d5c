package broker_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/tiering"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var newTieredFixture = flag.String("tiered-fixture", "", "write a data directory and an archive of today's format to this new `path`")

// The tiered fixture has two remote segments, each of more than one block, and a
// tail. The first is listed in a checkpoint, and has no file. The second is only
// in a record after it, as a crash leaves it.
func tieredSegment(letter string) []string { return slices.Repeat([]string{filler(letter)}, 14) }

func withArchive(path string, localRetention time.Duration) brokertest.Option {
	return func(b *brokertest.Broker) {
		brokertest.Run(tiering.Dir(), &tiering.DirConfig{Path: path})(b)
		brokertest.Configure(func(c *config.Config) {
			i := slices.IndexFunc(c.Modules, func(m config.Module) bool { return m.Kind == module.KindTiering })
			c.Modules[i].Tiering = &config.Tiering{LocalRetention: localRetention, LocalSize: 512 << 10}
		})(b)
	}
}

func countFiles(dir, pattern string) int {
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	return len(paths)
}

func TestWriteTieredFixture(t *testing.T) {
	if *newTieredFixture == "" {
		t.Skip("run with -tiered-fixture PATH when a new format is introduced")
	}
	synctest.Test(t, func(t *testing.T) {
		archive, data := filepath.Join(*newTieredFixture, "archive"), filepath.Join(*newTieredFixture, "data")
		b := brokertest.Start(t, brokertest.InMemory(), withArchive(archive, 0))
		w := newFixtureWriter(t, b, "tiered")
		w.Login(brokertest.Username, brokertest.Password)
		w.Do(wire.CommandCreateStream, &wire.CreateStream{Name: w.stream.Name}, nil)
		w.Do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: w.stream, Name: w.topic.Topic.Name, Partitions: 1}, nil)
		sendAndSeal := func(letter string) {
			w.route()
			for _, payload := range tieredSegment(letter) {
				w.Do(wire.CommandSend, w.send(wire.BatchHeader{}, payload), nil)
			}
			time.Sleep(5 * time.Second) // on the fake clock, for the local budget to seal the segment
		}
		sendAndSeal("a")
		b.Restart(withArchive(archive, time.Hour))
		w = newFixtureWriter(t, b, "tiered")
		w.Client[1]++
		w.Login(brokertest.Username, brokertest.Password)
		sendAndSeal("b")
		w.Do(wire.CommandSend, w.send(wire.BatchHeader{}, "tail"), nil)
		synctest.Wait()
		if err := os.CopyFS(data, os.DirFS(b.Status().DataDir)); err != nil {
			t.Fatal(err)
		}
		if err := os.RemoveAll(filepath.Join(data, "modules")); err != nil { // it has the archive's path
			t.Fatal(err)
		}
	})
}

func TestFormat1OpensTiered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS("testdata/format-1-tiered")); err != nil {
			t.Fatal(err)
		}
		counts := func() string {
			time.Sleep(5 * time.Second) // on the fake clock
			return fmt.Sprint(countFiles(dir, "data/partitions/*/*.log"), countFiles(dir, "archive/*/*/*.segment"))
		}
		b := brokertest.Start(t, brokertest.InMemory(), withArchive(filepath.Join(dir, "archive"), 0),
			brokertest.Configure(func(c *config.Config) { c.DataDir = filepath.Join(dir, "data") }))
		equal(t, "files and objects", counts(), "1 2")
		equal(t, "problems", b.Status().Problems, []string{})
		equal(t, "uploads", b.Status().Metrics["galgo_tiering_uploads_total"], 0)

		w := newFixtureWriter(t, b, "tiered")
		w.Client[1] += 2
		w.Login(brokertest.Username, brokertest.Password)
		w.route()
		all := slices.Concat(tieredSegment("a"), tieredSegment("b"), []string{"tail"})
		for first := range all {
			var polled wire.Polled
			from := wire.Strategy{Kind: wire.FromOffset, Value: uint64(first)}
			w.Do(wire.CommandPoll, &wire.Poll{OffsetRef: w.place(wire.ConsumerSingle, "reader"), Strategy: from, Count: 99}, &polled)
			equal(t, "messages", strings.Join(w.Payloads(polled.Batches), ","), strings.Join(all[first:], ","))
		}

		w.Do(wire.CommandDeleteStream, &w.stream, nil)
		equal(t, "files and objects after a deletion", counts(), "0 0")
	})
}
