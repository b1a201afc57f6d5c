package record

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestHeadersHaveTheProtocolsBytes(t *testing.T) {
	for text, want := range map[string]wire.Value{
		"h=a":               wire.TextValue("a"),
		"h:raw=AP8=":        {Kind: wire.KindRaw, Bytes: []byte{0, 255}},
		"h:bool=false":      {Kind: wire.KindBool, Bytes: []byte{0}},
		"h:int8=-128":       {Kind: wire.KindInt8, Bytes: []byte{0x80}},
		"h:uint16=258":      {Kind: wire.KindUint16, Bytes: []byte{2, 1}},
		"h:int128=-1":       {Kind: wire.KindInt128, Bytes: bytes.Repeat([]byte{255}, 16)},
		"h:float32=1.5":     {Kind: wire.KindFloat32, Bytes: []byte{0, 0, 0xc0, 0x3f}},
		"h:int8=128":        {},
		"h:uint64=-1":       {},
		"h:int32=1.0":       {},
		"h:float32=1e39":    {},
		"h:float64=1,5":     {},
		"h:bool=sometimes":  {},
		"h:raw=not base 64": {},
	} {
		got, err := ParseHeader(text)
		if (err == nil) != (want.Kind != 0) {
			t.Errorf("%s: %v", text, err)
		}
		if err != nil {
			continue
		}
		encoded, _ := client.EncodeHeaders(wire.UserHeaders{got})
		back, _ := Headers(encoded)
		if got.Value.Kind != want.Kind || !bytes.Equal(got.Value.Bytes, want.Bytes) || len(back) != 1 || !bytes.HasSuffix([]byte(text), []byte("="+back[0].Value)) {
			t.Errorf("%s: got %v, and back %v", text, got.Value, back)
		}
	}
}

func TestAnyMessageSurvivesJSON(t *testing.T) {
	some := rapid.OneOf(
		rapid.Map(rapid.StringN(1, 20, 80), func(s string) []byte { return []byte(s) }),
		rapid.SliceOfN(rapid.Byte(), 1, 16),
		rapid.SampledFrom([][]byte{[]byte(`\ud83d`), []byte("null"), {1, 0, 0xc0, 0x7f}}),
	)
	header := rapid.Custom(func(t *rapid.T) wire.UserHeader {
		return wire.UserHeader{
			Key:   wire.Value{Kind: rapid.SampledFrom([]wire.ValueKind{wire.KindText, wire.KindText, wire.KindRaw}).Draw(t, "kind"), Bytes: some.Draw(t, "name")},
			Value: wire.Value{Kind: wire.ValueKind(rapid.IntRange(1, 17).Draw(t, "type")), Bytes: some.Draw(t, "value")},
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		m := client.Message{Partition: rapid.Uint32().Draw(t, "partition"), Key: some.Draw(t, "key"), Payload: some.Draw(t, "payload")}
		copy(m.ID[:], some.Draw(t, "id"))
		m.Headers, _ = client.EncodeHeaders(rapid.SliceOfN(header, 0, 2).Draw(t, "headers"))
		var line bytes.Buffer
		if err := NewEncoder(&line).Encode(&m); err != nil || bytes.Count(line.Bytes(), []byte("\n")) != 1 {
			t.Fatalf("printed %q, %v", &line, err)
		}
		r, err := Decode(line.Bytes())
		if err != nil || r.Partition != m.Partition || r.ID != m.ID || !bytes.Equal(r.Key, m.Key) || !bytes.Equal(r.Payload, m.Payload) || !bytes.Equal(r.Headers, m.Headers) {
			t.Fatalf("%s gave %+v, %v", &line, r, err)
		}
	})
}
