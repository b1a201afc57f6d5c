package record

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Header is a typed header, as text.
type Header struct {
	Name string `json:"name"`
	// Type is one of typeNames, or empty for a string.
	Type string `json:"type"`
	// Value is text even for a number, since many readers of JSON round large ones.
	Value scalar `json:"value"`
}

// scalar is a JSON string, which may also be written as a number or a boolean.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, (*string)(s))
	case '{', '[', 'n':
		return errors.New("a header's value is a string, a number or a boolean")
	}
	*s = scalar(data)
	return nil
}

// typeNames is in the order of wire.ValueKind, from 1.
var typeNames = []string{
	"raw", "string", "bool", "int8", "int16", "int32", "int64", "int128",
	"uint8", "uint16", "uint32", "uint64", "uint128", "float32", "float64",
}

var typeAliases = map[string]wire.ValueKind{"": wire.KindText, "int": wire.KindInt64, "uint": wire.KindUint64, "float": wire.KindFloat64}

func kindOf(name string) (wire.ValueKind, error) {
	name = strings.ToLower(name)
	if kind, found := typeAliases[name]; found {
		return kind, nil
	}
	if i := slices.Index(typeNames, name); i >= 0 {
		return wire.ValueKind(i + 1), nil
	}
	return 0, fmt.Errorf("%.40q is not a type; choose %s", name, strings.Join(typeNames, ", "))
}

// ParseHeader reads NAME=VALUE or NAME:TYPE=VALUE.
func ParseHeader(text string) (wire.UserHeader, error) {
	name, value, found := strings.Cut(text, "=")
	if !found {
		return wire.UserHeader{}, errors.New("write NAME=VALUE or NAME:TYPE=VALUE")
	}
	h := Header{Name: name, Value: scalar(value)}
	if colon := strings.LastIndexByte(name, ':'); colon >= 0 {
		h.Name, h.Type = name[:colon], name[colon+1:]
	}
	return h.encode()
}

func (h Header) encode() (encoded wire.UserHeader, err error) {
	if h.Name == "" || len(h.Name) > math.MaxUint8 {
		return encoded, errors.New("a header's name is 1 to 255 bytes")
	}
	if h.Name == client.KeyHeader {
		return encoded, fmt.Errorf("the header %s is reserved for the key", h.Name)
	}
	encoded.Key = wire.TextValue(h.Name)
	if encoded.Value.Kind, err = kindOf(h.Type); err != nil {
		return encoded, err
	}
	var ok bool
	if encoded.Value.Bytes, ok = encodeValue(encoded.Value.Kind, string(h.Value)); !ok {
		kind := strings.Replace(typeNames[encoded.Value.Kind-1], "raw", "raw, in base64", 1)
		return encoded, fmt.Errorf("%.40q is no value of the type %s", h.Value, kind)
	}
	if size := len(encoded.Value.Bytes); size == 0 || size > math.MaxUint8 {
		return encoded, errors.New("a header's value is 1 to 255 bytes")
	}
	return encoded, nil
}

func encodeValue(kind wire.ValueKind, text string) (_ []byte, ok bool) {
	switch kind {
	case wire.KindText:
		return []byte(text), true
	case wire.KindRaw:
		raw, err := base64.StdEncoding.DecodeString(text)
		return raw, err == nil
	case wire.KindBool:
		truth, err := strconv.ParseBool(text)
		if truth {
			return []byte{1}, true
		}
		return []byte{0}, err == nil
	case wire.KindFloat32:
		f, err := strconv.ParseFloat(text, 32)
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(f))), err == nil
	case wire.KindFloat64:
		f, err := strconv.ParseFloat(text, 64)
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)), err == nil
	}
	if len(text) > math.MaxUint8 {
		return nil, false
	}
	n, ok := new(big.Int).SetString(text, 10)
	if !ok {
		return nil, false
	}
	size, _ := integerLayout(kind)
	encoded := new(big.Int).Mod(n, modulus(size)).FillBytes(make([]byte, size))
	slices.Reverse(encoded)
	return encoded, decodeInteger(kind, encoded).Cmp(n) == 0 // or else it is out of range
}

func integerLayout(kind wire.ValueKind) (size int, signed bool) {
	if kind >= wire.KindUint8 {
		return 1 << (kind - wire.KindUint8), false
	}
	return 1 << (kind - wire.KindInt8), true
}

func modulus(size int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*size)) }

func decodeInteger(kind wire.ValueKind, encoded []byte) *big.Int {
	bigEndian := slices.Clone(encoded)
	slices.Reverse(bigEndian)
	n := new(big.Int).SetBytes(bigEndian)
	if size, signed := integerLayout(kind); signed && bigEndian[0] >= 0x80 {
		n.Sub(n, modulus(size))
	}
	return n
}

func spell(v wire.Value) string {
	var padded [8]byte
	copy(padded[:], v.Bytes)
	switch bits := binary.LittleEndian.Uint64(padded[:]); v.Kind {
	case wire.KindText:
		return string(v.Bytes)
	case wire.KindRaw:
		return base64.StdEncoding.EncodeToString(v.Bytes)
	case wire.KindBool:
		return strconv.FormatBool(bits != 0)
	case wire.KindFloat32:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case wire.KindFloat64:
		return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
	}
	return decodeInteger(v.Kind, v.Bytes).String()
}

// Headers spells out a message's headers. It fails if the text would not give
// back the very same bytes, as when a client has encrypted them.
func Headers(encoded []byte) (headers []Header, ok bool) {
	if len(encoded) == 0 {
		return nil, true
	}
	decoded, err := client.DecodeHeaders(encoded)
	if err != nil {
		return nil, false
	}
	for _, h := range decoded {
		if h.Key.Kind != wire.KindText || !utf8.Valid(h.Key.Bytes) || int(h.Value.Kind) > len(typeNames) {
			return nil, false
		}
		header := Header{Name: string(h.Key.Bytes), Type: typeNames[h.Value.Kind-1], Value: scalar(spell(h.Value))}
		if again, err := header.encode(); err != nil || !bytes.Equal(again.Value.Bytes, h.Value.Bytes) || !utf8.ValidString(string(header.Value)) {
			return nil, false
		}
		headers = append(headers, header)
	}
	return headers, true
}
