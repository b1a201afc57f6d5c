package backup_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/broker/backup"
	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var newFixture = flag.String("fixture", "", "write a backup of today's format, and its root user's token, to this new `path`")

// The fixture is of a cluster. Each of its two partitions has three messages.
const (
	fixture     = "testdata/format-1/backup"
	fixtureSize = 10
)

func TestWriteFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("run with -fixture PATH when a new format is introduced")
	}
	c := withTopic(t, clustertest.Start(t, "a", "b", "c").Client("a"), 2, nil)
	send(t, c, 0, 0, 3, fixtureSize)
	send(t, c, 1, 0, 3, fixtureSize)
	check(t, os.MkdirAll(*newFixture, 0o755))
	check(t, os.WriteFile(filepath.Join(*newFixture, "token"), []byte(addPeople(t, c)), 0o600))
	must(backup.Take(t.Context(), c, filepath.Join(*newFixture, "backup"), backup.TakeOptions{}))
}

func TestFormat1Restores(t *testing.T) {
	t.Parallel()
	b := restored(t, fixture)
	checkPeople(t, b, string(must(os.ReadFile("testdata/format-1/token"))))
	for partition := range uint32(2) {
		equal(t, "offsets", kept(t, b.Client(), partition, fixtureSize), [2]uint64{0, 3})
	}
}

func catalogOf(t *testing.T, dir string) string {
	packed, err := os.ReadFile(filepath.Join(dir, "catalog.json.gz"))
	check(t, err)
	return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed))))))
}

// tampering changes a copy of the fixture.
type tampering struct {
	*testing.T
	dir, manifest, segment string
}

// editManifest replaces text, and gives the manifest the checksum that goes with that.
func (t tampering) editManifest(old, replacement string) {
	text, _, _ := strings.Cut(string(must(os.ReadFile(t.manifest))), "\nsha256 ")
	equal(t.T, "the manifest has "+old, strings.Contains(text, old), true)
	text = strings.Replace(text, old, replacement, 1) + "\n"
	check(t.T, os.WriteFile(t.manifest, fmt.Appendf(nil, "%ssha256 %x\n", text, sha256.Sum256([]byte(text))), 0o600))
}

func (t tampering) list(path string) {
	t.editManifest(`"files": [`, fmt.Sprintf(`"files": [{"path": %q, "size": 0, "sha256": "%x"},`, path, sha256.Sum256(nil)))
}

// rewrite changes a file, and its entry with it.
func (t tampering) rewrite(path string, content []byte) {
	entry := func(b []byte) string { return fmt.Sprintf("%d,\n\t\t\t\"sha256\": \"%x\"", len(b), sha256.Sum256(b)) }
	t.editManifest(entry(must(os.ReadFile(path))), entry(content))
	check(t.T, os.WriteFile(path, content, 0o600))
}

func (t tampering) editCatalog(old, replacement string) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(io.WriteString(packer, strings.Replace(catalogOf(t.T, t.dir), old, replacement, 1)))
	check(t.T, packer.Close())
	t.rewrite(filepath.Join(t.dir, "catalog.json.gz"), packed.Bytes())
}

func tamperWith(t *testing.T) tampering {
	dir := newPath(t)
	check(t, os.CopyFS(dir, os.DirFS(fixture)))
	return tampering{t, dir, filepath.Join(dir, "MANIFEST"), glob(dir, "partitions/*/*.log")[1]}
}

func TestABadBackupIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		tamper func(tampering)
		cause  string
	}{
		"interrupted":       {func(t tampering) { check(t.T, os.Rename(t.manifest, t.manifest+".tmp")) }, "was interrupted"},
		"not there":         {func(t tampering) { check(t.T, os.RemoveAll(t.dir)) }, "no such file"},
		"newer":             {func(t tampering) { t.editManifest("format 1", "format 2") }, "has format 2, and this Galgo reads up to format 1"},
		"a newer catalog":   {func(t tampering) { t.editCatalog(`"view":{`, `"view":{"quotas":1,`) }, `unknown field "quotas"`},
		"a muddled catalog": {func(t tampering) { t.editCatalog(`"stream":0`, `"stream":7`) }, "no backup's catalog"},
		"an empty manifest": {func(t tampering) { check(t.T, os.Truncate(t.manifest, 0)) }, "does not begin with a format"},
		"a short manifest":  {func(t tampering) { check(t.T, os.Truncate(t.manifest, 300)) }, "MANIFEST is cut short"},
		"a short segment":   {func(t tampering) { check(t.T, os.Truncate(t.segment, 300)) }, ".log has 300 bytes"},
		"a missing segment": {func(t tampering) { check(t.T, os.Remove(t.segment)) }, ".log is missing"},
		"a missing partition": {
			func(t tampering) { check(t.T, os.RemoveAll(filepath.Dir(t.segment))) }, "checkpoint is missing",
		},
		"an unlisted segment": {func(t tampering) { t.editManifest("1.log", "2.log") }, "1.log is not in the manifest"},
		"a path upwards":      {func(t tampering) { t.list("partitions/../../escaped") }, "no path within a backup"},
		"an absolute path":    {func(t tampering) { t.list(filepath.Join(t.dir, "escaped")) }, "no path within a backup"},
		"a stray path":        {func(t tampering) { t.list("modules/x") }, "belongs to none of its partitions"},
		"a link outwards": {func(t tampering) {
			outside := newPath(t.T)
			check(t.T, os.Rename(t.segment, outside))
			check(t.T, os.Symlink(outside, t.segment))
		}, "escapes"},
		"a pipe": {func(t tampering) {
			check(t.T, os.Remove(t.segment))
			check(t.T, syscall.Mkfifo(t.segment, 0o600))
		}, "is no plain file"},
	} {
		t.Run(name, func(t *testing.T) {
			bad := tamperWith(t)
			test.tamper(bad)
			refusedByBoth(t, bad.dir, test.cause)
		})
	}
	for _, path := range filesIn(fixture) {
		t.Run(path, func(t *testing.T) {
			bad := tamperWith(t)
			flip(t, filepath.Join(bad.dir, path), 100)
			refusedByBoth(t, bad.dir, path, "fails its checksum")
		})
	}
}

func refusedByBoth(t *testing.T, dir string, causes ...string) {
	t.Helper()
	_, err := backup.Verify(t.Context(), dir, nil)
	refused(t, err, causes...)
	refusedByRestore(t, dir, causes...)
}

func refusedByRestore(t *testing.T, dir string, causes ...string) {
	t.Helper()
	parent := t.TempDir()
	for _, dataDir := range []string{filepath.Join(parent, "new"), parent} {
		_, err := backup.Restore(t.Context(), dir, dataDir, backup.RestoreOptions{})
		refused(t, err, causes...)
		equal(t, "what is left", len(must(os.ReadDir(parent))), 0)
	}
}

func TestARestoreChecksRecordsThatTheManifestVouchesFor(t *testing.T) {
	t.Parallel()
	bad := tamperWith(t)
	bad.rewrite(bad.segment, bytes.Replace(must(os.ReadFile(bad.segment)), []byte("1/1 "), []byte("1/7 "), 1))
	refusedByRestore(t, bad.dir, "a message fails its checksum; offsets 1 to 1")
}

func TestARestoreTakesOnlyAnEmptyDirectory(t *testing.T) {
	t.Parallel()
	dataDir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dataDir, "lost+found"), 0o700))
	must(backup.Restore(t.Context(), fixture, dataDir, backup.RestoreOptions{}))
	before := filesIn(dataDir)
	for target, cause := range map[string]string{"": "is not empty", "FORMAT": "not a directory", "no/such": "does not exist"} {
		_, err := backup.Restore(t.Context(), fixture, filepath.Join(dataDir, target), backup.RestoreOptions{})
		refused(t, err, cause)
		equal(t, "files", filesIn(dataDir), before)
	}
}

