package rig_test

import (
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
)

func TestNodeOnARealDiskSurvivesARestart(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	options, consumer := rig.Options{FS: vfs.OS{}, Dir: t.TempDir(), SegmentSize: 512}, core.Consumer{ID: 7}
	node, err := rig.Open(options)
	check(err)
	key, err := node.Create(1, 2)
	check(err)
	for _, payload := range []string{"a", "b", "c", "d"} {
		_, err = node.Send(key, payload, payload+payload)
		check(err)
	}
	check(node.Store(key, consumer, 3))
	check(node.Trim(key, 5))
	check(node.Close())

	node, err = rig.Open(options)
	check(err)
	messages, err := node.PollAll(key)
	check(err)
	stored, err := node.Stored(key, consumer)
	check(err)
	if got := rig.Payloads(messages); !slices.Equal(got, []string{"cc", "d", "dd"}) || stored.Offset != 3 {
		t.Errorf("after a restart: %q, stored %+v", got, stored)
	}
	check(node.Close())
}
