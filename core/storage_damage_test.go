package core_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// with returns the disk as a kill leaves it, but for one file. Nil removes that.
func (n *storageNode) with(path string, content []byte) *memfs.FS {
	n.t.Helper()
	disk := n.disk().Kill()
	if content == nil {
		n.check(disk.Remove(path))
	} else {
		n.check(vfs.WriteFile(disk, path, content))
	}
	return disk
}

func storageJunk(size int) []byte {
	junk := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(junk) // it never fails
	return junk
}

func storageFlip(content []byte, pos int) []byte {
	flipped := bytes.Clone(content)
	flipped[pos] ^= 1 << (pos % 8)
	return flipped
}

func TestALastRecordCutAtAnyByteIsAllThatGoes(t *testing.T) {
	for name, segmentSize := range map[string]int64{"within a segment": 1 << 20, "as a segment's first": 1} {
		t.Run(name, func(t *testing.T) {
			n := storageStart(t, rig.Options{SegmentSize: segmentSize})
			n.send(2, 10, true)
			n.send(1, 10, true)
			unanswered, _ := n.next(2, 5)
			n.Submit(unanswered, &unanswered.Call)
			path := slices.Max(n.segments())
			whole := rig.Records(n.content(path))
			start := len(whole) - segment.EnvelopeSize - len(unanswered.Batch.Bytes())
			for end := start; end < len(whole); end++ {
				// Each filler follows every third cut.
				filler := [][]byte{nil, make([]byte, 600), storageJunk(600)}[end%3]
				for _, after := range [][]byte{nil, filler} {
					if bytes.HasPrefix(after, whole[end:]) {
						continue
					}
					restarted := n.on(n.with(path, append(whole[:end:end], after...)))
					restarted.expectFrom(0)
					restarted.send(1, 0, true)
					restarted.on(restarted.disk().PowerCut(nil)).expectFrom(0)
				}
			}
		})
	}
}

func TestAPayloadOfACutRecordIsNeverTakenForARecord(t *testing.T) {
	n := storageStart(t, rig.Options{})
	n.send(1, 0, true)
	path := n.segments()[0]
	pos := len(rig.Records(n.content(path))) + segment.EnvelopeSize + wire.BatchHeaderSize + wire.MessageHeaderSize
	// This is record 1000, which says that the log was synced up to 999.
	le, envelope := binary.LittleEndian, make([]byte, segment.EnvelopeSize)
	envelope[12] = byte(segment.KindNoop)
	le.PutUint64(envelope[16:], 1000)
	le.PutUint64(envelope[24:], 1)
	le.PutUint64(envelope[32:], 999)
	le.PutUint64(envelope, wire.Checksum(envelope[8:])+uint64(pos))
	unanswered := rig.Append(n.key, string(envelope)+"and more")
	n.Submit(unanswered, &unanswered.Call)

	whole := rig.Records(n.content(path))
	n.on(n.with(path, whole[:len(whole)-1])).expectFrom(0)
}

func TestZerosOrJunkAfterTheLastRecordCostNothing(t *testing.T) {
	n := storageStart(t, rig.Options{})
	n.send(2, 10, true)
	n.send(1, 10, true)
	path := n.segments()[0]
	whole := rig.Records(n.content(path))
	for range 2 {
		// The log's own records, at the wrong place, are junk too.
		for _, after := range [][]byte{{0}, make([]byte, 70_000), storageJunk(70_000), whole} {
			restarted := n.on(n.with(path, slices.Concat(whole, after)))
			restarted.expectFrom(0)
			if !bytes.Equal(restarted.content(path), whole) {
				t.Errorf("%d added bytes were not removed exactly", len(after))
			}
		}
		n = n.on(n.disk().Kill())
		n.check(n.Close()) // the second round has a checkpoint
	}
}

