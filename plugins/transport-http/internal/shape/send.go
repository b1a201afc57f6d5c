package shape

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Send is the JSON form of a send. [Batch.ReadJSON] reads it piece by piece.
type Send struct {
	Partitioning Partitioning `json:"partitioning"`
	Messages     []NewMessage `json:"messages"`
	Context      *Context     `json:"context" doc:"That of the partition, to refuse the send after a purge."`
}

// Partitioning picks the partition of a send.
type Partitioning struct {
	Kind  string `json:"kind" enum:"balanced partition_id messages_key"`
	Value []byte `json:"value,omitempty" doc:"Nothing, the id as 4 little-endian bytes, or a key of 1 to 255 bytes."`
}

// NewMessage is a message to store.
type NewMessage struct {
	ID          MessageID `json:"id,omitempty"`
	Payload     []byte    `json:"payload"`
	UserHeaders Headers   `json:"user_headers,omitempty"`
}

func (p *Partitioning) wire() (wire.Partitioning, error) {
	switch {
	case p.Kind == "balanced":
		return wire.Partitioning{Kind: wire.PartitionBalanced}, nil
	case p.Kind == "messages_key":
		return byKey(p.Value)
	case len(p.Value) == 4:
		return wire.Partitioning{Kind: wire.PartitionByID, ID: binary.LittleEndian.Uint32(p.Value)}, nil
	}
	status := wire.StatusInvalidCommand
	if len(p.Value) == 0 {
		status = fault.InvalidKeyLength
	}
	return wire.Partitioning{}, fault.New(status, `partitioning.value must be 4 little-endian bytes, such as "AQAAAA==" for partition 1, not %d`, len(p.Value))
}

func byKey(key []byte) (wire.Partitioning, error) {
	if len(key) < 1 || len(key) > 255 {
		return wire.Partitioning{}, fault.New(fault.InvalidKeyLength, "a partitioning key must have 1 to 255 bytes, not %d", len(key))
	}
	return wire.Partitioning{Kind: wire.PartitionByKey, Key: key}, nil
}

// ReadJSON reads a [Send]. Each message goes into the batch as it is met, so a
// body of millions of empty ones takes no memory.
func (b *Batch) ReadJSON(body []byte) error {
	in := json.NewDecoder(bytes.NewReader(body))
	if err := enter(in, '{', "the body must be an object"); err != nil {
		return explain(body, "", err)
	}
	seen := map[string]bool{}
	for in.More() {
		token, err := in.Token()
		key, _ := token.(string)
		if err == nil && seen[key] {
			return fault.Unprocessable("the body has %s twice", key)
		}
		if seen[key] = true; err == nil {
			err = b.readMember(in, key)
		}
		if err != nil {
			return explain(body, key, err)
		}
	}
	if _, err := in.Token(); err != nil {
		return explain(body, "", err)
	}
	if _, err := in.Token(); !errors.Is(err, io.EOF) {
		return explain(body, "", errors.New("more follows the object"))
	}
	for _, key := range []string{"partitioning", "messages"} {
		if !seen[key] {
			return fault.Unprocessable("%s is missing", key)
		}
	}
	return nil
}

func enter(in *json.Decoder, opening json.Delim, rule string) error {
	token, err := in.Token()
	if err == nil && token != opening {
		return fault.Unprocessable("%s", rule)
	}
	return err
}

func (b *Batch) readMember(in *json.Decoder, key string) error {
	switch key {
	case "messages":
		return b.readMessages(in)
	case "context":
		return decodeMember(in, key, &b.Context)
	case "partitioning":
		var given Partitioning
		err := decodeMember(in, key, &given)
		if err == nil {
			b.Partitioning, err = given.wire()
		}
		return err
	}
	return fault.Unprocessable("unknown member %.60q: a send has partitioning, messages and context; "+
		"to send JSON values as messages, use Content-Type: application/x-ndjson", key)
}

func decodeMember[T any](in *json.Decoder, key string, into *T) error {
	var raw json.RawMessage
	if err := in.Decode(&raw); err != nil {
		return err
	}
	if err := json.Unmarshal(raw, into); err != nil || isNull(raw) && reflect.TypeFor[T]().Kind() == reflect.Pointer {
		return err
	}
	return check(raw, reflect.TypeFor[T](), key)
}

func (b *Batch) readMessages(in *json.Decoder) error {
	if err := enter(in, '[', "messages must be an array"); err != nil {
		return err
	}
	for in.More() {
		var m NewMessage
		if err := in.Decode(&m); err != nil {
			return b.explainMessage(err)
		}
		if refusal := b.add(wire.Message{ID: m.ID, Payload: m.Payload, Headers: m.UserHeaders}); refusal != nil {
			return b.explainMessage(refusal)
		}
	}
	_, err := in.Token()
	return err
}

// explainMessage says which message is wrong. It leaves broken JSON to its caller.
func (b *Batch) explainMessage(err error) error {
	place := fmt.Sprintf("messages[%d]", b.count)
	if refusal, is := errors.AsType[*fault.Error](err); is {
		refusal.Reason = place + ": " + refusal.Reason
	} else if _, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		return explain(nil, place, err)
	} else if _, is := errors.AsType[base64.CorruptInputError](err); is {
		return fault.Unprocessable("%s.payload is not standard base64 with padding; to send plain text, use Content-Type: text/plain", place)
	}
	return err
}
