package client_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestLivePurge(t *testing.T) {
	l := startLive(t, 1)
	p, partition := l.producer(l.admin), l.admin.Partition("s", "t", 0)
	consumer := get(l.admin.NewConsumer(l.ctx, client.ConsumerConfig{Stream: "s", Topic: "t", Name: "c"}))
	produce := func(payload string) (outcome client.Outcome) {
		must(p.Produce(l.ctx, client.Record{Payload: []byte(payload)}, func(o client.Outcome) { outcome = o }))
		must(p.Flush(l.ctx))
		return outcome
	}
	produce("a")
	wantEqual(t, "offset", produce("b").Offset, 1)
	wantList(t, "before", payloadsOf(get(consumer.Poll(l.ctx))), "a", "b")
	must(partition.StoreOffset(l.ctx, "other", 0))

	must(l.admin.PurgeTopic(l.ctx, "s", "t"))
	wantEqual(t, "offset after the purge", produce("c").Offset, 0)
	must(consumer.Commit(l.ctx))
	wantError(t, partition.StoreOffset(l.ctx, "other", 0), wire.StatusWrongIncarnation, client.ErrRejected)
	wantError(t, errorOf(partition.StoredOffset(l.ctx, "c")), wire.StatusOffsetNotFound)
	wantList(t, "after", payloadsOf(get(consumer.Poll(l.ctx))), "c")
}

func TestLiveRestartUnderLoad(t *testing.T) {
	l := startLive(t, 1)
	want, p := numbered("m", 3000), l.producer(l.Client())
	consumer := get(l.Client().NewConsumer(l.ctx, client.ConsumerConfig{Stream: "s", Topic: "t", Name: "c"}))
	read := make(chan []string)
	go func() {
		var got []string
		for len(got) < len(want) {
			got = append(got, payloadsOf(get(consumer.Poll(l.ctx)))...)
		}
		read <- got
	}()
	for i, payload := range want {
		must(p.Produce(l.ctx, client.Record{Payload: []byte(payload)}, func(o client.Outcome) {
			wantEqual(t, "outcome", o, client.Outcome{Offset: uint64(i)})
		}))
		if i%1000 == 500 {
			l.Restart()
		}
	}
	must(p.Close(l.ctx))
	wantList(t, "read", <-read, want...)
	must(consumer.Commit(l.ctx))

	l.Restart()
	l.produce("last")
	resumed := get(l.admin.NewConsumer(l.ctx, client.ConsumerConfig{Stream: "s", Topic: "t", Name: "c", From: client.AfterStored()}))
	wantList(t, "resumed", payloadsOf(get(resumed.Poll(l.ctx))), "last")
}

func TestLiveLostSendReplies(t *testing.T) {
	l := startLive(t, 1)
	way := &lossy{command: wire.CommandSend, every: 13}
	c, want := l.Client(way.option(l)), numbered("m", 1030)
	p, partition := l.producer(c), c.Partition("s", "t", 0)
	for _, payload := range want[:1000] {
		must(p.Produce(l.ctx, client.Record{Payload: []byte(payload)}, nil))
	}
	must(p.Close(l.ctx))
	for i := 1000; i < len(want); i++ {
		wantEqual(t, "offset", get(partition.Send(l.ctx, batchOf(want[i]))), uint64(i))
	}
	way.wantLosses(t, 5)
	wantList(t, "stored", l.payloads(), want...)
}

func TestLiveKeys(t *testing.T) {
	l := startLive(t, 3)
	header := func(name string, value wire.Value) wire.UserHeader {
		return wire.UserHeader{Key: wire.TextValue(name), Value: value}
	}
	a, z := header("a", wire.TextValue("1")), header("z", wire.TextValue("2"))
	plain := get(client.EncodeHeaders(wire.UserHeaders{a, z}))
	foreign := get(client.EncodeHeaders(wire.UserHeaders{a, header(client.KeyHeader, wire.TextValue("theirs")), z}))
	longest := strings.Repeat("\xff", 255)
	tests := map[string]struct {
		key, wantKey         string
		headers, wantHeaders []byte
	}{
		"nothing":          {},
		"headers":          {headers: plain, wantHeaders: plain},
		"key":              {key: longest, wantKey: longest},
		"both":             {key: "k", wantKey: "k", headers: plain, wantHeaders: plain},
		"opaque":           {key: "k", wantKey: "k", headers: []byte("\x02secret"), wantHeaders: []byte("\x02secret")},
		"another client's": {wantKey: "theirs", headers: foreign, wantHeaders: plain},
	}
	p := l.producer(l.admin)
	for name, test := range tests {
		must(p.Produce(l.ctx, client.Record{Payload: []byte(name), Key: []byte(test.key), Headers: test.headers}, nil))
	}
	refusal := func(key string, headers []byte) error {
		return p.Produce(l.ctx, client.Record{Payload: []byte("x"), Key: []byte(key), Headers: headers}, nil)
	}
	wantText(t, refusal(longest+"x", nil), "255 bytes")
	wantText(t, refusal("k", foreign), client.KeyHeader)
	wantError(t, refusal("k", make([]byte, wire.MaxHeadersSize)), wire.StatusHeadersTooLarge)
	must(p.Close(l.ctx))

	l.eachMessage("t", func(m client.Message) {
		name := string(m.Payload)
		test := tests[name]
		delete(tests, name)
		wantEqual(t, name+": key", string(m.Key), test.wantKey)
		wantList(t, name+": headers", m.Headers, test.wantHeaders...)
		if test.key != "" {
			wantEqual(t, name+": partition", m.Partition, wire.PartitionOfKey(m.Key, 3))
		}
	})
	wantEqual(t, "messages missing", len(tests), 0)
}

