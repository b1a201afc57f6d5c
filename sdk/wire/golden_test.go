package wire_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Every byte of every vector is decoded to its fields and encoded from them.
func TestGoldenVectors(t *testing.T) {
	eachVector(t, func(t *testing.T, v vector) {
		switch v.Part {
		case "frame":
			checkFrame(t, v)
			checkPayload(t, v)
		case "body":
			checkPayload(t, v)
		case "batch":
			checkBatches(t, v.bytes(), batchesIn(v.Fields))
		default:
			t.Fatalf("no check for the part %q", v.Part)
		}
	})
}

func checkFrame(t *testing.T, v vector) {
	frame, f := v.bytes(), v.Fields.at("header")
	kind, size := wire.PeekFrame(frame)
	wantEqual(t, "kind", kind, wire.FrameKind(f.u8("command")))
	wantEqual(t, "size", int(size), len(frame))

	// Put must clear what a reused buffer holds.
	put := bytes.Repeat([]byte{0xAA}, wire.HeaderSize)
	switch kind {
	case wire.FrameRequest:
		want := requestHeader(f)
		wantEqual(t, "header", wire.ParseRequestHeader(frame), want)
		wantEqual(t, "command", want.Command(), v.Code)
		if v.dialect == wire.V011 && want.Checksum != [16]byte{} {
			wantEqual(t, "body checksum", wire.Checksum(frame[wire.HeaderSize:]), f.u64("request_checksum"))
		}
		want.Operation, want.Code = 0xAA, 0xAA
		want.SetCommand(v.Code)
		want.Put(put)
	case wire.FrameReply:
		want := replyHeader(f)
		wantEqual(t, "header", wire.ParseReplyHeader(frame), want)
		want.Put(put)
		checkResult(t, v, want)
		copy(frame[176:184], frame[184:192]) // Galgo always sends op equal to commit
	case wire.FrameEviction:
		want := wire.Eviction{
			Client: f.u128("client"), Reason: wire.EvictionReason(f.u8("reason")),
			Newest: wire.Dialect(f.u32("server_protocol_version")), Oldest: wire.Dialect(f.u32("server_protocol_version_min")),
		}
		wantEqual(t, "eviction", wire.ParseEviction(frame), want)
		want.Put(put)
	default:
		t.Fatalf("no check for frames of kind %d", kind)
	}
	clear(frame[32:48]) // Galgo sends no cluster id
	wantBytes(t, "header", put, frame[:wire.HeaderSize])
}

func requestHeader(f field) wire.RequestHeader {
	return wire.RequestHeader{
		Size: f.u32("size"), Client: f.u128("client"), Checksum: f.u128("request_checksum"), Timestamp: f.u64("timestamp"),
		Request: f.u64("request"), Session: f.u64("session"), Operation: wire.Operation(f.u8("operation")), Code: f.u32("code"),
		Fence: wire.Fence{Incarnation: f.u64("partition_incarnation"), OwnerGeneration: f.u64("owner_generation"), MetadataOp: f.u64("minimum_metadata_op")},
	}
}

func replyHeader(f field) wire.ReplyHeader {
	return wire.ReplyHeader{
		Size: f.u32("size"), Checksum: f.u128("request_checksum"), Client: f.u128("client"), Commit: f.u64("commit"),
		Timestamp: f.u64("timestamp"), Request: f.u64("request"), Operation: wire.Operation(f.u8("operation")),
		Status: wire.Status(f.u32("status")), Committed: f.u8("committed") == 1, Incarnation: f.u64("partition_incarnation"),
	}
}

func checkResult(t *testing.T, v vector, header wire.ReplyHeader) {
	body := v.bytes()[wire.HeaderSize:]
	if header.Status != wire.StatusOK {
		wantBytes(t, "a refusal's body", body, nil)
		return
	}
	wantResult, _ := v.result()
	wantPayload, _ := v.payload()
	result, payload, err := wire.CutResult(body, header.Operation)
	wantError(t, err, nil)
	wantEqual(t, "result", result, wantResult)
	wantBytes(t, "payload", payload, wantPayload)
	wantBytes(t, "body", append(wire.AppendResult(nil, header.Operation, wantResult), wantPayload...), body)
}

func checkPayload(t *testing.T, v vector) {
	payload, f := v.payload()
	if len(payload) == 0 && f.empty() {
		return
	}
	want := wantedBody(v, f)
	if want == nil {
		t.Fatalf("no check for a %s of command %d", v.Direction, v.Code)
	}
	got := zeroLike(want)
	wantError(t, wire.Decode(payload, v.dialect, got), nil)
	wantEqual(t, "body", got, want)

	const before = "bytes that Append keeps"
	encoded, err := wire.Append([]byte(before), v.dialect, want)
	wantError(t, err, nil)
	wantBytes(t, "body", encoded, append([]byte(before), withoutCacheEntries(payload, f)...))

	if info := f.at("version_info"); info != nil {
		dialect, _ := wire.PeekDialect(payload)
		wantEqual(t, "dialect", dialect, wire.Dialect(info.u32("protocol_version")))
	}
	checkBatches(t, batchBytes(got), batchesIn(f))
}