func TestALostOrGarbledIndexIsRebuiltAsItWas(t *testing.T) {
	n := storageStart(t, rig.Options{SegmentSize: 100 << 10})
	for range 30 {
		n.send(2, 4000, true)
	}
	n.check(n.Close())
	indexes := n.files(n.PartitionDir(n.key), ".index")
	if len(indexes) != 3 {
		t.Fatalf("want the indexes of two sealed segments and the active one, have %v", indexes)
	}
	for i, path := range indexes {
		sound := n.content(path)
		harmed := [][]byte{nil, {}, sound[:len(sound)/2], make([]byte, len(sound)), storageJunk(len(sound)), n.content(indexes[(i+1)%3])}
		for pos := i; pos < len(sound); pos += 9 {
			harmed = append(harmed, storageFlip(sound, pos))
		}
		for _, content := range harmed {
			restarted := n.on(n.with(path, content))
			for offset := len(n.sent) - 1; offset >= 0; offset -= 7 {
				if got, err := restarted.Poll(n.key, uint64(offset), 1); err != nil || len(got) != 1 || got[0].Payload != n.sent[offset] {
					t.Fatalf("offset %d gave %d messages and %v", offset, len(got), err)
				}
			}
			if rebuilds := restarted.Kernel.Counters().IndexRebuilds; rebuilds != 1 || !bytes.Equal(restarted.content(path), sound) {
				t.Fatalf("%s is not as it was after %d rebuilds", path, rebuilds)
			}
		}
	}
}

func TestAFlippedBitInASealedSegmentIsNamedAndAllElseServes(t *testing.T) {
	n := storageStart(t, rig.Options{SegmentSize: 1400})
	for range 9 {
		n.send(2, 0, true) // three to a segment
	}
	n.check(n.Close())
	path := n.segments()[1]
	sound := n.content(path)
	for pos := 0; pos < len(sound); pos += 11 {
		flipped := storageFlip(sound, pos)
		restarted := n.on(n.with(path, flipped))
		from := 6 + 2*storageRecordAt(sound, pos)

		got, err := restarted.PollAll(n.key)
		damage, _ := errors.AsType[*core.Damage](err)
		if damage == nil || damage.File != path || damage.From != uint64(from) || damage.To != uint64(from+2) || !slices.Equal(rig.Payloads(got), n.sent[:from]) {
			t.Fatalf("byte %d: %d messages, then %v; want damage from offset %d", pos, len(got), err, from)
		}
		restarted.send(1, 0, true)
		if got, err = restarted.Poll(n.key, damage.To, 100); err != nil || !slices.Equal(rig.Payloads(got), restarted.sent[damage.To:]) {
			t.Fatalf("byte %d: past the damage, %d messages and %v", pos, len(got), err)
		}
		_, err = restarted.Send(n.Key(1, 1), "other")
		restarted.check(errors.Join(err, restarted.Close()))
		if !bytes.Equal(restarted.content(path), flipped) {
			t.Fatalf("byte %d: the damaged file was changed", pos)
		}
	}
}

// storageRecordAt returns which record of a sound segment holds a byte.
func storageRecordAt(content []byte, pos int) int {
	for record, end := 0, 0; ; record++ {
		if end += segment.EnvelopeSize + int(binary.LittleEndian.Uint32(content[end+8:])); pos < end {
			return record
		}
	}
}

// expectUnavailable fails unless partition 0 is reported and left as it is on a
// disk, while partition 1 serves.
func (n *storageNode) expectUnavailable(disk *memfs.FS, mentions ...string) {
	n.t.Helper()
	before := storageImage(disk, n.PartitionDir(n.key))
	restarted := n.on(disk)
	if _, err := restarted.Send(n.key, "more"); !errors.Is(err, wire.StatusNotAccepted) {
		n.t.Errorf("a send to the damaged partition gave %v", err)
	}
	_, err := restarted.Send(n.Key(1, 1), "other")
	n.check(err)
	problems := strings.Join(restarted.Kernel.Problems(), "\n")
	for _, mention := range mentions {
		if !strings.Contains(problems, mention) {
			n.t.Errorf("the problems do not mention %q: %s", mention, problems)
		}
	}
	if n.check(restarted.Close()); !maps.Equal(storageImage(disk, n.PartitionDir(n.key)), before) {
		n.t.Error("the damaged partition's files were changed")
	}
}

func TestDamageBeforeSyncedRecordsIsNotTakenForATornTail(t *testing.T) {
	n := storageStart(t, rig.Options{})
	for range 3 {
		n.send(2, 0, true)
	}
	path := n.segments()[0]
	sound := rig.Records(n.content(path))
	n.expectUnavailable(n.with(path, storageFlip(sound, len(sound)/3+20)), path, "offsets 2 to 3")
}

