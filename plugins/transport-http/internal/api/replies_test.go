package api

import (
	"bytes"
	"errors"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/callers"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const replyRoom = 1 << 20

// deafClients make reads whose replies stay unsent until catchUp.
type deafClients struct {
	t      *testing.T
	api    *API
	caller *callers.Caller
	unsent []*call
}

// newDeafClients has twice the budget of small messages in partition 0, and in
// partition 1 a single one that exceeds it by half.
func newDeafClients(t *testing.T) *deafClients {
	// The timeout is longer than any that the protocol can carry.
	a, err := New(stuckHost{}, Settings{StallTimeout: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.Close)
	a.replies.size = replyRoom
	d := &deafClients{t: t, api: a, caller: &callers.Caller{Client: brokertest.Start(t).Client()}}
	c := d.call("")
	_, streamErr := createStream(c, &shape.CreateStream{Name: "s"})
	_, topicErr := createTopic(c, &shape.CreateTopic{Name: "t", PartitionsCount: 2})
	if err := errors.Join(streamErr, topicErr); err != nil {
		t.Fatal(err)
	}
	line := append(bytes.Repeat([]byte("x"), 1023), '\n')
	for partition, text := range [][]byte{bytes.Repeat(line, 2*replyRoom/len(line)), bytes.Repeat([]byte("x"), replyRoom*3/2)} {
		batch := shape.Batch{Partitioning: wire.Partitioning{Kind: wire.PartitionByID, ID: uint32(partition)}}
		readErr := batch.ReadText(text)
		if _, _, err := c.store(&batch, ""); readErr != nil || err != nil {
			t.Fatal(readErr, err)
		}
	}
	return d
}

func (d *deafClients) call(query string) *call {
	c := &call{API: d.api, caller: d.caller, w: httptest.NewRecorder(), r: httptest.NewRequest("POST", "/?"+query, nil)}
	c.topic = wire.TopicRef{Stream: wire.Identifier{Name: "s"}, Topic: wire.Identifier{Name: "t"}}
	d.unsent = append(d.unsent, c)
	return c
}

type reader func(d *deafClients, query string) (shape.Polled, error)

func readerOf[Q any](run func(*call, *Q) (shape.Polled, error)) reader {
	return func(d *deafClients, query string) (shape.Polled, error) {
		c := d.call(query)
		decoded, err := shape.DecodeQuery[Q](c.r.URL.Query())
		if err != nil {
			d.t.Fatal(err)
		}
		return run(c, decoded)
	}
}

var readers = map[string]reader{"at once": readerOf(poll), "deferred": readerOf(longPoll)}

func (d *deafClients) mustRead(read reader, query string) []shape.Message {
	d.t.Helper()
	polled, err := read(d, query)
	if err != nil || len(polled.Messages) == 0 {
		d.t.Fatalf("%s: got %d messages and %v", query, len(polled.Messages), err)
	}
	return polled.Messages
}

func (d *deafClients) catchUp() {
	d.t.Helper()
	for _, c := range d.unsent {
		c.finish()
	}
	d.unsent = nil
	if held := d.api.replies.held.Load(); held != 0 {
		d.t.Errorf("%d bytes are held with every reply sent", held)
	}
}

func TestUnsentRepliesShortenLaterOnes(t *testing.T) {
	for name, read := range readers {
		t.Run(name, func(t *testing.T) {
			d := newDeafClients(t)
			const all = "count=10000"
			first := len(d.mustRead(read, all))
			last, total := first, first
			for range 15 {
				last = len(d.mustRead(read, all))
				total += last
			}
			if last > first/2 || total*1024 > replyRoom {
				t.Errorf("replies went from %d to %d messages of 1 KiB, and hold %d in all", first, last, total)
			}
			d.catchUp()
			if again := len(d.mustRead(read, all)); again != first {
				t.Errorf("with the budget free again, a reply has %d messages, want %d", again, first)
			}
		})
	}
}

func TestAnOverdrawnBudgetRefusesLargeMessagesAndCommits(t *testing.T) {
	for name, read := range readers {
		t.Run(name, func(t *testing.T) {
			d := newDeafClients(t)
			const large, commits = "partition_id=1", "kind=next&auto_commit=true"
			d.mustRead(read, large)
			d.mustRead(read, large)
			for _, query := range []string{large, commits} {
				_, err := read(d, query)
				if refusal, is := errors.AsType[*fault.Error](err); !is || refusal.Code != "server_busy" {
					t.Errorf("%s: got %v", query, err)
				}
			}
			d.mustRead(read, "partition_id=0")

			d.catchUp()
			d.mustRead(read, large)
			if offset := d.mustRead(read, commits)[0].Header.Offset; offset != 0 {
				t.Errorf("the refused read moved its consumer to offset %d", offset)
			}
		})
	}
}

func TestAReadOfNoMessagesWorksWhenMemoryIsShort(t *testing.T) {
	if polled, err := readerOf(poll)(newDeafClients(t), "count=0"); err != nil || len(polled.Messages) != 0 {
		t.Errorf("got %d messages and %v", len(polled.Messages), err)
	}
}
