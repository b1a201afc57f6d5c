package shard_test

import (
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func withAllocatedRoom(t *testing.T) (n *node, key core.Key, payload string) {
	n = newNode(t, rig.Options{SegmentSize: 1 << 30})
	key = n.create(1)
	payload = strings.Repeat("x", 2<<20)
	n.wantWritten(n.sendUnsynced(key, payload), 0)
	if n.Pass(time.Second); n.disk.Allocated() == 0 {
		t.Fatal("there is no room to give back")
	}
	return n, key, payload
}

func TestAllocatedRoomOutlastsNoInterruption(t *testing.T) {
	for name, interrupt := range interruptions {
		t.Run(name, func(t *testing.T) {
			n, key, payload := withAllocatedRoom(t)
			interrupt(n)
			n.wantMessages(key, payload)
			if left := n.disk.Allocated(); (left > 0) != (name == "nothing") {
				t.Errorf("%d bytes are allocated", left)
			}
		})
	}
}

func TestAFillingDiskGetsRoomBackFromPartitionsInUse(t *testing.T) {
	n, key, payload := withAllocatedRoom(t)
	n.disk.SetFreeSpace(32 << 20)
	// This is more than may be written without asking the disk.
	n.want(wire.StatusNotAccepted, &n.send(n.create(2), strings.Repeat("x", 17<<20)).Call)
	if n.Pass(time.Second); n.disk.Allocated() != 0 {
		t.Errorf("%d bytes are allocated", n.disk.Allocated())
	}
	n.disk.SetFreeSpace(1 << 40)
	n.wantWritten(n.send(key, "later"), 1)
	n.cutPower()
	n.wantMessages(key, payload, "later")
}
