package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/galgo-mq/galgo/config/internal/mistake"
)

// Place names a topic, a whole stream if Topic is empty, or the whole broker if both are.
type Place struct{ Stream, Topic string }

func (p Place) String() string {
	if p.Topic == "" {
		return p.Stream
	}
	return p.Stream + "/" + p.Topic
}

// Grant gives rights over a place.
type Grant struct {
	Place Place
	// Rights has the bits of the protocol's wire.Rights.
	Rights uint32
}

// rightNames is in the order of the bits of wire.Rights.
var rightNames = []string{
	"manage_servers", "read_servers", "manage_users", "read_users", "manage_streams",
	"read_streams", "manage_topics", "read_topics", "poll_messages", "send_messages",
}

// String returns g as a file spells it.
func (g Grant) String() string {
	var words []string
	for bit, name := range rightNames {
		if g.Rights&(1<<bit) != 0 {
			words = append(words, name)
		}
	}
	if g.Place.Stream != "" {
		words = append(words, "on", g.Place.String())
	}
	return strings.Join(words, " ")
}

// ParseGrant reads "RIGHT... [on STREAM[/TOPIC]]".
func ParseGrant(text string) (grant Grant, err error) {
	names, place, limited := strings.Cut(" "+text+" ", " on ")
	stream, topic, inTopic := strings.Cut(strings.TrimSpace(place), "/")
	rights := strings.FieldsFunc(names, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	switch {
	case len(rights) == 0 || limited && !isResourceName(stream) || inTopic && !isResourceName(topic):
		return grant, errors.New(`write the rights, and then "on STREAM" or "on STREAM/TOPIC" unless they are for the whole broker`)
	case stream == "*" || topic == "*":
		return grant, errors.New("there are no patterns: leave out the topic for a whole stream, or the stream for the whole broker")
	}
	grant.Place = Place{stream, topic}
	for _, name := range rights {
		// On one stream or topic, Iggy's names for rights are in the singular.
		bit := slices.IndexFunc(rightNames, func(known string) bool { return known == name || limited && known == name+"s" })
		if bit < 0 {
			return grant, fmt.Errorf("%.40q is not a right; %s", name, mistake.Suggest(name, rightNames))
		}
		if limited && bit < slices.Index(rightNames, "manage_streams") || inTopic && bit < slices.Index(rightNames, "manage_topics") {
			return grant, fmt.Errorf("%s has no meaning on %.80q", name, grant.Place)
		}
		grant.Rights |= 1 << bit
	}
	return grant, nil
}
