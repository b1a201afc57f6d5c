// Package fault is the API's one error body, and the HTTP status of each of the
// protocol's errors.
package fault

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Error is a failed request's reply.
type Error struct {
	Status int     `json:"-"`
	ID     uint32  `json:"id" doc:"The protocol's error number, or the HTTP status for an error that only HTTP has."`
	Code   string  `json:"code"`
	Reason string  `json:"reason"`
	Field  *string `json:"field"`
}

func (e *Error) Error() string { return e.Reason }

// JSON returns the body, with a line's end for terminals.
func (e *Error) JSON() []byte {
	body, _ := json.Marshal(e) // numbers and strings cannot fail
	return append(body, '\n')
}

// HTTP returns an error that the binary protocol has no number for.
func HTTP(status int, format string, args ...any) *Error {
	code := strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_")
	return &Error{Status: status, ID: uint32(status), Code: code, Reason: fmt.Sprintf(format, args...)}
}

// Busy returns the refusal of a request that found no room, and did nothing.
func Busy(format string, args ...any) *Error {
	e := HTTP(http.StatusServiceUnavailable, format, args...)
	e.Code = "server_busy"
	return e
}

// Unprocessable returns the error for sound JSON of the wrong shape.
func Unprocessable(format string, args ...any) *Error {
	return HTTP(http.StatusUnprocessableEntity, format, args...)
}

// New returns one of the protocol's errors.
func New(status wire.Status, format string, args ...any) *Error {
	e := &Error{
		Status: cmp.Or(statuses[status], http.StatusBadRequest), ID: uint32(status),
		Code: cmp.Or(codes[status], "error"), Reason: fmt.Sprintf(format, args...),
	}
	if field, has := fields[status]; has {
		e.Field = &field
	}
	return e
}

// Text returns what a status means, without its number.
func Text(status wire.Status) string {
	text, _, _ := strings.Cut(status.Error(), " (status ")
	return text
}

// statuses has those that are not 400. Clients take 503 for "not executed", and
// any other 5xx for "outcome unknown".
var statuses = map[wire.Status]int{
	wire.StatusUnauthenticated: http.StatusUnauthorized,
	wire.StatusInvalidToken:    http.StatusUnauthorized,
	TokenMissing:               http.StatusUnauthorized,
	TokenNotAccepted:           http.StatusUnauthorized,
	wire.StatusUnauthorized:    http.StatusForbidden,

	wire.StatusNotFound:          http.StatusNotFound,
	wire.StatusStreamNotFound:    http.StatusNotFound,
	wire.StatusTopicNotFound:     http.StatusNotFound,
	wire.StatusPartitionNotFound: http.StatusNotFound,
	wire.StatusOffsetNotFound:    http.StatusNotFound,
	wire.StatusGroupNotFound:     http.StatusNotFound,
	wire.StatusNotMember:         http.StatusNotFound,

	wire.StatusKeyReused: http.StatusUnprocessableEntity,

	wire.StatusError:            http.StatusInternalServerError,
	wire.StatusCannotRead:       http.StatusInternalServerError,
	wire.StatusSnapshotFailed:   http.StatusInternalServerError,
	wire.StatusNotAccepted:      http.StatusServiceUnavailable,
	wire.StatusLifecycleBusy:    http.StatusServiceUnavailable,
	wire.StatusNotPrimary:       http.StatusServiceUnavailable,
	wire.StatusTooManyLongPolls: http.StatusServiceUnavailable,
	wire.StatusOutcomeUnknown:   http.StatusGatewayTimeout,
}

var fields = map[wire.Status]string{
	wire.StatusStreamNotFound: "stream_id", wire.StatusTopicNotFound: "topic_id", wire.StatusPartitionNotFound: "partition_id",
	wire.StatusTokenExists: "name", wire.StatusStreamExists: "name", wire.StatusInvalidStreamName: "name",
	wire.StatusTopicExists: "name", wire.StatusInvalidTopicName: "name", wire.StatusGroupExists: "name",
	wire.StatusUserExists: "username", wire.StatusInvalidOffset: "offset",
}
