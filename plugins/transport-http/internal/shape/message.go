package shape

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// MessageID is a 128-bit number, little-endian as in a batch.
type MessageID [16]byte

// MarshalJSON writes a bare number of up to 39 digits.
func (id MessageID) MarshalJSON() ([]byte, error) {
	slices.Reverse(id[:])
	return new(big.Int).SetBytes(id[:]).Append(nil, 10), nil
}

// UnmarshalJSON accepts a number, a decimal string, or a UUID with or without its dashes.
func (id *MessageID) UnmarshalJSON(raw []byte) error {
	const longest = len(`"340282366920938463463374607431768211455"`)
	text, base := strings.Trim(string(raw[:min(len(raw), longest+1)]), `"`), 10
	digits := strings.ReplaceAll(text, "-", "")
	if strings.Trim(text, "0123456789") != "" && raw[0] == '"' && len(digits) == 32 {
		text, base = digits, 16
	}
	number, valid := new(big.Int).SetString(text, base)
	if !valid || len(raw) > longest || number.Sign() < 0 || number.BitLen() > 128 {
		return fault.Unprocessable("id must be a whole number below 2^128, that as a string, or a UUID, not %.60s", raw)
	}
	slices.Reverse(number.FillBytes(id[:]))
	return nil
}

// Schema describes it.
func (MessageID) Schema() string {
	return `{"type":["integer","string"],"description":"128 bits. A reply has a number; a request may also have it as a string, or a UUID."}`
}

// HeaderField is a user header's key or value.
type HeaderField struct {
	Kind  string `json:"kind"`
	Value []byte `json:"value"`
}

// HeaderEntry is one user header.
type HeaderEntry struct {
	Key   HeaderField `json:"key"`
	Value HeaderField `json:"value"`
}

// Headers is a message's block of user headers. In JSON it is a list, or base64
// if it does not parse, as when a client has encrypted it.
type Headers []byte

// Schema describes them.
func (Headers) Schema() string {
	kinds, _ := json.Marshal(kindNames)
	field := fmt.Sprintf(`{"type":"object","required":["kind","value"],"properties":{"kind":{"enum":%s},"value":{"type":"string","contentEncoding":"base64"}}}`, kinds)
	return fmt.Sprintf(`{"type":["array","string","null"],"description":"A list, or the base64 of a raw block.",
"items":{"type":"object","required":["key","value"],"properties":{"key":%[1]s,"value":%[1]s}}}`, field)
}

// MarshalJSON writes the list if there is one.
func (h Headers) MarshalJSON() ([]byte, error) {
	if len(h) == 0 {
		return []byte("[]"), nil
	}
	var list wire.UserHeaders
	if wire.Decode(h, wire.V012, &list) != nil || slices.ContainsFunc(list, func(h wire.UserHeader) bool { return !isSound(h.Key) || !isSound(h.Value) }) {
		return json.Marshal([]byte(h))
	}
	field := func(v wire.Value) HeaderField { return HeaderField{kindNames[v.Kind-wire.KindRaw], v.Bytes} }
	return json.Marshal(convert(list, func(h *wire.UserHeader) HeaderEntry { return HeaderEntry{field(h.Key), field(h.Value)} }))
}

func isSound(v wire.Value) bool {
	if v.Kind < wire.KindRaw || v.Kind > wire.KindFloat64 || len(v.Bytes) < 1 || len(v.Bytes) > 255 {
		return false
	}
	width := kindWidths[v.Kind-wire.KindRaw]
	return (width == 0 || width == len(v.Bytes)) && (v.Kind != wire.KindText || utf8.Valid(v.Bytes))
}

// maxHeadersJSON leaves the largest block room for indentation.
const maxHeadersJSON = 32 * wire.MaxHeadersSize

