package options

import (
	"encoding"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// set stores a client's value, unless it asks for the default.
func (s *spec) set(values Values, given wire.Value) error {
	value, err := s.parse(given)
	if err == nil && value.Given {
		values[s.key] = value
	}
	return err
}

func (s *spec) encode(v Value) wire.Value {
	width, isNumber := widths[s.kind]
	if !isNumber {
		return wire.Value{Kind: s.kind, Bytes: []byte(v.Text)}
	}
	return wire.Value{Kind: s.kind, Bytes: binary.LittleEndian.AppendUint64(nil, v.Number)[:width]}
}

var widths = map[wire.ValueKind]int{wire.KindBool: 1, wire.KindUint8: 1, wire.KindUint16: 2, wire.KindUint32: 4, wire.KindUint64: 8}

// unsigned reads a number of any width.
func unsigned(v wire.Value) (n uint64, ok bool) {
	if v.Kind == wire.KindBool || len(v.Bytes) != widths[v.Kind] {
		return 0, false
	}
	var padded [8]byte
	copy(padded[:], v.Bytes)
	return binary.LittleEndian.Uint64(padded[:]), true
}

type quantity[T ~uint64] interface {
	*T
	encoding.TextUnmarshaler
}

func parseQuantity[T ~uint64, P quantity[T]](v wire.Value) (amount T, ok bool) {
	if v.Kind == wire.KindText {
		err := P(&amount).UnmarshalText(v.Bytes)
		return amount, err == nil
	}
	n, ok := unsigned(v)
	return T(n), ok
}

func parseExpiry(v wire.Value) (Value, error) {
	expiry, ok := parseQuantity[config.Expiry](v)
	if !ok {
		return Value{}, wire.StatusInvalidOptionValue
	}
	return Value{Number: uint64(expiry), Given: expiry != 0}, nil
}

// size parses bytes. Where there is always a limit, the word "unlimited" asks
// for the default.
func size(mayBeUnlimited bool, valid func(config.Size) bool) func(wire.Value) (Value, error) {
	return func(v wire.Value) (Value, error) {
		bytes, ok := parseQuantity[config.Size](v)
		switch {
		case ok && (bytes == 0 || bytes == config.Unlimited && v.Kind == wire.KindText && !mayBeUnlimited):
			return Value{}, nil
		case !ok || !valid(bytes):
			return Value{}, wire.StatusInvalidOptionValue
		}
		return Value{Number: uint64(bytes), Given: true}, nil
	}
}

func count(most uint64, outOfRange wire.Status) func(wire.Value) (Value, error) {
	return func(v wire.Value) (Value, error) {
		n, ok := unsigned(v)
		if v.Kind == wire.KindText {
			var err error
			n, err = strconv.ParseUint(strings.TrimSpace(string(v.Bytes)), 10, 64)
			ok = err == nil
		}
		switch {
		case !ok:
			return Value{}, wire.StatusInvalidOptionValue
		case n < 1 || n > most:
			return Value{}, outOfRange
		}
		return Value{Number: n, Given: true}, nil
	}
}

func oneOf(invalid wire.Status, words ...string) func(wire.Value) (Value, error) {
	return func(v wire.Value) (Value, error) {
		word := strings.ToLower(strings.TrimSpace(string(v.Bytes)))
		if v.Kind != wire.KindText || !slices.Contains(words, word) {
			return Value{}, invalid
		}
		return Value{Text: word, Given: true}, nil
	}
}

func anyText(invalid wire.Status) func(wire.Value) (Value, error) {
	return func(v wire.Value) (Value, error) {
		if v.Kind != wire.KindText || !utf8.Valid(v.Bytes) {
			return Value{}, invalid
		}
		return Value{Text: string(v.Bytes), Given: true}, nil
	}
}

func parseCompression(v wire.Value) (Value, error) {
	algorithms := []string{"none", "gzip"}
	if n, ok := unsigned(v); ok && (n == 1 || n == 2) {
		v = wire.TextValue(algorithms[n-1])
	}
	return oneOf(wire.StatusInvalidOptionValue, algorithms...)(v)
}

func parseBool(v wire.Value) (Value, error) {
	if v.Kind == wire.KindBool && len(v.Bytes) == 1 && v.Bytes[0] <= 1 {
		return Value{Number: uint64(v.Bytes[0]), Given: true}, nil
	}
	word, err := oneOf(wire.StatusInvalidOptionValue, "false", "true")(v)
	if word.Text == "true" {
		return Value{Number: 1, Given: true}, nil
	}
	return Value{Given: true}, err
}
