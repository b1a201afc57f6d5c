package rig

import (
	"fmt"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Batch returns a batch with a message for each payload.
func Batch(payloads ...string) wire.VerifiedBatch { return seal(wire.BatchHeader{}, payloads) }

// ProducerBatch returns a batch of an idempotent producer.
func ProducerBatch(producer wire.Producer, payloads ...string) wire.VerifiedBatch {
	return seal(wire.BatchHeader{HasProducer: true, Producer: producer}, payloads)
}

func seal(header wire.BatchHeader, payloads []string) wire.VerifiedBatch {
	b := make([]byte, wire.BatchHeaderSize)
	for i, payload := range payloads {
		b = wire.AppendMessage(b, &wire.Message{OffsetDelta: uint32(i), Payload: []byte(payload)})
	}
	wire.SealBatch(b, header)
	batch, err := wire.VerifyBatch(b)
	if err != nil {
		panic(err)
	}
	return batch
}

// Receipt returns the identity of a client's numbered request.
func Receipt(client byte, request uint64) core.Identity {
	return core.Identity{HasRequest: true, Client: wire.ClientID{client}, Session: 1, Request: request}
}

// Append returns a send that asks for a sync and has no identity.
func Append(key core.Key, payloads ...string) *core.Append {
	return &core.Append{Write: Write(key), Batch: Batch(payloads...)}
}

// Write returns the common part of a write that asks for a sync.
func Write(key core.Key) core.Write { return core.Write{Call: core.Call{Key: key}, Sync: true} }

// Message is a message as a consumer sees it.
type Message struct {
	Offset, Time uint64
	Payload      string
}

// Payloads returns the messages' payloads.
func Payloads(messages []Message) []string {
	var payloads []string
	for _, m := range messages {
		payloads = append(payloads, m.Payload)
	}
	return payloads
}

// Read reads a plan's view, as a broker would: from the plan's Start at the
// earliest. It checks the reply's checksums and totals.
func Read(plan *core.Plan, query core.Query) ([]Message, error) {
	var batches core.Batches
	defer batches.Release()
	query.Offset = max(query.Offset, plan.Start)
	if err := plan.View.Read(query, &batches); err != nil {
		return nil, err
	}
	var reply []byte
	for _, part := range batches.AppendParts(nil) {
		if part.File != nil {
			part.Bytes = make([]byte, part.Length)
			if n, err := part.File.ReadAt(part.Bytes, part.Pos); n < len(part.Bytes) {
				return nil, err
			}
		}
		reply = append(reply, part.Bytes...)
	}
	messages, err := parseReply(reply)
	if n := len(messages); err == nil && (n != int(batches.Count) || len(reply) != batches.Bytes || n > 0 && messages[n-1].Offset+1 != batches.Next) {
		err = fmt.Errorf("a reply of %d messages and %d bytes claims %d and %d, and to end at %d", n, len(reply), batches.Count, batches.Bytes, batches.Next)
	}
	return messages, err
}

func parseReply(reply []byte) (messages []Message, err error) {
	for len(reply) > 0 {
		header, body, rest, err := wire.CutBatch(reply)
		if err != nil {
			return nil, err
		}
		var checksums []byte
		for len(body) > 0 {
			m, after, err := wire.CutMessage(body)
			if err != nil {
				return nil, err
			}
			if string(wire.AppendMessage(nil, &m)) != string(body[:len(body)-len(after)]) {
				return nil, wire.StatusBadMessageChecksum
			}
			messages = append(messages, Message{header.BaseOffset + uint64(m.OffsetDelta), header.Time, string(m.Payload)})
			checksums, body = append(checksums, body[:8]...), after
		}
		var want [wire.BatchHeaderSize]byte
		if header.Put(want[:], checksums); string(want[:]) != string(reply[:len(want)]) || len(checksums) != 8*int(header.Count) {
			return nil, wire.StatusBadBatchChecksum
		}
		reply = rest
	}
	return messages, nil
}
