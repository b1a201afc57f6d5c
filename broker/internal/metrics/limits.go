package metrics

import "github.com/galgo-mq/galgo/sdk/wire"

// Limit names a bound that clients can run into.
type Limit string

// The limits that have no status of their own.
const (
	Connections    Limit = "connections"
	Frame          Limit = "frame"
	LoginTime      Limit = "login_time"
	StalledFrame   Limit = "stalled_frame"
	UnreadReply    Limit = "unread_reply"
	RequestMemory  Limit = "request_memory"
	ReplyMemory    Limit = "reply_memory"
	WrongPasswords Limit = "wrong_passwords"
)

var limitOfStatus = map[wire.Status]Limit{
	wire.StatusTooManyLongPolls: "long_polls",
	wire.StatusPayloadTooLarge:  "message_size",
	wire.StatusHeadersTooLarge:  "message_size",
	wire.StatusTooManyOffsets:   "stored_offsets",
	wire.StatusTooManyStreams:   "streams",
	wire.StatusTooManyTopics:    "topics",
	wire.StatusPartitionLimit:   "partitions",
	wire.StatusTooManyGroups:    "groups",
	wire.StatusTooManyUsers:     "users",
	wire.StatusTooManyTokens:    "tokens",
}

func (r *Registry) addLimits() {
	r.limits = r.counters("galgo_limits_hit_total", "Times that a client ran into one of the broker's bounds.", "limit")
	for _, limit := range []Limit{Connections, Frame, LoginTime, StalledFrame, UnreadReply, RequestMemory, ReplyMemory, WrongPasswords} {
		r.limits.WithLabelValues(string(limit))
	}
	for _, limit := range limitOfStatus {
		r.limits.WithLabelValues(string(limit))
	}
}

// Hit counts a client's running into a limit.
func (r *Registry) Hit(limit Limit) { r.limits.WithLabelValues(string(limit)).Inc() }
