//go:build interop

package interop

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

var (
	outsideClients = []string{python, rust}
	allClients     = []string{python, rust, ours}
)

func startBroker(t *testing.T) *galgotest.Broker {
	t.Helper()
	t.Parallel()
	return galgotest.Start(t, galgotest.Options{RootPassword: password})
}

// eachClient runs test for each named client, against a broker of its own.
func eachClient(t *testing.T, names []string, test func(*testing.T, *galgotest.Broker, *driver)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			broker := startBroker(t)
			test(t, broker, connect(t, name, broker.Addr))
		})
	}
}

// createTopic creates the default stream and topic.
func (d *driver) createTopic(partitions uint32) {
	d.t.Helper()
	d.do(request{Op: "create_stream"})
	d.do(request{Op: "create_topic", Partitions: partitions})
}

// messages returns n distinct messages for the offsets from first on, padded
// by some bytes. Every other one has headers.
func messages(first, n, padding int) (list []message) {
	for offset := first; offset < first+n; offset++ {
		m := message{Offset: uint64(offset), Payload: fmt.Sprintf("nº %d\x00%s", offset, strings.Repeat(string(rune('a'+offset%26)), padding))}
		if offset%2 == 1 {
			m.Headers = []header{{Key: "attempt", Number: uint32(offset)}, {Key: "city", Text: "Córdoba"}}
		}
		list = append(list, m)
	}
	return list
}

// write sends or produces a batch, which must land at its messages' offsets.
func (d *driver) write(op string, partition uint32, batch []message) {
	d.t.Helper()
	got := d.do(request{Op: op, Partition: partition, Messages: batch})
	wantEqual(d.t, d.name+": confirmed partition", got.Partition, partition)
	wantOffset(d.t, d.name+": confirmed offset", got.Offset, &batch[0].Offset)
}

// wantRead makes a call that must return exactly want.
func (d *driver) wantRead(r request, want []message) {
	d.t.Helper()
	wantMessages(d.t, fmt.Sprintf("%s: %s of %d from %q %d", d.name, r.Op, r.Count, r.From, r.Offset), d.do(r).Messages, want)
}

func (d *driver) wantStored(consumer string, want *uint64) {
	d.t.Helper()
	wantOffset(d.t, d.name+": offset of "+consumer, d.do(request{Op: "get_offset", Consumer: consumer}).Offset, want)
}

func wantMessages(t *testing.T, what string, got, want []message) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if g, w := got[i], want[i]; g.Offset != w.Offset || g.Payload != w.Payload || !slices.Equal(g.Headers, w.Headers) {
			t.Fatalf("%s: message %d:\n got %d %.40q %v\nwant %d %.40q %v", what, i, g.Offset, g.Payload, g.Headers, w.Offset, w.Payload, w.Headers)
		}
	}
	wantEqual(t, what+": messages", len(got), len(want))
}

func wantOffset(t *testing.T, what string, got, want *uint64) {
	t.Helper()
	text := func(offset *uint64) string {
		if offset == nil {
			return "none"
		}
		return fmt.Sprint(*offset)
	}
	wantEqual(t, what, text(got), text(want))
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