// UnmarshalJSON sorts a list by key, and keeps the last of those that are equal.
func (h *Headers) UnmarshalJSON(raw []byte) error {
	if len(raw) > maxHeadersJSON {
		return fault.New(wire.StatusHeadersTooLarge, "%s", fault.Text(wire.StatusHeadersTooLarge))
	}
	if raw[0] != '[' {
		if json.Unmarshal(raw, (*[]byte)(h)) != nil {
			return fault.Unprocessable("user_headers must be a list, or a base64 string")
		}
		return nil
	}
	var entries []HeaderEntry
	if err := json.Unmarshal(raw, &entries); err != nil {
		return explain(raw, "user_headers", err)
	}
	list := make(wire.UserHeaders, len(entries))
	for i, entry := range entries {
		key, keyErr := entry.Key.wire(fmt.Sprintf("user_headers[%d].key", i), fault.InvalidHeaderKey)
		value, valueErr := entry.Value.wire(fmt.Sprintf("user_headers[%d].value", i), fault.InvalidHeaderValue)
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return err
		}
		list[len(list)-1-i] = wire.UserHeader{Key: key, Value: value}
	}
	byKey := func(a, b wire.UserHeader) int {
		return cmp.Or(cmp.Compare(a.Key.Kind, b.Key.Kind), bytes.Compare(a.Key.Bytes, b.Key.Bytes))
	}
	slices.SortStableFunc(list, byKey)
	list = slices.CompactFunc(list, func(a, b wire.UserHeader) bool { return byKey(a, b) == 0 })
	var err error
	*h, err = wire.Append(nil, wire.V012, &list)
	return err
}

func (f HeaderField) wire(path string, invalid wire.Status) (wire.Value, error) {
	i := slices.Index(kindNames, f.Kind)
	value := wire.Value{Kind: wire.KindRaw + wire.ValueKind(i), Bytes: f.Value}
	switch {
	case i < 0:
		return value, notOneOf(path+".kind", f.Kind, kindNames)
	case isSound(value):
		return value, nil
	case kindWidths[i] != 0:
		return value, fault.New(invalid, "%s is a %s, so it must have %d bytes, not %d", path, f.Kind, kindWidths[i], len(f.Value))
	}
	return value, fault.New(invalid, "%s must have 1 to 255 bytes, which for a string are UTF-8", path)
}

// Polled answers a poll.
type Polled struct {
	PartitionID   uint32    `json:"partition_id"`
	CurrentOffset uint64    `json:"current_offset"`
	Count         uint32    `json:"count"`
	Context       Context   `json:"context"`
	Messages      []Message `json:"messages"`
}

// Message is a stored message.
type Message struct {
	Header      MessageHeader `json:"header"`
	Payload     []byte        `json:"payload"`
	UserHeaders Headers       `json:"user_headers"`
}

// MessageHeader is what the protocol says of every message.
type MessageHeader struct {
	Checksum          uint64    `json:"checksum"`
	ID                MessageID `json:"id"`
	Offset            uint64    `json:"offset"`
	Timestamp         uint64    `json:"timestamp"`
	OriginTimestamp   uint64    `json:"origin_timestamp"`
	UserHeadersLength uint32    `json:"user_headers_length"`
	PayloadLength     uint32    `json:"payload_length"`
	Reserved          uint64    `json:"reserved"`
}

// PolledOf converts a reply. The payloads point into it.
func PolledOf(p *wire.Polled) (Polled, error) {
	polled := Polled{p.Partition, p.CurrentOffset, p.Count, Context(p.Fence), make([]Message, 0, p.Count)}
	for batches := p.Batches; len(batches) > 0; {
		batch, messages, rest, err := wire.CutBatch(batches)
		for batches = rest; err == nil && len(messages) > 0; {
			var m wire.Message
			start := messages
			if m, messages, err = wire.CutMessage(messages); err != nil {
				break
			}
			polled.Messages = append(polled.Messages, Message{Payload: m.Payload, UserHeaders: m.Headers, Header: MessageHeader{
				Checksum: binary.LittleEndian.Uint64(start), ID: m.ID, Offset: batch.BaseOffset + uint64(m.OffsetDelta),
				Timestamp: batch.Time, OriginTimestamp: batch.OriginTime + uint64(m.TimeDelta),
				UserHeadersLength: uint32(len(m.Headers)), PayloadLength: uint32(len(m.Payload)),
			}})
		}
		if err != nil {
			return Polled{}, fault.New(wire.StatusCannotRead, "the broker's reply holds a broken batch")
		}
	}
	return polled, nil
}
