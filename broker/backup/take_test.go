package backup_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/backup"
	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var errStop = errors.New("stop")

// addPeople gives a topic with messages a user, a token, offsets and a group that
// has a member. It returns the token.
func addPeople(t *testing.T, c *client.Client) string {
	ctx := t.Context()
	grant := wire.StreamPermissions{Topics: []wire.TopicPermissions{{Rights: wire.PollMessages}}}
	must(c.CreateUser(ctx, wire.CreateUser{Name: "reader", Password: "secret", Permissions: &wire.Permissions{Streams: []wire.StreamPermissions{grant}}}))
	check(t, c.Partition(stream, topic, 0).StoreOffset(ctx, "audit", 1))
	must(c.CreateGroup(ctx, stream, topic, "billing"))
	must(c.ResetGroup(ctx, stream, topic, "billing", client.GroupReset{To: wire.ResetToOffset, Offset: 2}))
	must(c.Do(ctx, wire.CommandJoinGroup, wire.Fence{}, &wire.GroupRef{
		TopicRef: wire.TopicRef{Stream: wire.Identifier{Name: stream}, Topic: wire.Identifier{Name: topic}}, Group: wire.Identifier{Name: "billing"},
	}))
	return must(c.CreateToken(ctx, "deploy", 0))
}

func checkPeople(t *testing.T, b *brokertest.Broker, token string) {
	t.Helper()
	ctx, reader := t.Context(), b.Client(client.Credentials("reader", "secret"))
	equal(t, "the stored offset", must(reader.Partition(stream, topic, 0).StoredOffset(ctx, "audit")), 1)
	equal(t, "the reader may not send", errors.Is(sendOne(ctx, reader, 0, 0, 1), wire.StatusUnauthorized), true)
	c := b.Client(client.Token(token))
	equal(t, "members", len(must(c.Group(ctx, stream, topic, "billing")).Members), 0)
	var first uint64
	err := c.ConsumeGroup(ctx, client.GroupConfig{Stream: stream, Topic: topic, Group: "billing", Attempts: 1}, func(_ context.Context, m client.Message) error {
		first = m.Offset
		return errStop
	})
	equal(t, "the group read", errors.Is(err, errStop), true)
	equal(t, "where the group goes on", first, 2)
}

func checkLoad(t *testing.T, b *brokertest.Broker, before, after []uint64) {
	t.Helper()
	c := b.Client()
	for partition := range uint32(len(before)) {
		span := kept(t, c, partition, loadSize)
		if span[0] != 0 || span[1] < before[partition] || span[1] > after[partition] {
			t.Fatalf("partition %d has %v, and had %d messages before the backup and %d after", partition, span, before[partition], after[partition])
		}
		send(t, c, partition, span[1], span[1]+1, loadSize)
	}
}

func TestABackupUnderLoadHasAllThatCameBeforeIt(t *testing.T) {
	t.Parallel()
	original := brokertest.Start(t)
	c := withTopic(t, original.Client(), 3, map[string]string{"segment_size": "1MiB"})
	sending, token := startLoad(t, c, original.Client(), 3)
	before := sending.ends()
	dir, summary := take(t, c, backup.TakeOptions{})
	sending.stop()
	equal(t, "topics and partitions", [2]int{summary.Topics, summary.Partitions}, [2]int{1, 3})

	b := restored(t, dir)
	checkLoad(t, b, before, sending.ends())
	b.Restart()
	checkPeople(t, b, token)

	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if mode := must(entry.Info()).Mode(); mode&0o077 != 0 {
			t.Errorf("%s is open to others: %v", path, mode)
		}
		return err
	}))
}

func TestAClusterIsBackedUpThroughTheLossOfANode(t *testing.T) {
	t.Parallel()
	nodes := clustertest.Start(t, "a", "b", "c")
	c := withTopic(t, nodes.Client("a", "b", "c"), 3, map[string]string{"segment_size": "1MiB"})
	id := must(c.ClusterStatus(t.Context())).ID
	sending, token := startLoad(t, c, nodes.Client("b", "c"), 3)
	before := sending.ends()
	// The node is the client's own, and leads a partition.
	dir, _ := take(t, c, midway(func() { nodes.Kill("a") }))
	sending.stop()

	b := restored(t, dir)
	checkLoad(t, b, before, sending.ends())
	checkPeople(t, b, token)
	for _, option := range must(b.Client().Topic(t.Context(), stream, topic)).Derived {
		if option.Key == "replication_factor" {
			equal(t, "replication_factor", option.Value.Bytes[0], 1)
		}
	}
	again, _ := take(t, b.Client(), backup.TakeOptions{})
	equal(t, "the id is in the first backup", strings.Contains(catalogOf(t, dir), id), true)
	equal(t, "the id is in a backup of the restored node", strings.Contains(catalogOf(t, again), id), false)
}

