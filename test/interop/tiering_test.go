//go:build interop

package interop

import (
	"flag"
	"fmt"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

var tieredMB = flag.Int("tiered-mb", 40, "the megabytes that TestPythonReadsTieredMessages writes; a tenth is its local budget")

func TestPythonReadsTieredMessages(t *testing.T) {
	t.Parallel()
	const padding, batch = 10_000, 100 // a megabyte
	count, budget := *tieredMB*batch, int64(*tieredMB)*1e6/10
	store := galgotest.StartS3(t)
	broker := galgotest.Start(t, galgotest.Options{RootPassword: password, Config: store.Block("interop", fmt.Sprintf(`local_size = "%dB"`, budget))})

	writer := connect(t, ours, broker.Addr)
	writer.createTopic(1)
	var peakDisk int64
	for offset := 0; offset < count; offset += batch {
		writer.write("send", 0, messages(offset, batch, padding))
		peakDisk = max(peakDisk, broker.DiskBytes())
	}
	const catalog = 1 << 20 // and all else that the budget does not count
	galgotest.Until(t, "the disk is within the budget", func() bool { return broker.DiskBytes() <= budget+catalog })
	t.Logf("wrote %d MB: %d MB are in the store and %d on disk, which held up to %d; peak resident memory %s",
		*tieredMB, store.Bytes(t, "interop")/1e6, broker.DiskBytes()/1e6, peakDisk/1e6, peakResident(broker))

	broker.Restart()
	reader := connect(t, python, broker.Addr)
	for offset := 0; offset < count; offset += batch {
		reader.wantRead(request{Op: "poll", Offset: uint64(offset), Count: batch}, messages(offset, batch, padding))
	}
	reader.wantRead(request{Op: "poll", Offset: uint64(count), Count: batch}, nil)
	t.Logf("read %d messages after a restart; peak resident memory %s", count, peakResident(broker))
}

// peakResident is that of the broker's latest process.
func peakResident(broker *galgotest.Broker) string {
	var status procfs.ProcStatus
	process, err := procfs.NewProc(broker.PID())
	if err == nil {
		status, err = process.NewStatus()
	}
	if err != nil {
		return "unknown on this system"
	}
	return fmt.Sprintf("%d MB", status.VmHWM/1e6)
}