// withoutCacheEntries empties that list in 0.11 stats, as Galgo reads past it and
// never writes one.
func withoutCacheEntries(payload []byte, f field) []byte {
	const entrySize, fieldsAfter = 32, 4 + 8 + 8
	entries := len(f.at("cache_metrics").list())
	if entries == 0 {
		return payload
	}
	end := len(payload) - fieldsAfter
	return slices.Concat(payload[:end-entries*entrySize-4], make([]byte, 4), payload[end:])
}

// Protocol 0.12 keeps the bodies that it does not list as changed or retired,
// and has vectors only for the others.
func TestUnchangedBodiesServeBothDialects(t *testing.T) {
	changed := map[string][]wire.Command{
		"request": {40, 45},
		"reply":   {10, 12, 13, 31, 32, 33, 40, 45, 100, 200, 201, 202, 300, 301, 302},
	}
	retired := []wire.Command{14, 35, 102, 103, 104, 123, 204, 304}
	eachVector(t, func(t *testing.T, v vector) {
		if v.dialect == wire.V011 && v.Part != "batch" && !slices.Contains(changed[v.Direction], v.Code) && !slices.Contains(retired, v.Code) {
			if want := goldenBody(v); want != nil {
				payload, _ := v.payload()
				got := zeroLike(want)
				wantError(t, wire.Decode(payload, wire.V012, got), nil)
				wantEqual(t, "body", got, want)
				wantBytes(t, "body", must(wire.Append(nil, wire.V012, want)), payload)
			}
		}
	})
}

func checkBatches(t *testing.T, b []byte, batches []batchFields) {
	for _, want := range batches {
		header, messages, rest, err := wire.CutBatch(b)
		wantError(t, err, nil)
		wantEqual(t, "batch header", header, want.header)
		whole := b[:len(b)-len(rest)]
		wantBytes(t, "batch", want.seal(), whole)
		for _, wantMessage := range want.messages {
			var m wire.Message
			m, messages, err = wire.CutMessage(messages)
			wantError(t, err, nil)
			wantEqual(t, "message", m, wantMessage)
		}
		wantBytes(t, "after the last message", messages, nil)
		if isSlice := want.messages[0].OffsetDelta > 0; !isSlice {
			verified, err := wire.VerifyBatch(whole)
			wantError(t, err, nil)
			wantEqual(t, "verified header", verified.Header(), want.header)
		}
		b = rest
	}
	wantBytes(t, "after the last batch", b, nil)
}

func TestUserHeadersDecodeToTheirFields(t *testing.T) {
	f := findVector("0.11/send_messages/request").Fields.at("batch", "messages").list()[1]
	_, messages, _, _ := wire.CutBatch(goldenBatch("0.11/send_messages/request"))
	second, _, _ := wire.CutMessage(messages[wire.MessageSize(messages):])
	var got wire.UserHeaders
	wantError(t, wire.Decode(second.Headers, wire.V011, &got), nil)
	wantEqual(t, "headers", got, each(f.at("user_headers"), userHeader))
}

func TestReplyEchoesItsRequest(t *testing.T) {
	for request, reply := range map[string]string{
		"0.12/bind_session/request":          "0.12/bind_session_refused/reply",
		"0.12/send_with_producer/request":    "0.12/send_refused_history_unavailable/reply",
		"0.12/deferred_poll/request":         "0.12/deferred_poll_cancelled/reply",
		"0.11/frame/captured/logout/request": "0.11/frame/captured/logout/reply",
	} {
		header := wire.ParseRequestHeader(findVector(request).bytes())
		want := replyHeader(findVector(reply).Fields.at("header"))
		want.Status, want.Commit = wire.StatusOK, 0
		wantEqual(t, reply, header.Reply(), want)
	}
}

func zeroLike(body wire.Body) wire.Body {
	return reflect.New(reflect.TypeOf(body).Elem()).Interface().(wire.Body)
}

// batchBytes returns the batches that end a body, if it is of such a type.
func batchBytes(body wire.Body) []byte {
	switch body := body.(type) {
	case *wire.Send:
		return body.Batch
	case *wire.Polled:
		return body.Batches
	case *wire.Fetched:
		return body.Batches
	}
	return nil
}

// goldenBatch returns a copy of the bytes of a vector's only batch.
func goldenBatch(name string) []byte {
	payload, f := findVector(name).payload()
	return payload[len(payload)-int(batchesIn(f)[0].header.Length):]
}

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func wantBytes(t *testing.T, what string, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("%s:\n got %x\nwant %x", what, got, want)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, want %v", got, want)
	}
}