func TestAnotherReplicaStandsInForADamagedRecord(t *testing.T) {
	t.Parallel()
	nodes := clustertest.Start(t, "a", "b", "c")
	c := withTopic(t, nodes.Client("a"), 3, map[string]string{"segment_size": "1MiB"})
	for partition := range uint32(3) {
		send(t, c, partition, 0, 5, big)
	}
	nodes.Await("node b to have every segment", func() bool { return len(glob(nodes.Dir, "b/partitions/*/*.log")) == 6 })
	for _, first := range glob(nodes.Dir, "b/partitions/*/00000000000000000001.log") {
		flip(t, first, 2*big)
	}
	dir, _ := take(t, c, backup.TakeOptions{})
	restoredClient := restored(t, dir).Client()
	for partition := range uint32(3) {
		equal(t, "offsets", kept(t, restoredClient, partition, big), [2]uint64{0, 5})
	}
}

func TestARecordMayExceedAReply(t *testing.T) {
	t.Parallel()
	const size = 9 << 20
	c := withTopic(t, brokertest.Start(t).Client(), 1, map[string]string{"durability": "replicated"})
	send(t, c, 0, 0, 2, size)
	var last int64
	dir, _ := take(t, c, backup.TakeOptions{Progress: func(p backup.Progress) {
		if p.Bytes-last > 4<<20 {
			t.Errorf("a reply had %d bytes", p.Bytes-last)
		}
		last = p.Bytes
	}})
	equal(t, "offsets", kept(t, restored(t, dir).Client(), 0, size), [2]uint64{0, 2})
}

func TestWhatIsRemovedDuringABackupIsNotInIt(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	for name, test := range map[string]struct {
		remove func(*client.Client) error
		// next is the offset that the restored partition gives next.
		kept [2]uint64
		next uint64
		lost []string
	}{
		"the segment just read": {func(c *client.Client) error { return c.DeleteSegments(ctx, stream, topic, 0, 1) }, [2]uint64{0, 14}, 14, nil},
		"the next segment too":  {func(c *client.Client) error { return c.DeleteSegments(ctx, stream, topic, 0, 2) }, [2]uint64{8, 14}, 14, nil},
		"every segment": {func(c *client.Client) error {
			for offset := uint64(14); offset < 17; offset++ {
				if err := sendOne(ctx, c, 0, offset, big); err != nil {
					return err
				}
			}
			return c.DeleteSegments(ctx, stream, topic, 0, 4)
		}, [2]uint64{}, 14, nil},
		"a purge": {func(c *client.Client) error { return c.PurgeTopic(ctx, stream, topic) }, [2]uint64{}, 0, []string{"shop/orders"}},
		"a namesake": {func(c *client.Client) error {
			err := c.DeleteTopic(ctx, stream, topic)
			_, createErr := c.CreateTopic(ctx, stream, topic, 1, smallSegments)
			return errors.Join(err, createErr)
		}, [2]uint64{}, 0, []string{"shop/orders"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := withTopic(t, brokertest.Start(t).Client(), 1, smallSegments)
			send(t, c, 0, 0, 14, big)
			var removed error
			dir, summary := take(t, c, midway(func() { removed = test.remove(c) }))
			check(t, removed)
			equal(t, "lost", summary.Lost, test.lost)
			equal(t, "messages", summary.Messages, test.kept[1]-test.kept[0])
			equal(t, "segments", len(glob(dir, "partitions/*/*.log")), int(summary.Messages+3)/4)

			b := restored(t, dir)
			equal(t, "offsets", kept(t, b.Client(), 0, big), test.kept)
			send(t, b.Client(), 0, test.next, test.next+1, big)
			b.Restart()
			equal(t, "the end after a restart", kept(t, b.Client(), 0, big)[1], test.next+1)
		})
	}
}

