package client

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// KeyHeader names the header that carries a message's key, which the protocol
// would otherwise drop. Its value is of kind wire.KindRaw.
const KeyHeader = "galgo-key"

const (
	// A header is two fields, each a kind, a length and that many bytes.
	fieldPrefixSize = 1 + 4
	keyOverhead     = 2*fieldPrefixSize + len(KeyHeader)
)

func checkKey(key, headers []byte) error {
	if len(key) > math.MaxUint8 {
		return errors.New("a key must be at most 255 bytes")
	}
	if _, _, found := findKey(headers); found {
		return errors.New("a record cannot have both a Key and the header " + KeyHeader)
	}
	if keyOverhead+len(key)+len(headers) > wire.MaxHeadersSize {
		return wire.StatusHeadersTooLarge
	}
	return nil
}

// appendKeyed puts the key first, where it can be found even if the other
// headers are opaque. It does without the codec, which would allocate.
func appendKeyed(b, key, headers []byte) []byte {
	b = binary.LittleEndian.AppendUint32(append(b, byte(wire.KindText)), uint32(len(KeyHeader)))
	b = append(b, KeyHeader...)
	b = binary.LittleEndian.AppendUint32(append(b, byte(wire.KindRaw)), uint32(len(key)))
	return append(append(b, key...), headers...)
}

// cutKey takes the key out of headers, which it may rearrange.
func cutKey(headers []byte) (key, rest []byte) {
	start, end, found := findKey(headers)
	if !found {
		return nil, headers
	}
	size := end - start
	if start > 0 { // other clients write headers in an order of their own
		var entry [keyOverhead + math.MaxUint8]byte
		copy(entry[:], headers[start:end])
		copy(headers[size:], headers[:start])
		copy(headers, entry[:size])
	}
	return headers[keyOverhead:size:size], headers[size:]
}

func findKey(headers []byte) (start, end int, found bool) {
	for start < len(headers) {
		name, afterName := cutField(headers[start:])
		value, rest := cutField(afterName)
		if len(value) == 0 {
			break
		}
		if end = len(headers) - len(rest); string(name) == KeyHeader && headers[start] == byte(wire.KindText) {
			return start, end, true
		}
		start = end
	}
	return 0, 0, false
}

// cutField returns nothing if b does not start with a valid field.
func cutField(b []byte) (value, rest []byte) {
	if len(b) < fieldPrefixSize {
		return nil, nil
	}
	length, b := binary.LittleEndian.Uint32(b[1:]), b[fieldPrefixSize:]
	if length > math.MaxUint8 || int(length) > len(b) {
		return nil, nil
	}
	return b[:length], b[length:]
}
