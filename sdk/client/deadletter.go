package client

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// deadLetter returns message with headers that give its source and its error.
// They replace those of an earlier dead letter.
func (m *member) deadLetter(message *Message, cause error) Record {
	var added wire.UserHeaders
	add := func(name, value string) {
		added = append(added, wire.UserHeader{Key: wire.TextValue(name), Value: wire.TextValue(headerText(value))})
	}
	add("galgo-source-stream", m.config.Stream)
	add("galgo-source-topic", m.config.Topic)
	add("galgo-source-partition", strconv.FormatUint(uint64(message.Partition), 10))
	add("galgo-source-offset", strconv.FormatUint(message.Offset, 10))
	add("galgo-source-group", m.config.Group)
	add("galgo-error", cause.Error())

	letter := Record{ID: message.ID, Key: message.Key, Payload: message.Payload}
	kept, err := DecodeHeaders(message.Headers)
	if err == nil {
		kept = slices.DeleteFunc(kept, func(old wire.UserHeader) bool {
			return slices.ContainsFunc(added, func(h wire.UserHeader) bool { return slices.Equal(h.Key.Bytes, old.Key.Bytes) })
		})
		letter.Headers, err = EncodeHeaders(append(kept, added...))
	}
	if err != nil || letter.validate() != nil {
		// Refusing the letter would block the partition, and the source still has them.
		add("galgo-headers-dropped", "true")
		letter.Headers, _ = EncodeHeaders(added) // headerText has made each valid
	}
	return letter
}

// headerText fits s to a header's value: 1 to 255 bytes of UTF-8.
func headerText(s string) string {
	s = strings.ToValidUTF8(cmp.Or(s, "(empty)"), "?")
	return strings.ToValidUTF8(s[:min(len(s), math.MaxUint8)], "")
}
