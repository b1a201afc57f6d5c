package consumecmd

import (
	"encoding/base64"
	"encoding/hex"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/cmd/cli/internal/record"
	"github.com/galgo-mq/galgo/sdk/client"
)

// field appends a part of a message to a line.
type field func(line []byte, m *client.Message) []byte

var fields = map[string]field{
	"partition": func(b []byte, m *client.Message) []byte { return strconv.AppendUint(b, uint64(m.Partition), 10) },
	"offset":    func(b []byte, m *client.Message) []byte { return strconv.AppendUint(b, m.Offset, 10) },
	"time":      func(b []byte, m *client.Message) []byte { return m.Time.AppendFormat(b, record.TimeLayout) },
	"id":        func(b []byte, m *client.Message) []byte { return hex.AppendEncode(b, m.ID[:]) },
	"key":       func(b []byte, m *client.Message) []byte { return append(b, m.Key...) },
	"size":      func(b []byte, m *client.Message) []byte { return strconv.AppendInt(b, int64(len(m.Payload)), 10) },
	"payload":   func(b []byte, m *client.Message) []byte { return append(b, m.Payload...) },
	"headers":   appendHeaders,
}

func appendHeaders(line []byte, m *client.Message) []byte {
	headers, spelled := record.Headers(m.Headers)
	if !spelled {
		return base64.StdEncoding.AppendEncode(line, m.Headers)
	}
	for i, h := range headers {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(line, h.Name+"="+string(h.Value)...)
	}
	return line
}

func headerField(name string) field {
	return func(line []byte, m *client.Message) []byte {
		headers, _ := record.Headers(m.Headers)
		if i := slices.IndexFunc(headers, func(h record.Header) bool { return h.Name == name }); i >= 0 {
			return append(line, headers[i].Value...)
		}
		return line
	}
}

func literal(text string) field {
	return func(line []byte, _ *client.Message) []byte { return append(line, text...) }
}

var formatTokens = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[^{}]+|[{}]`)

// parseFormat returns what prints a message by a template.
func parseFormat(template string, out io.Writer) (func(*client.Message) error, error) {
	var parts []field
	hasField := false
	for _, token := range formatTokens.FindAllString(template, -1) {
		name := strings.Trim(token, "{}")
		switch header, isHeader := strings.CutPrefix(name, "header."); {
		case token == "{{" || token == "}}":
			parts = append(parts, literal(token[:1]))
		case token == name:
			parts = append(parts, literal(arg.Unescape(token)))
		case isHeader:
			parts, hasField = append(parts, headerField(header)), true
		case fields[name] != nil:
			parts, hasField = append(parts, fields[name]), true
		default:
			return nil, kit.Usagef("--format has no field %s; choose {%s} or {header.NAME}, or double a brace to print it",
				token, strings.Join(slices.Sorted(maps.Keys(fields)), "}, {"))
		}
	}
	if !hasField {
		return nil, kit.Usagef("--format %q prints nothing of a message; write fields in braces, such as '{key} {payload}'", template)
	}
	var line []byte
	return func(m *client.Message) error {
		line = line[:0]
		for _, part := range parts {
			line = part(line, m)
		}
		line = append(line, '\n')
		_, err := out.Write(line)
		return err
	}, nil
}
