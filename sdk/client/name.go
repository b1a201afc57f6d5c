package client

import (
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func isName(s string) bool { return s != "" && len(s) <= math.MaxUint8 && utf8.ValidString(s) }

// checkName matters most for the empty name, which on the wire means id 0.
func checkName(kind, name string) error {
	if !isName(name) {
		return fmt.Errorf("a %s's name must be 1 to 255 bytes of UTF-8", kind)
	}
	return nil
}

func topicRef(stream, topic string) (wire.TopicRef, error) {
	ref := wire.TopicRef{Stream: wire.Identifier{Name: stream}, Topic: wire.Identifier{Name: topic}}
	if err := checkName("stream", stream); err != nil {
		return ref, err
	}
	return ref, checkName("topic", topic)
}
