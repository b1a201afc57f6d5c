package kit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"
)

// Table lines up rows for people. No cell can disturb it.
type Table struct{ out *tabwriter.Writer }

// NewTable begins a table, with a first row if there are headings.
func NewTable(out io.Writer, headings ...string) *Table {
	t := &Table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	if len(headings) > 0 {
		fmt.Fprintln(t.out, strings.Join(headings, "\t"))
	}
	return t
}

// Row adds cells as fmt.Sprint spells them. An empty one is a dash, so that awk
// counts it. With no cells, it adds an empty line, after which columns start afresh.
func (t *Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if texts[i] = Safe(fmt.Sprint(cell)); texts[i] == "" {
			texts[i] = "-"
		}
	}
	fmt.Fprintln(t.out, strings.Join(texts, "\t"))
}

// Flush prints the table.
func (t *Table) Flush() error { return t.out.Flush() }

// PrintJSON prints value with indents.
func PrintJSON[T any](out io.Writer, value T) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := out.Write(EscapeJSON(encoded.Bytes()))
	return err
}

// EscapeJSON escapes what JSON allows and a terminal may act on, such as C1
// controls and changes of direction. It returns encoded if there is none.
func EscapeJSON(encoded []byte) []byte {
	var escaped []byte
	for {
		at := bytes.IndexFunc(encoded, func(r rune) bool { return r > '~' && isUnsafe(r) })
		switch {
		case at < 0 && escaped == nil:
			return encoded
		case at < 0:
			return append(escaped, encoded...)
		}
		r, size := utf8.DecodeRune(encoded[at:])
		escaped, encoded = fmt.Appendf(append(escaped, encoded[:at]...), `\u%04x`, r), encoded[at+size:]
	}
}

// Count returns "1 line" or "2 lines".
func Count[N int | int64 | uint32 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Time returns t in local time, with the zone, as --from reads it.
func Time(t time.Time) string { return t.Local().Format(time.RFC3339) }

var plainWord = regexp.MustCompile(`^[\pL\pN_./:@%+=,-]+$`)

// ShellWord quotes text if need be, for a command that a message suggests.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(Safe(text), "'", `'\''`) + "'"
}
