package wire_test

import (
	"encoding/hex"
	"encoding/json"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// vector is one golden vector; testdata/README.md has the format.
type vector struct {
	Name, Direction, Part, Hex string
	Code                       wire.Command
	Fields                     field

	version string
	dialect wire.Dialect
}

var vectors = slices.Concat(loadVectors("0.11", wire.V011), loadVectors("0.12", wire.V012))

func loadVectors(version string, dialect wire.Dialect) (list []vector) {
	check(json.Unmarshal(must(os.ReadFile("testdata/vectors-"+version+".json")), &list))
	for i := range list {
		list[i].version, list[i].dialect = version, dialect
	}
	return list
}

// findVector takes a name such as "0.11/send_messages/request".
func findVector(name string) vector {
	i := slices.IndexFunc(vectors, func(v vector) bool { return v.String() == name })
	if i < 0 {
		panic("no vector is named " + name)
	}
	return vectors[i]
}

func eachVector(t *testing.T, test func(*testing.T, vector)) {
	for _, v := range vectors {
		t.Run(v.String(), func(t *testing.T) { test(t, v) })
	}
}

func (v vector) String() string { return v.version + "/" + v.Name + "/" + v.Direction }

func (v vector) bytes() []byte { return slices.Clip(must(hex.DecodeString(v.Hex))) }

// result returns the fields' result section, if they have one.
func (v vector) result() (status wire.Status, present bool) {
	if v.dialect == wire.V012 {
		return wire.Status(v.Fields.at("body").u32("result")), v.Fields.at("body", "result_count") != nil
	}
	if pairs := v.Fields.at("result").list(); len(pairs) > 0 {
		status = wire.Status(pairs[0].u32("error"))
	}
	return status, v.Fields.at("result") != nil
}

// payload returns the bytes and fields after any header and result section.
func (v vector) payload() ([]byte, field) {
	if v.Part != "frame" {
		return v.bytes(), v.Fields
	}
	b, f := v.bytes()[wire.HeaderSize:], v.Fields.at("body")
	switch status, present := v.result(); {
	case status != wire.StatusOK:
		return b[12:], nil
	case present && v.dialect == wire.V012:
		return b[4:], f.at("payload")
	case present:
		return b[4:], f
	}
	return b, f
}

// field is a piece of a vector's JSON. It is nil if absent or null, and then
// reads as zero. A key that a test misspells shows as a difference in bytes.
type field []byte

func (f *field) UnmarshalJSON(b []byte) error {
	if string(b) != "null" {
		*f = slices.Clone(b)
	}
	return nil
}

func as[T any](f field) (value T) {
	if f != nil {
		check(json.Unmarshal(f, &value))
	}
	return value
}

func (f field) at(path ...string) field {
	for _, key := range path {
		f = as[map[string]field](f)[key]
	}
	return f
}

func (f field) empty() bool            { return len(as[map[string]field](f)) == 0 }
func (f field) list() []field          { return as[[]field](f) }
func (f field) text(key string) string { return as[string](f.at(key)) }
func (f field) bool(key string) bool   { return as[bool](f.at(key)) }
func (f field) u8(key string) uint8    { return uint8(f.u64(key)) }
func (f field) u16(key string) uint16  { return uint16(f.u64(key)) }
func (f field) u32(key string) uint32  { return uint32(f.u64(key)) }
func (f field) u64(key string) uint64  { return f.at(key).number().Uint64() }

func (f field) u128(key string) (b [16]byte) {
	slices.Reverse(f.at(key).number().FillBytes(b[:]))
	return b
}

func (f field) number() *big.Int {
	n := new(big.Int)
	if f != nil {
		check(n.UnmarshalText([]byte(strings.Trim(string(f), `"`))))
	}
	return n
}

func (f field) hex(key string) []byte {
	if f.text(key) == "" {
		return nil
	}
	return must(hex.DecodeString(f.text(key)))
}

// each converts a list. An empty one gives nil, as it does in Decode.
func each[T any](f field, convert func(field) T) (list []T) {
	for _, item := range f.list() {
		list = append(list, convert(item))
	}
	return list
}

// check and must are for test data, which is ours to keep right.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
