package segment_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Whatever is written over a segment, an index or a checkpoint, a log is
// refused or serves only what was sent. With reseal, the last two get a checksum that fits.
func FuzzLogFiles(f *testing.F) {
	sound := newFixture(f, 70<<10)
	for range 30 {
		sound.send(1, 3, 1500)
		sound.note(20)
	}
	sound.sync()
	sound.save(0)
	sound.send(2, 2, 10)
	sound.sync()
	files, contents := sound.paths(""), map[string][]byte{}
	for which, path := range files {
		contents[path] = sound.content(path)
		for _, at := range []int{0, 16, 24, len(contents[path]) / 2, len(contents[path]) - 9} {
			f.Add(uint8(which), uint32(at), []byte{0xff}, at%3 == 1, at%2 == 0)
		}
	}

	f.Fuzz(func(t *testing.T, which uint8, at uint32, patch []byte, cut, reseal bool) {
		original, path := *sound, files[int(which)%len(files)]
		original.t = t
		content := contents[path]
		start := int(at) % (len(content) + 1)
		rest := content[min(start+len(patch), len(content)):]
		if cut {
			rest = nil
		}
		content = slices.Concat(content[:start], patch, rest)
		if end := len(content) - 8; reseal && end > 0 && !strings.HasSuffix(path, ".log") {
			binary.LittleEndian.PutUint64(content[end:], wire.Checksum(content[:end]))
		}
		disk := memfs.New()
		original.check(disk.Mkdir(sound.dir))
		for other, content := range contents {
			original.check(vfs.WriteFile(disk, other, content))
		}
		original.check(vfs.WriteFile(disk, path, content))
		damaged, err := original.on(disk)
		if err != nil {
			return
		}
		defer damaged.log.Close()
		for offset := uint64(0); offset < uint64(len(sound.messages)); offset += 7 {
			got, _ := readView(damaged.view(), offset, 9)
			for _, m := range got {
				if m.Offset >= uint64(len(sound.messages)) || m != sound.messages[m.Offset] {
					t.Fatalf("a read at %d gave %.80v", offset, m)
				}
			}
		}
	})
}

// A record from a peer is refused, or is the one encoding of its fields.
func FuzzRecord(f *testing.F) {
	log := newFixture(f, 1<<20)
	note, err := log.add(segment.Record{Kind: segment.KindOffset, MustSync: true, Body: []byte("note")})
	log.check(err)
	f.Add(note.Encode())
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if encoded = bytes.Clone(encoded); len(encoded) >= 8 {
			binary.LittleEndian.PutUint64(encoded, wire.Checksum(encoded[8:]))
		}
		if record, err := segment.Decode(encoded); err == nil {
			if again, err := segment.Decode(record.Encode()); err != nil || !bytes.Equal(again.Encode(), record.Encode()) {
				t.Errorf("%+v came back as %+v, %v", record, again, err)
			}
		}
	})
}
