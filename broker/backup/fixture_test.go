package backup_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/galgo-mq/galgo/broker/backup"
	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

const stream, topic = "shop", "orders"

var smallSegments = map[string]string{"segment_size": "1MiB", "durability": "replicated"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func refused(t *testing.T, err error, causes ...string) {
	t.Helper()
	for _, cause := range causes {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Fatalf("got %v, want an error with %q", err, cause)
		}
	}
}

func absent(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Lstat(path); !os.IsNotExist(err) {
		t.Fatalf("%s is left: %v", path, filesIn(path))
	}
}

func filesIn(dir string) (paths []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func glob(parts ...string) []string { return must(filepath.Glob(filepath.Join(parts...))) }

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "new") }

func withTopic(t *testing.T, c *client.Client, partitions uint32, options map[string]string) *client.Client {
	must(c.CreateStream(t.Context(), stream))
	must(c.CreateTopic(t.Context(), stream, topic, partitions, options))
	return c
}

// payload is what the tests store at an offset.
func payload(partition uint32, offset uint64, size int) []byte {
	label := fmt.Sprintf("%d/%d ", partition, offset)
	return []byte(strings.Repeat(label, size/len(label)+1))
}

func sendOne(ctx context.Context, c *client.Client, partition uint32, offset uint64, size int) error {
	var batch client.Batch
	if err := batch.Append(client.Record{Payload: payload(partition, offset, size)}); err != nil {
		return err
	}
	got, err := c.Partition(stream, topic, partition).Send(ctx, &batch)
	if err == nil && got != offset {
		err = fmt.Errorf("a message for offset %d got %d", offset, got)
	}
	return err
}

// big makes four messages fill a segment.
const big = 300 << 10

func send(t *testing.T, c *client.Client, partition uint32, from, to uint64, size int) {
	t.Helper()
	for offset := from; offset < to; offset++ {
		check(t, sendOne(t.Context(), c, partition, offset, size))
	}
}

// kept checks every message of a partition, and returns the offsets that they span.
func kept(t *testing.T, c *client.Client, partition uint32, size int) (span [2]uint64) {
	t.Helper()
	var polled client.Polled
	for from := client.First(); ; from = client.AtOffset(span[1]) {
		check(t, c.Partition(stream, topic, partition).Poll(t.Context(), client.PollRequest{From: from}, &polled))
		if len(polled.Messages) == 0 {
			return span
		}
		if span[1] == 0 {
			span = [2]uint64{polled.Messages[0].Offset, polled.Messages[0].Offset}
		}
		for _, m := range polled.Messages {
			equal(t, "offset", m.Offset, span[1])
			equal(t, "payload", string(m.Payload), string(payload(partition, m.Offset, size)))
			span[1]++
		}
	}
}

// load sends to each partition without a pause.
type load struct {
	acknowledged []atomic.Uint64
	stop         func()
}

const (
	loadSize = 32 << 10
	// loadFilled messages are a little more than a segment, and loadEnd keeps a slow backup from filling the disk.
	loadFilled, loadEnd = 34, 300
)

// startLoad gives the topic its people, and returns once each partition has more
// than a segment. Nothing slow comes between that and the caller's backup.
func startLoad(t *testing.T, admin, c *client.Client, partitions uint32) (l *load, token string) {
	const first = 3
	for partition := range partitions {
		send(t, c, partition, 0, first, loadSize)
	}
	l, token = &load{acknowledged: make([]atomic.Uint64, partitions)}, addPeople(t, admin)
	var stopped atomic.Bool
	var running, warm sync.WaitGroup
	for partition := range partitions {
		warm.Add(1)
		running.Go(func() {
			warmed := sync.OnceFunc(warm.Done)
			defer warmed()
			for offset := uint64(first); offset < loadEnd && !stopped.Load(); offset++ {
				if err := sendOne(t.Context(), c, partition, offset, loadSize); err != nil {
					t.Error(err)
					return
				}
				if l.acknowledged[partition].Store(offset + 1); offset >= loadFilled {
					warmed()
				}
			}
		})
	}
	l.stop = func() {
		stopped.Store(true)
		running.Wait()
	}
	t.Cleanup(l.stop)
	warm.Wait()
	return l, token
}

func (l *load) ends() (ends []uint64) {
	for i := range l.acknowledged {
		ends = append(ends, l.acknowledged[i].Load())
	}
	return ends
}

// midway returns options that run a function once, after the first bytes of a segment.
func midway(run func()) backup.TakeOptions {
	once := sync.OnceFunc(run)
	return backup.TakeOptions{Progress: func(p backup.Progress) {
		if p.Bytes > 0 {
			once()
		}
	}}
}

func take(t *testing.T, c *client.Client, options backup.TakeOptions) (dir string, summary backup.Summary) {
	t.Helper()
	dir = newPath(t)
	summary, err := backup.Take(t.Context(), c, dir, options)
	check(t, err)
	equal(t, "the summary when verified", must(backup.Verify(t.Context(), dir, nil)), summary)
	return dir, summary
}

func at(dataDir string) brokertest.Option {
	return brokertest.Configure(func(c *config.Config) { c.DataDir = dataDir })
}

// withStoredRoot leaves root's password to the backup.
func withStoredRoot(c *config.Config) {
	i := slices.IndexFunc(c.Modules, func(m config.Module) bool { return m.Kind == module.KindAuth })
	c.Modules[i].Settings = &auth.BuiltinConfig{}
}

// restored starts a broker on a backup.
func restored(t *testing.T, dir string, options ...brokertest.Option) *brokertest.Broker {
	t.Helper()
	dataDir := newPath(t)
	_, err := backup.Restore(t.Context(), dir, dataDir, backup.RestoreOptions{})
	check(t, err)
	verifyData(t, dataDir)
	t.Cleanup(func() { verifyData(t, dataDir) }) // once the broker has stopped
	b := brokertest.Start(t, append(options, at(dataDir), brokertest.Configure(withStoredRoot))...)
	equal(t, "problems", b.Status().Problems, []string{})
	return b
}

func verifyData(t *testing.T, dataDir string) {
	data := must(core.OpenOffline(vfs.OS{}, dataDir))
	defer data.Close()
	for _, key := range must(data.Logs()) {
		if audit := must(data.Verify(key)); audit.Damaged() {
			t.Errorf("the restored data is damaged: %v", audit.Findings)
		}
	}
}
