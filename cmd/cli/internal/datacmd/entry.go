package datacmd

import (
	"encoding/hex"
	"time"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// entry is a record as dump shows it. Its JSON names are a promise.
type entry struct {
	Kind     string `json:"kind"`
	File     string `json:"file"`
	Position int64  `json:"position"`
	Index    uint64 `json:"index"`
	// Skipped is how many further indexes a gap stands for.
	Skipped   uint32    `json:"skipped,omitempty"`
	Term      uint64    `json:"term"`
	Time      time.Time `json:"time"`
	Offset    uint64    `json:"offset"`
	Count     uint32    `json:"count"`
	BodyBytes uint32    `json:"body_bytes"`

	Request  *request  `json:"request,omitempty"`
	Producer *producer `json:"producer,omitempty"`
	// Key is a hash of the user and the idempotency key.
	Key string `json:"key,omitempty"`

	Details  details   `json:"details,omitempty"`
	Command  *content  `json:"command,omitempty"`
	Messages []message `json:"messages,omitempty"`
}

type request struct {
	Client  string `json:"client"`
	Session uint64 `json:"session"`
	Number  uint64 `json:"number"`
}

type producer struct {
	ID       uint64 `json:"id"`
	Epoch    uint16 `json:"epoch"`
	Sequence uint32 `json:"sequence"`
}

type details []core.Detail

type message struct {
	Offset  uint64   `json:"offset"`
	ID      string   `json:"id"`
	Payload *content `json:"payload"`
	Headers *content `json:"headers,omitempty"`
}

// content holds bytes as Text if they are UTF-8, so that JSON loses none.
type content struct {
	Text   string `json:"text,omitempty"`
	Binary []byte `json:"base64,omitempty"`
}

func contentOf(b []byte) *content {
	switch {
	case len(b) == 0:
		return nil
	case utf8.Valid(b):
		return &content{Text: string(b)}
	}
	return &content{Binary: b}
}

func newEntry(file string, pos int64, r *core.Record, bodies bool) (e *entry, err error) {
	e = &entry{
		Kind: r.Kind.String(), File: file, Position: pos, Index: r.Index, Skipped: r.Skipped, Term: r.Term,
		Time: time.UnixMicro(int64(r.Time)).UTC(), Offset: r.Offset, Count: r.Messages, BodyBytes: r.Length,
	}
	id := &r.Identity
	if id.HasRequest {
		e.Request = &request{hex.EncodeToString(id.Client[:]), id.Session, id.Request}
	}
	if id.HasProducer {
		e.Producer = &producer{id.Producer.ID, id.Producer.Epoch, id.Producer.Sequence}
	}
	if id.HasKey {
		e.Key = hex.EncodeToString(id.Client[:])
	}
	switch {
	case r.Kind == core.KindBatch && bodies:
		e.Messages, err = messagesOf(r)
	case r.Kind == core.KindCommand && bodies:
		e.Command = contentOf(r.Body)
	default:
		e.Details, err = core.Describe(r)
	}
	return e, err
}

func messagesOf(r *core.Record) (messages []message, err error) {
	for rest := r.Body[wire.BatchHeaderSize:]; len(rest) > 0; {
		var m wire.Message
		if m, rest, err = wire.CutMessage(rest); err != nil {
			return nil, err
		}
		messages = append(messages, message{r.Offset + uint64(m.OffsetDelta), hex.EncodeToString(m.ID[:]), contentOf(m.Payload), contentOf(m.Headers)})
	}
	return messages, nil
}
