package wire_test

import (
	"bytes"
	"errors"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// goldenBody returns the value of a vector's payload, or nil if it has none.
func goldenBody(v vector) wire.Body {
	if payload, f := v.payload(); len(payload) > 0 && v.Part != "batch" {
		return wantedBody(v, f)
	}
	return nil
}

func TestTruncationAtEveryByte(t *testing.T) {
	eachVector(t, func(t *testing.T, v vector) {
		payload, f := v.payload()
		if body := goldenBody(v); body != nil {
			for n := range len(payload) {
				checkTruncatedBody(t, payload[:n:n], v.dialect, zeroLike(body))
			}
		}
		for _, batch := range batchesIn(f) {
			checkTruncatedBatch(t, batch.seal())
		}
		if _, present := v.result(); present {
			frame := v.bytes()
			for n := wire.HeaderSize; n < len(frame)-len(payload); n++ {
				_, _, err := wire.CutResult(frame[wire.HeaderSize:n:n], wire.ParseReplyHeader(frame).Operation)
				wantError(t, err, wire.StatusInvalidCommand)
			}
		}
	})
}

// A body that runs to the end may be whole when cut. It must then mean exactly
// the bytes that are left.
func checkTruncatedBody(t *testing.T, cut []byte, dialect wire.Dialect, body wire.Body) {
	if err := wire.Decode(cut, dialect, body); err != nil {
		wantError(t, err, wire.StatusInvalidCommand)
		return
	}
	encoded, err := wire.Append(nil, dialect, body)
	wantError(t, err, nil)
	if _, isStats := body.(*wire.Stats); isStats && dialect == wire.V012 {
		cut = append(cut, make([]byte, 16)...) // the open files may be left out
	}
	wantBytes(t, "a cut body that was accepted", encoded, cut)
}

func checkTruncatedBatch(t *testing.T, batch []byte) {
	for n := range len(batch) {
		cut := bytes.Clone(batch[:n])[:n:n]
		_, _, _, err := wire.CutBatch(cut)
		wantError(t, err, wire.StatusInvalidBatchSize)
		_, err = wire.VerifyBatch(cut)
		wantError(t, err, wire.StatusInvalidBatchSize)
		if n >= wire.BatchHeaderSize {
			le.PutUint64(cut[32:], uint64(n))
			if _, err := wire.VerifyBatch(cut); err == nil {
				t.Fatalf("a batch cut to %d bytes passes once its length agrees", n)
			}
		}
	}
	messages := batch[wire.BatchHeaderSize:]
	for n := range wire.MessageSize(messages) {
		_, _, err := wire.CutMessage(messages[:n:n])
		wantError(t, err, wire.StatusInvalidBatchSize)
	}
}

func TestOverstatedCountsAreRefused(t *testing.T) {
	for _, test := range []struct {
		vector, count string
		at            int
	}{
		{"0.11/get_cluster_metadata/reply", "name's length", 0},
		{"0.11/get_cluster_metadata/reply", "nodes", 8},
		{"0.11/login/request", "context's length", 30},
		{"0.11/send_messages/request", "fields' length", 0},
		{"0.11/send_messages/reply", "confirmations", 0},
		{"0.11/get_stream/reply", "topics", 12},
		{"0.11/get_stream/reply", "options' length", 39},
		{"0.11/get_topics/reply", "topics", 0},
		{"0.11/create_topic/request", "key's length", 21},
		{"0.11/get_group/reply", "members", 8},
		{"0.11/get_group/reply", "member's partitions", 24},
		{"0.11/sync_group/reply", "partitions", 8},
		{"0.11/get_me/reply", "groups", 28},
		{"0.11/describe_options/reply", "options", 0},
		{"0.11/update_permissions/request", "permissions' length", 7},
		{"0.12/get_topic/reply", "partitions", 12},
		{"0.12/fetch/request", "targets", 45},
		{"0.12/fetch_reply/reply", "sections", 0},
		{"0.12/fetch_reply/reply", "section's length", 56},
	} {
		v := findVector(test.vector)
		payload, _ := v.payload()
		for _, count := range []uint32{le.Uint32(payload[test.at:]) + 1, math.MaxUint32} {
			le.PutUint32(payload[test.at:], count)
			if err := wire.Decode(payload, v.dialect, zeroLike(goldenBody(v))); !errors.Is(err, wire.StatusInvalidCommand) {
				t.Errorf("%s with %s = %d: got %v", v, test.count, count, err)
			}
		}
	}
}

func TestNothingIsAllocatedOnACountsWord(t *testing.T) {
	eachVector(t, func(t *testing.T, v vector) {
		body := goldenBody(v)
		payload, _ := v.payload()
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for at := 0; body != nil && at+4 <= len(payload); at++ {
			changed := bytes.Clone(payload)
			le.PutUint32(changed[at:], 1<<28)
			_ = wire.Decode(changed, v.dialect, zeroLike(body)) // not every field is a count
		}
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated >= 1<<26 {
			t.Errorf("decoding allocated %d bytes", allocated)
		}
	})
}

func TestUnknownKindsAreRefused(t *testing.T) {
	for _, test := range []struct {
		vector, what string
		at           int
		value        byte
	}{
		{"0.11/purge_stream/request", "identifier kind", 0, 3},
		{"0.11/purge_stream/request", "number's length", 1, 3},
		{"0.11/get_stream/request", "empty name", 1, 0},
		{"0.11/get_stream/request", "name that is not UTF-8", 2, 0xFF},
		{"0.11/get_offset/request", "consumer kind 0", 0, 0},
		{"0.11/get_offset/request", "external group in 0.11", 0, 3},
		{"0.12/store_offset_external_group/request", "consumer kind 4", 0, 4},
		{"0.11/store_offset/request", "ack", 37, 2},
		{"0.11/poll_messages/request", "strategy 0", 29, 0},
		{"0.11/poll_messages/request", "strategy 6", 29, 6},
		{"0.11/send_messages/request", "partitioning kind", 18, 4},
		{"0.11/send_messages/request", "balanced with a value", 18, 1},
		{"0.11/send_messages/balanced/request", "empty key", 18, 3},
		{"0.11/create_topic/request", "option key that is not text", 20, 1},
		{"0.11/describe_options/request", "scope 0", 0, 0},
		{"0.12/update_resource_stream/request", "scope 4", 0, 4},
		{"0.11/get_snapshot/request", "compression 0", 0, 0},
		{"0.11/get_snapshot/request", "compression 7", 0, 7},
		{"0.11/get_snapshot/request", "part 7", 2, 7},
		{"0.11/get_snapshot/request", "all parts and another", 2, 100},
		{"0.11/login/request", "protocol 0.11.1", 0, 1},
	} {
		v := findVector(test.vector)
		payload, _ := v.payload()
		payload[test.at] = test.value
		if err := wire.Decode(payload, v.dialect, zeroLike(goldenBody(v))); !errors.Is(err, wire.StatusInvalidCommand) {
			t.Errorf("%s with %s: got %v", v, test.what, err)
		}
	}
}

func TestWaitingReadsAllowNothingAfterThem(t *testing.T) {
	for name, want := range map[string]error{
		"0.12/deferred_poll/request": wire.StatusInvalidCommand,
		"0.12/fetch/request":         wire.StatusInvalidCommand,
		"0.11/poll_messages/request": nil,
	} {
		v := findVector(name)
		payload, _ := v.payload()
		wantError(t, wire.Decode(append(payload, 0), v.dialect, zeroLike(goldenBody(v))), want)
	}
}

// Append writes all of a body even when it refuses it, so each case shows that
// both directions keep the same rule.
func TestValuesOutOfBounds(t *testing.T) {
	const second = 1_000_000
	longPoll := func(change func(*wire.LongPoll)) wire.Body {
		p := goldenBody(findVector("0.12/deferred_poll/request")).(*wire.LongPoll)
		change(p)
		return p
	}
	fetch := func(change func(*wire.Fetch)) wire.Body {
		f := goldenBody(findVector("0.12/fetch/request")).(*wire.Fetch)
		change(f)
		return f
	}
	targets := func(n uint32) wire.Body {
		return fetch(func(f *wire.Fetch) {
			target := f.Targets[0]
			f.Targets = nil
			for target.Partition = range n {
				f.Targets = append(f.Targets, target)
			}
		})
	}
	options := func(n, size int) wire.Body {
		create := &wire.CreateStream{Name: "s"}
		for i := range n {
			create.Options = append(create.Options, wire.Option{Key: strconv.Itoa(i), Value: wire.TextValue(strings.Repeat("v", size))})
		}
		return create
	}
	repeated := wire.Option{Key: "k", Value: wire.TextValue("v")}
	const invalid = wire.StatusInvalidCommand

	for name, test := range map[string]struct {
		body wire.Body
		want error
	}{
		"poll at its upper bounds": {longPoll(func(p *wire.LongPoll) { p.WaitMicros, p.TimeoutMicros, p.MinCount = 600*second, 630*second, p.Count }), nil},
		"poll at its lower bounds": {longPoll(func(p *wire.LongPoll) { p.WaitMicros, p.TimeoutMicros, p.MaxBytes = 0, 1, 344 }), nil},
		"poll waits too long":      {longPoll(func(p *wire.LongPoll) { p.WaitMicros, p.TimeoutMicros = 600*second+1, 630*second }), invalid},
		"poll's timeout too long":  {longPoll(func(p *wire.LongPoll) { p.TimeoutMicros = 630*second + 1 }), invalid},
		"poll's timeout too close": {longPoll(func(p *wire.LongPoll) { p.TimeoutMicros = p.WaitMicros + second - 1 }), invalid},
		"poll without timeout":     {longPoll(func(p *wire.LongPoll) { p.WaitMicros, p.TimeoutMicros = 0, 0 }), invalid},
		"poll's minimum is 0":      {longPoll(func(p *wire.LongPoll) { p.MinCount = 0 }), invalid},
		"poll's minimum too high":  {longPoll(func(p *wire.LongPoll) { p.MinCount = p.Count + 1 }), invalid},
		"poll's reply too small":   {longPoll(func(p *wire.LongPoll) { p.MaxBytes = 343 }), invalid},

		"fetch of 1,000 partitions": {targets(1000), nil},
		"fetch of 1,001 partitions": {targets(1001), invalid},
		"fetch of nothing":          {targets(0), invalid},
		"fetch repeats a partition": {fetch(func(f *wire.Fetch) { f.Targets[1] = f.Targets[0] }), invalid},
		"fetch from the last":       {fetch(func(f *wire.Fetch) { f.Targets[0].Strategy.Kind = wire.FromLast }), invalid},
		"fetch's target too large":  {fetch(func(f *wire.Fetch) { f.Targets[0].MaxBytes = f.MaxBytes + 1 }), invalid},
		"fetch's target too small":  {fetch(func(f *wire.Fetch) { f.Targets[0].MaxBytes = 343 }), invalid},
		"fetch's timeout too close": {fetch(func(f *wire.Fetch) { f.WaitMicros, f.TimeoutMicros = 0, second-1 }), invalid},
		"fetch's wait wraps":        {fetch(func(f *wire.Fetch) { f.WaitMicros = math.MaxUint64 }), invalid},
		"fetch's minimum too high":  {fetch(func(f *wire.Fetch) { f.MinCount = f.Count + 1 }), invalid},

		"1,024 options":       {options(1024, 1), nil},
		"1,025 options":       {options(1025, 1), wire.StatusOptionsTooLarge},
		"too many bytes":      {options(400, 255), wire.StatusOptionsTooLarge},
		"empty value":         {options(1, 0), invalid},
		"value of 256 bytes":  {options(1, 256), invalid},
		"repeated option key": {&wire.CreateStream{Name: "s", Options: []wire.Option{repeated, repeated}}, invalid},
		"name of 255 bytes":   {&wire.CreateStream{Name: strings.Repeat("n", 255)}, nil},
		"name of 256 bytes":   {&wire.CreateStream{Name: strings.Repeat("n", 256)}, invalid},
	} {
		t.Run(name, func(t *testing.T) {
			encoded, err := wire.Append(nil, wire.V012, test.body)
			wantError(t, err, test.want)
			wantError(t, wire.Decode(encoded, wire.V012, zeroLike(test.body)), test.want)
		})
	}
}

// The codec must not drop a right, or a member, in silence.
func TestValuesWithNoEncoding(t *testing.T) {
	onStream := func(p wire.StreamPermissions) wire.Body {
		return &wire.UpdatePermissions{Permissions: &wire.Permissions{Streams: []wire.StreamPermissions{p}}}
	}
	for name, body := range map[string]wire.Body{
		"rights over users on a stream":  onStream(wire.StreamPermissions{Rights: wire.ReadUsers}),
		"rights over streams on a topic": onStream(wire.StreamPermissions{Topics: []wire.TopicPermissions{{Rights: wire.ReadStreams}}}),
		"members beyond their count":     &wire.GroupDetails{Group: wire.Group{Name: "g"}, Members: make([]wire.Member, 1)},
		"groups short of their count":    &wire.ClientDetails{Client: wire.Client{GroupCount: 1}},
		"256 keys to reset":              &wire.Update{Scope: wire.ScopeTopic, Reset: slices.Repeat([]string{"k"}, 256)},
	} {
		if _, err := wire.Append(nil, wire.V012, body); !errors.Is(err, wire.StatusInvalidCommand) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyKnownOperationsNameACommand(t *testing.T) {
	for _, header := range []wire.RequestHeader{
		{Operation: 0, Code: uint32(wire.CommandPing)},
		{Operation: 64},
		{Operation: wire.OperationRead, Code: uint32(wire.CommandSend)},
		{Operation: wire.OperationRead, Code: uint32(wire.CommandLogin)},
	} {
		wantEqual(t, "command", header.Command(), 0)
	}
}
