// Package record is the text form of a message: the line of JSON that `consume`
// prints and `produce` reads, and typed headers.
package record

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// MaxLineSize has room for the largest message, with each byte escaped.
const MaxLineSize = len(`\u0000`) * (wire.MaxPayloadSize + 2*wire.MaxHeadersSize)

// TimeLayout keeps the broker's microseconds, and sorts as text.
const TimeLayout = "2006-01-02T15:04:05.000000Z07:00"

// line is a message. It has bytes as text if they are UTF-8, and otherwise in base64.
// A Payload is a string when it is printed, and any JSON when it is read.
type line[Payload string | json.RawMessage] struct {
	Partition     *uint32  `json:"partition"`
	Offset        uint64   `json:"offset"`
	Time          string   `json:"time"`
	ID            string   `json:"id"`
	Key           string   `json:"key,omitempty"`
	KeyBase64     []byte   `json:"key_base64,omitempty"`
	Headers       []Header `json:"headers,omitempty"`
	HeadersBase64 []byte   `json:"headers_base64,omitempty"`
	Payload       Payload  `json:"payload,omitempty"`
	PayloadBase64 []byte   `json:"payload_base64,omitempty"`
}

// Encoder prints messages, one on each line.
type Encoder struct {
	out     io.Writer
	encoded bytes.Buffer
	json    *json.Encoder
}

// NewEncoder makes one write to out for each message.
func NewEncoder(out io.Writer) *Encoder {
	e := &Encoder{out: out}
	e.json = json.NewEncoder(&e.encoded)
	e.json.SetEscapeHTML(false)
	return e
}

// Encode prints m.
func (e *Encoder) Encode(m *client.Message) error {
	l := line[string]{Partition: &m.Partition, Offset: m.Offset, Time: m.Time.UTC().Format(TimeLayout), ID: hex.EncodeToString(m.ID[:])}
	l.Key, l.KeyBase64 = textOrBytes(m.Key)
	l.Payload, l.PayloadBase64 = textOrBytes(m.Payload)
	var spelled bool
	if l.Headers, spelled = Headers(m.Headers); !spelled {
		l.HeadersBase64 = m.Headers
	}
	e.encoded.Reset()
	if err := e.json.Encode(&l); err != nil {
		return err
	}
	_, err := e.out.Write(kit.EscapeJSON(e.encoded.Bytes()))
	return err
}

func textOrBytes(b []byte) (string, []byte) {
	if utf8.Valid(b) {
		return string(b), nil
	}
	return "", b
}

// Decode reads a line of an Encoder's, or a like one with less in it. It leaves
// out the offset and the time, which only a broker gives.
func Decode(text []byte) (r client.Record, err error) {
	var l line[json.RawMessage]
	if err := DecodeJSON(text, &l); err != nil {
		return r, err
	}
	if l.Partition != nil {
		r.Partition, r.HasPartition = *l.Partition, true
	}
	// A UUID's dashes are allowed.
	id, err := hex.DecodeString(strings.ReplaceAll(l.ID, "-", ""))
	if err != nil || l.ID != "" && len(id) != len(r.ID) {
		return r, errors.New(`"id" must be 32 hexadecimal digits`)
	}
	copy(r.ID[:], id)
	if r.Key, err = either("key", []byte(l.Key), l.KeyBase64); err != nil {
		return r, err
	}
	if r.Headers, err = encodeHeaders(l.Headers); err != nil {
		return r, err
	}
	if r.Headers, err = either("headers", r.Headers, l.HeadersBase64); err != nil {
		return r, err
	}
	if r.Payload, err = either("payload", Text(l.Payload), l.PayloadBase64); err == nil && len(r.Payload) == 0 {
		err = errors.New(`it has no "payload", and a message cannot be empty`)
	}
	return r, err
}

func either(name string, text, binary []byte) ([]byte, error) {
	if len(text) > 0 && len(binary) > 0 {
		return nil, fmt.Errorf(`it has both "%[1]s" and "%[1]s_base64"`, name)
	} else if len(text) > 0 {
		return text, nil
	}
	return binary, nil
}

func encodeHeaders(headers []Header) (_ []byte, err error) {
	encoded := make(wire.UserHeaders, len(headers))
	for i, header := range headers {
		if encoded[i], err = header.encode(); err != nil {
			return nil, fmt.Errorf("header %.40q: %w", header.Name, err)
		}
	}
	return client.EncodeHeaders(encoded)
}

// Text returns the content of a string, nothing for null, and any other value as it is written.
func Text(value json.RawMessage) []byte {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return []byte(text)
	}
	return value
}

// escapes matches each escape, and captures half of a surrogate pair on its own.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.`)

// DecodeJSON reads one object. It refuses what encoding/json would alter or ignore.
func DecodeJSON[T any](text []byte, into *T) error {
	if !utf8.Valid(text) {
		return errors.New("it is not UTF-8, as JSON must be; convert the input with iconv")
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return errors.New("it is not a JSON object; put one on each line, as `jq -c '.[]'` does with a list")
	}
	if hasHalfCharacter(text) {
		return errors.New(`it has a \u escape for half of a character`)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return explain(err)
	}
	if len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return errors.New("there is more after its JSON object; put one on each line, as `jq -c .` does")
	}
	return nil
}

func hasHalfCharacter(text []byte) bool {
	if !bytes.Contains(text, []byte(`\ud`)) && !bytes.Contains(text, []byte(`\uD`)) {
		return false
	}
	for {
		match := escapes.FindSubmatchIndex(text)
		if match == nil || match[2] >= 0 {
			return match != nil
		}
		text = text[match[1]:]
	}
}

func explain(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be this %s; `galgo produce --help` shows the form", mismatch.Field, mismatch.Value)
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return errors.New("a member that ends in _base64 is not base64")
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	if name, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return fmt.Errorf("a message has no member %.80s; --json is for what `consume --json` prints, so leave it out to send the line as it is", name)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("its JSON object does not end there; put one on each line, as `jq -c .` does")
	}
	return err
}
