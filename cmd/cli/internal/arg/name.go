// Package arg reads what people type as arguments, and completes it: names,
// positions in a topic, times and durations.
package arg

import (
	"errors"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// IsName says whether a stream, a topic or a group can be called text.
func IsName(text string) bool {
	return text != "" && len(text) <= math.MaxUint8 && utf8.ValidString(text)
}

// Topic is a STREAM/TOPIC argument.
type Topic struct{ Stream, Name string }

// ParseTopic ends the stream's name at the first slash that has no backslash before it.
func ParseTopic(text string) (Topic, error) {
	t, _ := cutTopic(text)
	switch {
	case t.Stream == "" || t.Name == "":
		return Topic{}, kit.Usagef("%q is not STREAM/TOPIC, such as shop/orders", text)
	case !IsName(t.Stream) || !IsName(t.Name):
		return Topic{}, kit.Usagef("the name of a stream or a topic is at most 255 bytes of UTF-8")
	}
	return t, nil
}

// ParseStreamOrTopic also takes a stream alone, and then leaves Name empty.
func ParseStreamOrTopic(text string) (Topic, error) {
	if t, _ := cutTopic(text); t.Name == "" && IsName(t.Stream) {
		return t, nil
	}
	return ParseTopic(text)
}

func cutTopic(text string) (t Topic, hasSlash bool) {
	stream := text
	for i := range len(text) {
		if text[i] == '/' && (i == 0 || text[i-1] != '\\') {
			stream, t.Name, hasSlash = text[:i], text[i+1:], true
			break
		}
	}
	t.Stream = strings.ReplaceAll(stream, `\/`, "/")
	return t, hasSlash
}

func (t Topic) typed() string { return strings.ReplaceAll(t.Stream, "/", `\/`) + "/" + t.Name }

func (t Topic) String() string { return kit.Safe(t.typed()) }

// Word returns t for a command that a message suggests.
func (t Topic) Word() string { return kit.ShellWord(t.typed()) }

// Explain turns the error for a missing topic into advice.
func (t Topic) Explain(err error) error {
	if !errors.Is(err, wire.StatusStreamNotFound) && !errors.Is(err, wire.StatusTopicNotFound) {
		return err
	}
	return kit.Failf(kit.ExitNotFound, "there is no topic %s; create it with `galgo topic create %s`", t, t.Word())
}

// Unescape turns \t, \n, \r, \0 and \\ into those characters, which are hard to type.
var Unescape = strings.NewReplacer(`\t`, "\t", `\n`, "\n", `\r`, "\r", `\0`, "\x00", `\\`, `\`).Replace