func TestNoBrokerStartsOnAnUnfinishedRestore(t *testing.T) {
	t.Parallel()
	dataDir, killed := newPath(t), newPath(t)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := backup.Restore(ctx, fixture, dataDir, backup.RestoreOptions{Progress: func(backup.Progress) {
		if ctx.Err() == nil {
			if err := os.CopyFS(killed, os.DirFS(dataDir)); err != nil {
				t.Error(err)
			}
		}
		cancel()
	}})
	refused(t, err, "canceled")
	absent(t, dataDir)
	refused(t, must(broker.New(config.Config{DataDir: killed}, auth.Builtin())).Start(t.Context()), "`galgo restore` that has not finished")
}

// A producer's id is made of its session's number, and outlives the session.
func TestARestoredNodeForgetsWritersAndNeverMintsTheirIdsAgain(t *testing.T) {
	t.Parallel()
	original := brokertest.Start(t)
	c := withTopic(t, original.Client(), 1, nil)
	keyed := func(b *brokertest.Broker) (session, offset uint64) {
		p := peer.Dial(t, b.Dial, wire.V012).Login(brokertest.Username, brokertest.Password)
		var sent wire.Sent
		p.Do(wire.CommandKeyedSend, &wire.KeyedSend{Key: "once", Send: wire.Send{
			TopicRef:     wire.TopicRef{Stream: wire.Identifier{Name: stream}, Topic: wire.Identifier{Name: topic}},
			Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: 1, Batch: peer.Batch(wire.BatchHeader{}, "x"),
		}}, &sent)
		return p.Session, sent[0].BaseOffset
	}
	keyed(original)
	dir, _ := take(t, c, backup.TakeOptions{})
	equal(t, "the backup has no sessions", strings.Contains(catalogOf(t, dir), `"sessions":null`), true)
	last, offset := keyed(original)
	equal(t, "a repeat's offset on the original", offset, 0)

	one, offset := keyed(restored(t, dir))
	equal(t, "its offset on a restored node", offset, 1)
	other, _ := keyed(restored(t, dir))
	if min(one, other) < last+1<<31 || one == other || max(one, other) >= 1<<43 {
		t.Errorf("the original's session is %d, and those of two restores %d and %d", last, one, other)
	}
}

func TestAProducerCarriesOnWhenARestoredNodeTakesTheAddress(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	c := withTopic(t, b.Client(), 1, nil)
	producer := must(c.NewProducer(t.Context(), client.ProducerConfig{Stream: stream, Topic: topic}))
	produce := func(offset uint64) {
		check(t, producer.Produce(t.Context(), client.Record{Payload: payload(0, offset, 10)}, nil))
		check(t, producer.Flush(t.Context()))
	}
	produce(0)
	dir, _ := take(t, c, backup.TakeOptions{})
	produce(7)
	must(c.CreateStream(t.Context(), "later"))

	dataDir := newPath(t)
	must(backup.Restore(t.Context(), dir, dataDir, backup.RestoreOptions{}))
	b.Restart(at(dataDir))
	check(t, c.Ping(t.Context()))
	produce(1)
	equal(t, "offsets", kept(t, c, 0, 10), [2]uint64{0, 2})
}

func TestExpiredMessagesCanBeKept(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := withTopic(t, brokertest.Start(t, brokertest.InMemory()).Client(), 1, map[string]string{"message_expiry": "1m"})
		send(t, c, 0, 0, 3, 10)
		dir, summary := take(t, c, backup.TakeOptions{})
		equal(t, "expiring", summary.Expiring, []string{"shop/orders"})
		dataDir := newPath(t)
		equal(t, "expiring once lifted", must(backup.Restore(t.Context(), dir, dataDir, backup.RestoreOptions{KeepExpired: true})).Expiring, nil)
		lifted, plain := brokertest.Start(t, brokertest.InMemory(), at(dataDir)), restored(t, dir, brokertest.InMemory())
		time.Sleep(2 * time.Minute) // on the fake clock
		equal(t, "offsets with no expiry", kept(t, lifted.Client(), 0, 10), [2]uint64{0, 3})
		equal(t, "offsets with it", kept(t, plain.Client(), 0, 10), [2]uint64{})
	})
}
