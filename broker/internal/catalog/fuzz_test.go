package catalog

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// A snapshot is refused or comes back as it is, and so does the catalog that
// any command makes of a sound one.
func FuzzSnapshotAndCommand(f *testing.F) {
	random, grown := rand.New(rand.NewPCG(1, 1)), New()
	for index := uint64(1); index <= 120; index++ {
		command := randomCommand(random, grown, grown.View()).Encode()
		if err := grown.Apply(index, index, command); err != nil {
			f.Fatal(err)
		}
		if index%4 == 0 {
			f.Add(grown.Snapshot(), command)
		}
	}
	f.Add(grown.Export(), []byte(`{"found":{}}`))
	f.Add([]byte(`{"view":null}`), []byte(`{"settle":[{}]}`))
	f.Add([]byte(`{"modules":{"a":null}}`), []byte(`{"change_nodes":{}}`))
	f.Add([]byte(`{"view":{"streams":[{"id":7}]}}`), []byte(`{"advance":{}}`))
	f.Add([]byte(`{"view":{"streams":[{"topics":[{"groups":[null]}]}],"group_count":1}}`), []byte(`{"raise_level":{}}`))
	f.Add([]byte(`{"view":{"streams":[{"topics":[{"groups":[{"members":[{"session":1}]}]}]}],"group_count":1}}`), []byte(`{}`))
	f.Add([]byte(`{"view":{"streams":[{"topics":[{"options":null}]}]},"modules":{},"position":1}`), []byte(`{}`))
	sound := grown.Snapshot()

	f.Fuzz(func(t *testing.T, snapshot, command []byte) {
		if c := New(); c.Restore(1000, snapshot) == nil {
			survivesARestart(t, c)
		}
		if exported, err := DecodeExport(snapshot); err == nil {
			exported.LiftExpiry()
			if err := New().Restore(1, exported.Snapshot("id")); err != nil {
				t.Errorf("a backup's catalog passed, and does not start: %v", err)
			}
		}
		c := New()
		if err := c.Restore(1000, sound); err != nil {
			t.Fatal(err)
		}
		if c.Apply(1001, 1001, command) == nil {
			survivesARestart(t, c)
		}
	})
}

func survivesARestart(t *testing.T, c *Catalog) {
	saved, again := c.Snapshot(), New()
	if err := again.Restore(1000, saved); err != nil || !bytes.Equal(again.Snapshot(), saved) {
		t.Fatalf("%s came back as %s, %v", saved, again.Snapshot(), err)
	}
	if listed := len(slices.Collect(c.View().Partitions())); listed != c.View().PartitionCount {
		t.Errorf("%d partitions are listed, of %d", listed, c.View().PartitionCount)
	}
	if _, err := DecodeExport(c.Export()); err != nil {
		t.Errorf("its backup is refused: %v", err)
	}
}