func TestAShortOrOverstatedSectionOfACheckpointIsReportedAsTruncated(t *testing.T) {
	n := storageStart(t, rig.Options{})
	send, _ := n.next(1, 0)
	send.Identity = rig.Receipt(1, 1)
	_, err := n.Append(send)
	n.check(errors.Join(err, n.Store(n.key, storageConsumer, 0), n.Close()))
	path := filepath.Join(n.PartitionDir(n.key), "checkpoint")
	const offsets, dedup = 3, 5
	for _, tag := range []uint32{offsets, dedup} {
		for _, harm := range []func([]byte) []byte{
			func(b []byte) []byte { return b[:len(b)-1] },
			func(b []byte) []byte { return append(binary.LittleEndian.AppendUint32(nil, math.MaxUint32), b[4:]...) },
		} {
			checkpoint, err := segment.DecodeCheckpoint(n.content(path))
			n.check(err)
			section := &checkpoint.State[slices.IndexFunc(checkpoint.State, func(s segment.Section) bool { return s.Tag == tag })]
			section.Bytes = harm(section.Bytes)
			disk := n.with(path, checkpoint.Encode())
			if allocated := storageAllocated(func() { n.expectUnavailable(disk, path, "truncated") }); allocated > 1<<20 {
				t.Errorf("section %d: allocated %d bytes", tag, allocated)
			}
		}
	}
}

func TestADamagedOrMissingCatalogStopsTheStartAndDeletesNothing(t *testing.T) {
	const log, checkpoint = "/data/catalog/00000000000000000001.log", "/data/catalog/checkpoint"
	killed := storageStart(t, rig.Options{})
	killed.send(1, 0, true)
	_, err := killed.Create(2, 1)
	killed.check(err)
	stopped := killed.on(killed.disk().Kill())
	stopped.check(stopped.Close())

	for name, c := range map[string]struct {
		disk    *memfs.FS
		mention string
	}{
		"removed":             {stopped.with("/data/catalog", nil), "missing or empty"},
		"its log removed":     {stopped.with(log, nil), log},
		"its log cut short":   {stopped.with(log, stopped.content(log)[:100]), log},
		"its checkpoint junk": {stopped.with(checkpoint, storageJunk(200)), checkpoint},
		"a flipped bit":       {killed.with(log, storageFlip(killed.content(log), 130)), log},
		"its only log junk":   {killed.with(log, storageJunk(400)), "missing or empty"},
		"its only log gone":   {killed.with(log, nil), "missing or empty"},
	} {
		t.Run(name, func(t *testing.T) {
			before := storageImage(c.disk, "/")
			for range 2 {
				_, err := rig.Open(rig.Options{FS: c.disk})
				if err == nil || !strings.Contains(err.Error(), c.mention) || !strings.Contains(err.Error(), "nothing was deleted") {
					t.Errorf("starting gave %v", err)
				}
			}
			if !maps.Equal(storageImage(c.disk, "/"), before) {
				t.Error("files were changed")
			}
		})
	}
}

func TestPartitionsThatAnOlderCatalogDoesNotKnowAreSetAsideWhole(t *testing.T) {
	const log = "/data/catalog/00000000000000000001.log"
	n := storageStart(t, rig.Options{})
	n.send(1, 0, true)
	older := n.content(log)
	key, err := n.Create(2, 1)
	n.check(err)
	_, err = n.Send(key, "precious")
	n.check(err)
	was := n.files(n.PartitionDir(key), ".log")[0]

	restarted := n.on(n.with(log, older))
	restarted.expectFrom(0)
	aside := filepath.Join("/data/unknown", filepath.Base(n.PartitionDir(key)))
	if problems := restarted.Kernel.Problems(); len(problems) != 1 || !strings.Contains(problems[0], aside) {
		t.Errorf("the problems are %q", problems)
	}
	if !bytes.Equal(restarted.content(filepath.Join(aside, filepath.Base(was))), n.content(was)) {
		t.Error("the segment was changed")
	}
}
