package module

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// NamedGrant is a grant as an operator writes it. [Host.Grant] resolves one
// that names a stream.
type NamedGrant struct {
	// Topic is empty for a whole stream, and Stream too for the whole broker.
	Stream, Topic string
	Rights        wire.Rights
}

// rightNames is in the order of the bits of [wire.Rights].
var rightNames = []string{
	"manage_servers", "read_servers", "manage_users", "read_users", "manage_streams",
	"read_streams", "manage_topics", "read_topics", "poll_messages", "send_messages",
}

// ParseGrant reads "RIGHT... [on STREAM[/TOPIC]]", such as
// "poll_messages read_topics on shop/orders".
func ParseGrant(text string) (NamedGrant, error) {
	names, place, limited := strings.Cut(" "+text+" ", " on ")
	place = strings.TrimSpace(place)
	stream, topic, inTopic := strings.Cut(place, "/")
	rights := strings.FieldsFunc(names, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	switch {
	case len(rights) == 0 || limited && !isName(stream) || inTopic && !isName(topic):
		return NamedGrant{}, errors.New(`write the rights, and then "on STREAM" or "on STREAM/TOPIC" unless they are for the whole broker`)
	case stream == "*" || topic == "*":
		return NamedGrant{}, errors.New("there are no patterns: leave out the topic for a whole stream, or the stream for the whole broker")
	}
	grant := NamedGrant{Stream: stream, Topic: topic}
	for _, name := range rights {
		// On one stream or topic, Iggy's names for rights are in the singular.
		bit := slices.IndexFunc(rightNames, func(known string) bool { return known == name || limited && known == name+"s" })
		if bit < 0 {
			return NamedGrant{}, fmt.Errorf("%.40q is not a right; choose from %s", name, strings.Join(rightNames, ", "))
		}
		right := wire.Rights(1) << bit
		if limited && right < wire.ManageStreams || inTopic && right < wire.ManageTopics {
			return NamedGrant{}, fmt.Errorf("%s has no meaning on %.80q", name, place)
		}
		grant.Rights |= right
	}
	return grant, nil
}

func isName(name string) bool {
	return name != "" && len(name) <= math.MaxUint8 && utf8.ValidString(name)
}

// String returns g as [ParseGrant] reads it.
func (g NamedGrant) String() string {
	var words []string
	for bit, name := range rightNames {
		if g.Rights&(1<<bit) != 0 {
			words = append(words, name)
		}
	}
	switch {
	case g.Topic != "":
		words = append(words, "on", g.Stream+"/"+g.Topic)
	case g.Stream != "":
		words = append(words, "on", g.Stream)
	}
	return strings.Join(words, " ")
}
