package load

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"
)

// fake is a server in memory, which all channels share.
type fake struct {
	shape Shape
	// onSend and onPoll may spoil an answer.
	onSend func(offset uint64) uint64
	onPoll func(*Polled)

	mu   sync.Mutex
	ends map[int]uint64
}

func (f *fake) Send(_ context.Context, partition int) (uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	offset := f.ends[partition]
	f.ends[partition] += uint64(f.shape.Batch)
	if f.onSend != nil {
		offset = f.onSend(offset)
	}
	return offset, nil
}

func (f *fake) Poll(_ context.Context, _ int, offset uint64) (Polled, error) {
	count := uint64(f.shape.Batch)
	polled := Polled{count, offset, offset + count - 1, f.shape.Size}
	if f.onPoll != nil {
		f.onPoll(&polled)
	}
	return polled, nil
}

func (*fake) Close() {}

func open(t *testing.T, clients, partitions int) (*fake, *Fleet) {
	t.Helper()
	server := &fake{shape: Shape{Batch: 10, Size: 100, Clients: clients, Partitions: partitions}, ends: map[int]uint64{}}
	fleet, err := Open(t.Context(), server.shape, func(context.Context) (Channel, error) { return server, nil })
	if err != nil {
		t.Fatal(err)
	}
	return server, fleet
}

func TestAFleetSpreadsItsWritesAndReadsThemAll(t *testing.T) {
	for _, test := range []struct{ clients, partitions, each int }{{2, 2, 70}, {2, 6, 30}, {4, 1, 280}} {
		server, fleet := open(t, test.clients, test.partitions)
		write, writeErr := fleet.Write(t.Context(), 6, time.Hour)
		read, readErr := fleet.Read(t.Context())
		if want := int64(60 * test.clients); write.Messages != want || read.Messages != want || writeErr != nil || readErr != nil {
			t.Errorf("%v: wrote %d (%v) and read %d (%v)", test, write.Messages, writeErr, read.Messages, readErr)
		}
		for id := range test.partitions {
			if server.ends[id] != uint64(test.each) {
				t.Errorf("%v: the partitions hold %v", test, server.ends)
			}
		}
	}
}

func TestDroppedWorkIsCaught(t *testing.T) {
	forget := func(offset uint64) uint64 { return min(offset, 50) }
	for _, test := range []struct {
		clients int
		onSend  func(uint64) uint64
		onPoll  func(*Polled)
		want    string
	}{
		{1, forget, nil, "stored at offset 50, not 60"},
		{3, forget, nil, "not stored back to back"},
		{1, nil, func(p *Polled) { *p = Polled{} }, "gave 0 messages"},
		{1, nil, func(p *Polled) { p.Count-- }, "gave 9 messages at offsets 10 to 19"},
		{1, nil, func(p *Polled) { p.LastSize = 1 }, "the last of 1 bytes"},
	} {
		server, fleet := open(t, test.clients, 1)
		server.onSend, server.onPoll = test.onSend, test.onPoll
		_, err := fleet.Write(t.Context(), 9, time.Hour)
		if err == nil {
			_, err = fleet.Read(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

// All 20 batches are due within 2 ms, so one stall delays each of them.
func TestAStallCountsAgainstEveryBatchThatWasDue(t *testing.T) {
	server, fleet := open(t, 2, 2)
	stall := sync.OnceFunc(func() { time.Sleep(20 * time.Millisecond) })
	server.onSend = func(offset uint64) uint64 {
		stall()
		return offset
	}
	pass, err := fleet.WriteAtRate(t.Context(), 10_000, 2*time.Millisecond)
	if pass.Messages != 200 || pass.P50 < 18_000 || err != nil {
		t.Errorf("got %+v, %v", pass, err)
	}
}

func TestFiguresOfAPass(t *testing.T) {
	tally := NewTally()
	for latency := range time.Duration(1000) {
		tally.Add(3, latency+1)
	}
	if got, want := tally.Pass(2*time.Second), (Pass{3000, 1500, 0.5, 0.99, 0.999}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
