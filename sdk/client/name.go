package client

import (
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func isShortText(s string) bool { return len(s) <= math.MaxUint8 && utf8.ValidString(s) }

func isName(s string) bool { return s != "" && isShortText(s) }

// checkName matters most for the empty name, which on the wire means id 0.
func checkName(kind, name string) error {
	if !isName(name) {
		return fmt.Errorf("a %s's name must be 1 to 255 bytes of UTF-8", kind)
	}
	return nil
}

func namedTopic(stream, topic string) wire.TopicRef {
	return wire.TopicRef{Stream: wire.Identifier{Name: stream}, Topic: wire.Identifier{Name: topic}}
}

func namedGroup(stream, topic, group string) wire.GroupRef {
	return wire.GroupRef{TopicRef: namedTopic(stream, topic), Group: wire.Identifier{Name: group}}
}

func namedUser(user string) wire.UserRef { return wire.UserRef{User: wire.Identifier{Name: user}} }

func topicRef(stream, topic string) (wire.TopicRef, error) {
	ref := namedTopic(stream, topic)
	if err := checkName("stream", stream); err != nil {
		return ref, err
	}
	return ref, checkName("topic", topic)
}