func TestAFailedBackupLeavesNothing(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	c := withTopic(t, b.Client(), 1, smallSegments)
	send(t, c, 0, 0, 10, big)
	fails := func(ctx context.Context, c *client.Client, options backup.TakeOptions, causes ...string) {
		t.Helper()
		dir := newPath(t)
		_, err := backup.Take(ctx, c, dir, options)
		refused(t, err, causes...)
		absent(t, dir)
	}
	ctx, cancel := context.WithCancel(t.Context())
	fails(ctx, c, midway(cancel), "canceled")

	const needed = wire.ManageServers | wire.ManageUsers | wire.PollMessages
	must(c.CreateUser(t.Context(), wire.CreateUser{Name: "operator", Password: "secret"}))
	operator := b.Client(client.Credentials("operator", "secret"))
	for _, rights := range []wire.Rights{needed &^ wire.ManageServers, needed &^ wire.ManageUsers, needed &^ wire.PollMessages} {
		check(t, c.SetPermissions(t.Context(), "operator", &wire.Permissions{Global: rights}))
		fails(t.Context(), operator, backup.TakeOptions{}, "manage_servers, manage_users and poll_messages")
		_, err := operator.ReadBackup(t.Context(), &wire.BackupQuery{Incarnation: 1})
		equal(t, "a partition is refused", errors.Is(err, wire.StatusUnauthorized), true)
	}
	check(t, c.SetPermissions(t.Context(), "operator", &wire.Permissions{Global: needed}))
	whole, _ := take(t, operator, backup.TakeOptions{})

	_, err := backup.Take(t.Context(), c, whole, backup.TakeOptions{})
	refused(t, err, "is not empty")
	must(backup.Verify(t.Context(), whole, nil))

	second := glob(b.Status().DataDir, "partitions/*/*.log")[1]
	flip(t, second, 1000)
	fails(t.Context(), c, backup.TakeOptions{}, `partition 0 of "shop/orders"`, second, "offsets 4 to 4")
}

func flip(t *testing.T, path string, pos int) {
	flipped, file := must(os.ReadFile(path))[pos]^1, must(os.OpenFile(path, os.O_WRONLY, 0))
	_, err := file.WriteAt([]byte{flipped}, int64(pos))
	check(t, errors.Join(err, file.Close()))
}

// A power cut may take a `replicated` tail, whose places other messages then take.
func TestALogThatChangesUnderABackupFailsIt(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := brokertest.Start(t, brokertest.InMemory())
		c := withTopic(t, b.Client(), 1, smallSegments)
		send(t, c, 0, 0, 5, big)
		synctest.Wait() // for the checkpoint that follows a roll
		earlier := newPath(t)
		check(t, os.CopyFS(earlier, os.DirFS(b.Status().DataDir)))
		send(t, c, 0, 5, 6, big)

		dir := newPath(t)
		_, err := backup.Take(t.Context(), c, dir, midway(func() {
			time.Sleep(time.Second) // on the fake clock, which would give the same time again
			b.Restart(at(earlier))
			if err := sendOne(t.Context(), b.Client(), 0, 5, big); err != nil {
				t.Error(err)
			}
		}))
		refused(t, err, "no longer has the records")
		absent(t, dir)
	})
}

func TestARepairedPartitionKeepsItsGaps(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	send(t, withTopic(t, b.Client(), 1, smallSegments), 0, 0, 6, big)
	dataDir := b.Status().DataDir
	b.Restart(at(newPath(t)))
	check(t, os.Remove(glob(dataDir, "partitions/*/*.log")[0]))
	data := must(core.OpenOffline(vfs.OS{}, dataDir))
	check(t, errors.Join(data.Repair(must(data.Verify(must(data.Logs())[1]))), data.Close()))
	b.Restart(at(dataDir))

	dir, _ := take(t, b.Client(), backup.TakeOptions{})
	equal(t, "offsets", kept(t, restored(t, dir).Client(), 0, big), [2]uint64{4, 6})
}

func TestAMadeUpQueryGetsAnAnswer(t *testing.T) {
	t.Parallel()
	b := brokertest.Start(t)
	c := withTopic(t, b.Client(), 1, nil)
	send(t, c, 0, 0, 2, 10)
	route := wire.BackupQuery{Incarnation: 1}
	for must(c.ReadBackup(t.Context(), &route)).Gone {
		route.Incarnation++
	}
	segment := must(core.DecodePrefix(must(c.ReadBackup(t.Context(), &route)).Data)).Files()[0]
	route.Segment, route.End = 1, wire.LogPoint(segment.End)
	equal(t, "bytes", int64(len(must(c.ReadBackup(t.Context(), &route)).Data)), segment.End.Pos)
	for name, change := range map[string]func(*wire.BackupQuery){
		"the catalog's log": func(q *wire.BackupQuery) { q.Incarnation = 0 },
		"no such segment":   func(q *wire.BackupQuery) { q.Segment = 2 },
		"before the file":   func(q *wire.BackupQuery) { q.At.Pos = -1 },
		"within a record":   func(q *wire.BackupQuery) { q.At.Pos = 7 },
		"a negative skip":   func(q *wire.BackupQuery) { q.Skip = -1 },
		"a long skip":       func(q *wire.BackupQuery) { q.Skip = 1<<63 - 1 },
		"a late end":        func(q *wire.BackupQuery) { q.End.Pos = 1<<63 - 1 },
		"an early end":      func(q *wire.BackupQuery) { q.End.Pos-- },
		"a future end":      func(q *wire.BackupQuery) { q.End.Index++ },
	} {
		query := route
		change(&query)
		if piece, err := c.ReadBackup(t.Context(), &query); err == nil {
			t.Errorf("%s: got %d bytes", name, len(piece.Data))
		}
	}
}
