package api

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The broker's refusals are bare numbers. The request says what they were about.

func quote(id wire.Identifier) string {
	if id.Name == "" {
		return "with id " + id.String()
	}
	return strconv.Quote(id.Name)
}

func (c *call) theStream() string { return "stream " + quote(c.topic.Stream) }
func (c *call) theTopic() string  { return "topic " + quote(c.topic.Topic) + " in " + c.theStream() }
func (c *call) theGroup() string  { return "consumer group " + quote(c.item) + " of " + c.theTopic() }

func (c *call) thePartition() string {
	return fmt.Sprintf("partition %d of %s", c.partition, c.theTopic())
}

func (c *call) reason(status wire.Status) string {
	text := fault.Text(status)
	switch status {
	case wire.StatusStreamNotFound:
		return "no such " + c.theStream()
	case wire.StatusTopicNotFound:
		return "no such " + c.theTopic()
	case wire.StatusPartitionNotFound:
		return "no such " + c.thePartition()
	case wire.StatusGroupNotFound:
		return "no such " + c.theGroup()
	case wire.StatusNotFound:
		if strings.HasPrefix(c.route.Path, "/users") {
			return "no such user " + quote(c.item)
		}
		return fmt.Sprintf("no such token %q", c.name)
	case wire.StatusOffsetNotFound:
		return fmt.Sprintf("the consumer %s has no stored offset in %s", quote(c.item), c.thePartition())
	case wire.StatusInvalidOffset, wire.StatusWrongIncarnation:
		return text + ": " + c.thePartition()
	case wire.StatusStreamExists, wire.StatusTopicExists, wire.StatusGroupExists, wire.StatusUserExists, wire.StatusTokenExists,
		wire.StatusInvalidUsername, wire.StatusInvalidTokenName:
		return fmt.Sprintf("%s: %q", text, c.name)
	case wire.StatusInvalidCredentials:
		return "current_password is wrong"
	case wire.StatusUnauthorized:
		return fmt.Sprintf("%s: the user %q may not %s %s", text, c.caller.Session.Principal().Name, c.r.Method, c.r.URL.Path)
	case wire.StatusPartitionNotOwned:
		return "only a group's members may read or commit for it, and HTTP has no way to join; leave out consumer_kind"
	case wire.StatusKeyReused:
		return fmt.Sprintf("the Idempotency-Key %q was used for other messages or another partitioning", c.name)
	}
	return text
}

// isMissing says whether err is about something in the path that is not there.
func isMissing(err error) bool {
	return is(err, wire.StatusStreamNotFound, wire.StatusTopicNotFound, wire.StatusPartitionNotFound, wire.StatusGroupNotFound)
}

// missingForWrite gives a missing target the one number that clients match on, and keeps its reason.
func missingForWrite(err error) error {
	if refusal, _ := errors.AsType[*fault.Error](err); isMissing(err) {
		return fault.New(wire.StatusNotFound, "%s", refusal.Reason)
	}
	return err
}

// missingForRead is likewise for a read.
func missingForRead(err error) error {
	if refusal, _ := errors.AsType[*fault.Error](err); isMissing(err) {
		return fault.HTTP(http.StatusNotFound, "%s", refusal.Reason)
	}
	return err
}
