package shape

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// SendQuery is the query of a send.
type SendQuery struct {
	Ack         string  `json:"ack" default:"replicated" enum:"replicated none" doc:"With none, the reply is 202 and has no body."`
	PartitionID *uint32 `json:"partition_id" doc:"For the plain forms: the partition. With neither this nor key, sends take turns."`
	Key         *string `json:"key" doc:"For the plain forms: a key, which picks the partition."`
}

// Partitioning returns that of a plain form.
func (q *SendQuery) Partitioning() (wire.Partitioning, error) {
	switch {
	case q.PartitionID != nil && q.Key != nil:
		return wire.Partitioning{}, fault.HTTP(http.StatusBadRequest, "give partition_id or key, not both")
	case q.PartitionID != nil:
		return wire.Partitioning{Kind: wire.PartitionByID, ID: *q.PartitionID}, nil
	case q.Key != nil:
		return byKey([]byte(*q.Key))
	}
	return wire.Partitioning{Kind: wire.PartitionBalanced}, nil
}

// ReadBytes takes a whole body as one message.
func (b *Batch) ReadBytes(body []byte) error {
	if refusal := b.add(wire.Message{Payload: body}); refusal != nil {
		return refusal
	}
	return nil
}

// ReadText takes each line that is not empty as a message.
func (b *Batch) ReadText(body []byte) error { return b.readLines(body, false) }

// ReadJSONLines takes each line that is not blank as a message, and checks that it is JSON.
func (b *Batch) ReadJSONLines(body []byte) error { return b.readLines(body, true) }

func (b *Batch) readLines(body []byte, areJSON bool) error {
	if bytes.IndexByte(body, '\n') < 0 && bytes.IndexByte(bytes.TrimSuffix(body, []byte("\r")), '\r') >= 0 {
		return fault.HTTP(http.StatusBadRequest, `the body's lines end in CR alone; pipe it through tr '\r' '\n', or send it as one message with Content-Type: application/octet-stream`)
	}
	number := 0
	for line := range bytes.SplitSeq(body, []byte("\n")) {
		// Any line may have a mark: `cat` leaves one where each file starts.
		line = bytes.TrimSuffix(bytes.TrimPrefix(line, byteOrderMark), []byte("\r"))
		if number++; len(line) == 0 || areJSON && len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if areJSON && !json.Valid(line) {
			return fault.HTTP(http.StatusBadRequest, "line %d is not one JSON value: %v%s", number, json.Unmarshal(line, new(struct{})), adviceFor(body))
		}
		if refusal := b.add(wire.Message{Payload: line}); refusal != nil {
			refusal.Reason = fmt.Sprintf("line %d: %s", number, refusal.Reason)
			return refusal
		}
	}
	return nil
}

// adviceFor knows the two usual ways in which a body fails to be JSON Lines.
func adviceFor(body []byte) string {
	switch {
	case json.Valid(body):
		return "; the body is one value over several lines, so pipe it through jq -c . (or jq -c '.[]' for the items of an array)"
	case bytes.IndexByte(body, '\n') < 0:
		return "; if this was a file of several lines, give it to curl with --data-binary, as -d joins them"
	}
	return ""
}
