package hclfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/config/internal/mistake"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// decode returns the file as UTF-8 with LF line ends and no byte-order mark,
// whichever editor saved it, or else the line and column of what is wrong.
func decode(raw []byte) (string, mistake.Place, error) {
	if len(raw) > maxBytes {
		return "", mistake.Place{}, fmt.Errorf("the file is larger than the limit of %d MiB", maxBytes>>20)
	}
	text := string(raw)
	switch {
	case bytes.HasPrefix(raw, []byte{0xFF, 0xFE}):
		text = fromUTF16(raw, binary.LittleEndian)
	case bytes.HasPrefix(raw, []byte{0xFE, 0xFF}):
		text = fromUTF16(raw, binary.BigEndian)
	}
	text = lineEnds.Replace(strings.TrimLeft(text, "\uFEFF"))

	at := mistake.Place{Line: 1, Column: 1}
	for offset, char := range text {
		switch {
		case char == 0:
			return "", at, errors.New("the file has a NUL byte, so it is binary, UTF-32, or UTF-16 with no byte-order mark; save it as UTF-8")
		case char == utf8.RuneError && !strings.HasPrefix(text[offset:], "\uFFFD"):
			return "", at, errors.New("the file's encoding is not UTF-8; save it as UTF-8")
		case char == '\n':
			at.Line, at.Column = at.Line+1, 1
		default:
			at.Column++
		}
	}
	return text, at, nil
}

// fromUTF16 keeps an odd last byte as invalid UTF-8, for decode to report.
func fromUTF16(raw []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(raw)/2)
	for i := range units {
		units[i] = order.Uint16(raw[2*i:])
	}
	return string(utf16.Decode(units)) + strings.Repeat("\xFF", len(raw)%2)
}