func TestLiveStartingPositions(t *testing.T) {
	l := startLive(t, 1)
	large := strings.Repeat("x", 100_000)
	l.produce("a")
	l.produce(large)
	l.produce("c")
	var times []time.Time
	l.eachMessage("t", func(m client.Message) { times = append(times, m.Time) })
	for name, test := range map[string]struct {
		from client.Position
		want string
	}{
		"first": {client.First(), "a"}, "last": {client.Last(), "c"}, "offset": {client.AtOffset(1), large},
		"time": {client.AtTime(times[2]), "c"}, "nothing stored": {client.AfterStored(), "a"},
	} {
		consumer := get(l.admin.NewConsumer(l.ctx, client.ConsumerConfig{Stream: "s", Topic: "t", Name: "c", From: test.from, MaxBytes: 400}))
		wantEqual(t, name, slices.Equal(payloadsOf(get(consumer.Poll(l.ctx))), []string{test.want}), true)
	}

	ctx, cancel := context.WithTimeout(l.ctx, 50*time.Millisecond)
	defer cancel()
	beyond := get(l.admin.NewConsumer(l.ctx, client.ConsumerConfig{Stream: "s", Topic: "t", From: client.AtOffset(3)}))
	wantError(t, errorOf(beyond.Poll(ctx)), context.DeadlineExceeded, client.ErrRejected)
	l.produce("d")
	wantList(t, "after a cancelled poll", payloadsOf(get(beyond.Poll(l.ctx))), "d")
}

func TestLiveProducerFollowsAResize(t *testing.T) {
	l := startLive(t, 1)
	p := l.producer(l.admin)
	third := client.Record{Payload: []byte("x"), Partition: 2, HasPartition: true}
	wantError(t, p.Produce(l.ctx, third, nil), wire.StatusPartitionNotFound)
	must(l.admin.CreatePartitions(l.ctx, "s", "t", 2))
	must(p.Produce(l.ctx, third, nil))
	must(p.Flush(l.ctx))

	must(l.admin.DeletePartitions(l.ctx, "s", "t", 2))
	must(p.Produce(l.ctx, third, nil))
	wantError(t, p.Flush(l.ctx), wire.StatusPartitionNotFound, client.ErrRejected)
	want := numbered("m", 6)
	for _, payload := range want {
		must(p.Produce(l.ctx, client.Record{Payload: []byte(payload)}, nil))
	}
	must(p.Flush(l.ctx))
	wantList(t, "stored", l.payloads(), want...)
}

func TestLiveOffsets(t *testing.T) {
	l := startLive(t, 1)
	l.produce("a", "b")
	p := l.admin.Partition("s", "t", 0)
	must(p.StoreOffset(l.ctx, "g", 1))
	wantError(t, p.StoreOffset(l.ctx, "g", 2), wire.StatusInvalidOffset, client.ErrRejected)
	wantError(t, p.StoreExternalOffset(l.ctx, "g", 9), wire.StatusGroupNotFound, client.ErrRejected)
	get(l.admin.CreateGroup(l.ctx, "s", "t", "g"))
	must(p.StoreExternalOffset(l.ctx, "g", 9))
	wantEqual(t, "consumer's offset", get(p.StoredOffset(l.ctx, "g")), 1)
	wantEqual(t, "external offset", get(p.ExternalOffset(l.ctx, "g")), 9)

	must(p.DeleteOffset(l.ctx, "g"))
	must(p.DeleteExternalOffset(l.ctx, "g"))
	wantError(t, errorOf(p.StoredOffset(l.ctx, "g")), wire.StatusOffsetNotFound)
	wantError(t, errorOf(p.ExternalOffset(l.ctx, "g")), wire.StatusOffsetNotFound)
	wantError(t, p.DeleteOffset(l.ctx, "g"), wire.StatusOffsetNotFound, client.ErrRejected)
}

func TestLiveDeleteSegments(t *testing.T) {
	l := startLive(t, 1)
	get(l.admin.CreateTopic(l.ctx, "s", "small", 1, map[string]string{"segment_size": "1MiB"}))
	p := l.admin.Partition("s", "small", 0)
	for range 3 {
		get(p.Send(l.ctx, batchOf(string(bytes.Repeat([]byte("x"), 1<<20)))))
	}
	must(l.admin.DeleteSegments(l.ctx, "s", "small", 0, 1))
	var offsets []uint64
	l.eachMessage("small", func(m client.Message) { offsets = append(offsets, m.Offset) })
	wantList(t, "offsets kept", offsets, 1, 2)
}
