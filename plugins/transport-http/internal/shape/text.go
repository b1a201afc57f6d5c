package shape

import (
	"bytes"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
)

var byteOrderMark = []byte("\xef\xbb\xbf")

// charsets has nil for those that need no decoding.
var charsets = map[string]encoding.Encoding{
	"": nil, "utf-8": nil, "utf8": nil, "us-ascii": nil,
	"utf-16":   unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	"utf-16be": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	"utf-16le": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),

	"iso-8859-1": charmap.ISO8859_1, "latin1": charmap.ISO8859_1, "windows-1252": charmap.Windows1252,
}

// UTF8 returns a body of text as UTF-8, without a byte-order mark. A mark beats
// the charset. It refuses what it could only guess at.
func UTF8(body []byte, charset string) ([]byte, error) {
	from, known := charsets[strings.ToLower(charset)]
	switch start := string(body[:min(len(body), 4)]); {
	case !known:
		return nil, fault.HTTP(http.StatusUnsupportedMediaType, "the charset %.40q is not supported; send UTF-8", charset)
	case start == "\xff\xfe\x00\x00" || start == "\x00\x00\xfe\xff":
		return nil, fault.HTTP(http.StatusBadRequest, "the body is UTF-32; send UTF-8")
	case strings.HasPrefix(start, "\xff\xfe") || strings.HasPrefix(start, "\xfe\xff"):
		from = charsets["utf-16"]
	case bytes.HasPrefix(body, byteOrderMark):
		body, from = body[len(byteOrderMark):], nil
	case from == nil && len(start) == 4 && (start[0] == 0) == (start[2] == 0) && (start[1] == 0) == (start[3] == 0) && (start[0] == 0) != (start[1] == 0):
		return nil, fault.HTTP(http.StatusBadRequest, "the body looks like UTF-16 with no byte-order mark; send UTF-8, or add charset=utf-16le or utf-16be to Content-Type")
	}
	if from != nil {
		decoded, err := from.NewDecoder().Bytes(body)
		if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
			return nil, fault.HTTP(http.StatusBadRequest, "the body is not valid in its encoding, or holds U+FFFD; send UTF-8")
		}
		return decoded, nil
	}
	if utf8.Valid(body) {
		return body, nil
	}
	number := 0
	for line := range bytes.Lines(body) {
		if number++; !utf8.Valid(line) {
			break
		}
	}
	return nil, fault.HTTP(http.StatusBadRequest, "line %d of the body is not UTF-8; convert it, or name its charset in Content-Type", number)
}
