package core_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// A checkpoint is refused, or its offsets, dedup slice and remote segments are
// the same after another trip. It gets a checksum that fits.
func FuzzCheckpoint(f *testing.F) {
	for _, data := range []string{"format-1", "format-1-tiered/data"} {
		paths, _ := filepath.Glob("../broker/testdata/" + data + "/partitions/*/checkpoint")
		if len(paths) == 0 {
			f.Fatalf("%s has no checkpoint", data)
		}
		for _, path := range paths {
			stored, err := os.ReadFile(path)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(stored[:len(stored)-8])
		}
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		prefix, err := core.DecodePrefix(binary.LittleEndian.AppendUint64(bytes.Clone(content), wire.Checksum(content)))
		if err != nil {
			return
		}
		encoded := prefix.Encode()
		if again, err := core.DecodePrefix(encoded); err != nil || !bytes.Equal(again.Encode(), encoded) {
			t.Errorf("it changed on a second trip: %v", err)
		}
	})
}
