package datacmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/core"
)

// textPrinter prints for people. It quotes whatever a client chose.
type textPrinter struct{ out io.Writer }

func (p textPrinter) log(name string, _ core.Key) error {
	_, err := fmt.Fprintln(p.out, name)
	return err
}

func (p textPrinter) finding(found *core.Finding) error {
	_, err := fmt.Fprintln(p.out, describe(found))
	return err
}

func (p textPrinter) record(e *entry) error {
	line := fmt.Appendf(nil, "%8d  %s  %-7s", e.Index, e.Time.Format("2006-01-02T15:04:05.000000Z"), e.Kind)
	if e.Count > 0 {
		line = fmt.Appendf(line, "  %s", span("offset", e.Offset, e.Offset+uint64(e.Count)-1))
	}
	if e.Skipped > 0 {
		line = fmt.Appendf(line, "  %s", span("record", e.Index, e.Index+uint64(e.Skipped)))
	}
	if len(e.Details) == 0 {
		line = fmt.Appendf(line, "  %s", kit.Count(e.BodyBytes, "byte"))
	}
	for _, detail := range e.Details {
		if detail.Text != "" {
			line = fmt.Appendf(line, "  %s=%q", detail.Name, detail.Text)
		} else {
			line = fmt.Appendf(line, "  %s=%d", detail.Name, detail.Number)
		}
	}
	if r := e.Request; r != nil {
		line = fmt.Appendf(line, "  client=%s session=%d request=%d", r.Client, r.Session, r.Number)
	}
	if by := e.Producer; by != nil {
		line = fmt.Appendf(line, "  producer=%d epoch=%d sequence=%d", by.ID, by.Epoch, by.Sequence)
	}
	if e.Key != "" {
		line = fmt.Appendf(line, "  key=%s", e.Key)
	}
	if e.Command != nil {
		line = fmt.Appendf(line, "\n          %s", e.Command.asCommand())
	}
	for _, m := range e.Messages {
		line = fmt.Appendf(line, "\n          %d: %s", m.Offset, m.Payload.quoted())
		if m.Headers != nil {
			line = fmt.Appendf(line, "  headers=%s", m.Headers.quoted())
		}
	}
	_, err := p.out.Write(append(line, '\n'))
	return err
}

func (c *content) quoted() string { return strconv.Quote(c.Text + string(c.Binary)) }

// asCommand spares JSON a second layer of quotes.
func (c *content) asCommand() string {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(c.Text)) != nil {
		return c.quoted()
	}
	return string(kit.EscapeJSON(compact.Bytes()))
}

// jsonPrinter prints an object on each line.
type jsonPrinter struct{ out io.Writer }

func (p jsonPrinter) print(encoded []byte, err error) error {
	if err == nil {
		_, err = p.out.Write(append(kit.EscapeJSON(encoded), '\n'))
	}
	return err
}

func (p jsonPrinter) log(name string, key core.Key) error {
	type partition struct {
		Stream      uint32 `json:"stream"`
		Topic       uint32 `json:"topic"`
		Partition   uint32 `json:"partition"`
		Incarnation uint64 `json:"incarnation"`
	}
	line := struct {
		Log string `json:"log"`
		*partition
	}{Log: name}
	if key != (core.Key{}) {
		line.partition = &partition{key.Stream, key.Topic, key.Partition, key.Incarnation}
	}
	return p.print(json.Marshal(line))
}

func (p jsonPrinter) record(e *entry) error { return p.print(json.Marshal(e)) }

func (p jsonPrinter) finding(found *core.Finding) error {
	line := struct {
		Kind     string `json:"kind"`
		File     string `json:"file"`
		Position int64  `json:"position"`
		Bytes    int64  `json:"bytes"`
		Offset   uint64 `json:"offset"`
		Count    uint64 `json:"count"`
		Reason   string `json:"reason"`
	}{Kind: severity(found), File: found.File, Position: found.Pos, Bytes: max(found.End-found.Pos, 0), Offset: found.From, Reason: found.Reason}
	if !found.OpenEnded() {
		line.Count = found.To - found.From
	}
	return p.print(json.Marshal(line))
}

// MarshalJSON returns an object with a member for each detail, in order.
func (d details) MarshalJSON() ([]byte, error) {
	var members [][]byte
	for _, detail := range d {
		value, err := json.Marshal(detail.Number)
		if detail.Text != "" {
			value, err = json.Marshal(detail.Text)
		}
		if err != nil {
			return nil, err
		}
		members = append(members, fmt.Appendf(nil, "%q:%s", detail.Name, value))
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}
