package wire_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// A header's fields survive being written and read again, and a reply's result
// section is refused with a status, or else splits the body without loss.
func FuzzFrame(f *testing.F) {
	for _, v := range vectors {
		if v.Part == "frame" {
			f.Add(v.bytes())
		}
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		header, again := make([]byte, wire.HeaderSize), make([]byte, wire.HeaderSize)
		body := frame[copy(header, frame):]

		request := wire.ParseRequestHeader(header)
		request.Put(again)
		wantEqual(t, "request", wire.ParseRequestHeader(again), request)
		if command := request.Command(); command != 0 {
			var named wire.RequestHeader
			named.SetCommand(command)
			wantEqual(t, "operation", named.Operation, request.Operation)
			wantEqual(t, "command", named.Command(), command)
		}

		eviction := wire.ParseEviction(header)
		eviction.Put(again)
		wantEqual(t, "eviction", wire.ParseEviction(again), eviction)

		reply := wire.ParseReplyHeader(header)
		reply.Put(again)
		wantEqual(t, "reply", wire.ParseReplyHeader(again), reply)
		switch result, payload, err := wire.CutResult(body, reply.Operation); {
		case err != nil:
			wantStatus(t, err)
		case result == wire.StatusOK:
			wantBytes(t, "body", append(wire.AppendResult(nil, reply.Operation, result), payload...), body)
		default:
			wantBytes(t, "a rejection's payload", payload, nil)
		}
	})
}

// otherBodies are those that neither a vector nor ownBodies has.
var otherBodies = []wire.Body{
	&wire.KeyedSend{Key: "k", Send: wire.Send{Partitioning: wire.Partitioning{Kind: wire.PartitionBalanced}, Batch: []byte("batch")}},
	&wire.BackupQuery{Segment: 1, End: wire.LogPoint{Pos: 2}},
	&wire.BackupPiece{Next: wire.LogPoint{Pos: 2}, Data: []byte("data")},
	&wire.SetPassword{User: "alice", DryRun: true},
	&wire.PasswordSet{},
	&wire.ClusterChange{Add: &wire.NodeAddress{Name: "d", Ports: map[string]uint16{"peer": 9090}}, Remove: "c"},
	&wire.ClusterChanged{Refusal: "no"},
	&wire.ClusterStatus{Nodes: []wire.ClusterMember{{}}},
	&wire.NodeStatus{Modules: []wire.ModuleStatus{{Process: &wire.ProcessStatus{}}}},
	&wire.Profile{Kind: wire.ProfileCPU, Seconds: 1},
	&wire.ReloadReport{Applied: []string{"log_level"}},
}

// Decode refuses with a status or gives a value that encodes, and encodes the
// same after another trip.
func FuzzDecode(f *testing.F) {
	types := []wire.Body{new(wire.UserHeaders)}
	seed := func(body wire.Body, payload []byte) {
		i := slices.IndexFunc(types, func(known wire.Body) bool { return reflect.TypeOf(known) == reflect.TypeOf(body) })
		if i < 0 {
			i, types = len(types), append(types, body)
		}
		f.Add(uint8(i), false, payload)
		f.Add(uint8(i), true, payload)
	}
	for _, v := range vectors {
		if body := goldenBody(v); body != nil {
			payload, _ := v.payload()
			seed(body, payload)
		}
	}
	for _, own := range ownBodies {
		seed(own.body, []byte(own.text))
	}
	for _, body := range otherBodies {
		seed(body, must(wire.Append(nil, wire.V012, body)))
	}
	f.Fuzz(func(t *testing.T, which uint8, native bool, b []byte) {
		dialect := wire.V011
		if native {
			dialect = wire.V012
		}
		body := zeroLike(types[int(which)%len(types)])
		if err := wire.Decode(b, dialect, body); err != nil {
			wantStatus(t, err)
			return
		}
		encoded, err := wire.Append(nil, dialect, body)
		wantError(t, err, nil)
		body = zeroLike(body)
		wantError(t, wire.Decode(encoded, dialect, body), nil)
		again, err := wire.Append(nil, dialect, body)
		wantError(t, err, nil)
		wantBytes(t, "second encoding", again, encoded)
	})
}

// A batch that passes is the one encoding of its messages, and passes again
// once stamped.
func FuzzVerifyBatch(f *testing.F) {
	for _, v := range vectors {
		_, fields := v.payload()
		for _, batch := range batchesIn(fields) {
			f.Add(batch.seal(), true)
			f.Add(batch.seal(), false)
		}
	}
	f.Fuzz(func(t *testing.T, b []byte, repair bool) {
		b = bytes.Clone(b)
		if repair {
			repairChecksums(b)
		}
		verified, err := wire.VerifyBatch(b)
		if err != nil {
			wantStatus(t, err)
			return
		}
		rebuilt := batchFields{header: verified.Header()}
		for rest := b[wire.BatchHeaderSize:]; len(rest) > 0; {
			var m wire.Message
			m, rest, err = wire.CutMessage(rest)
			wantError(t, err, nil)
			wantError(t, m.Validate(), nil)
			rebuilt.messages = append(rebuilt.messages, m)
		}
		wantBytes(t, "rebuilt batch", rebuilt.seal(), b)
		verified.Stamp(1, 2, 3)
		_, err = wire.VerifyBatch(b)
		wantError(t, err, nil)
	})
}

// repairChecksums lets changed input reach the checks behind the checksums.
func repairChecksums(b []byte) {
	header, messages, _, err := wire.CutBatch(b)
	if err != nil {
		return
	}
	var checksums []byte
	for len(messages) >= wire.MessageHeaderSize && wire.MessageSize(messages) <= int64(len(messages)) {
		size := wire.MessageSize(messages)
		le.PutUint64(messages, wire.Checksum(messages[8:size]))
		checksums, messages = append(checksums, messages[:8]...), messages[size:]
	}
	var repaired [wire.BatchHeaderSize]byte
	header.Put(repaired[:], checksums)
	copy(b[40:48], repaired[40:])
}

func wantStatus(t *testing.T, err error) {
	t.Helper()
	if status, ok := errors.AsType[wire.Status](err); !ok || status == wire.StatusOK {
		t.Fatalf("%v is no status that a broker could answer", err)
	}
}
