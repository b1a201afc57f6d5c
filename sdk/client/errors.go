package client

import (
	"errors"
	"fmt"
	"io"

	"github.com/galgo-mq/galgo/sdk/wire"
)

var (
	// ErrRejected matches a failure that certainly changed nothing, so that
	// trying again cannot double a write.
	ErrRejected = errors.New("rejected")
	// ErrOutcomeUnknown matches a write that may have been applied, or may
	// still be. No error matches both this and ErrRejected.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrClosed matches a failure caused by closing the client or the producer.
	ErrClosed = errors.New("closed")
)

var (
	errSessionEnded = errors.New("the session ended before the broker confirmed the write")
	// errBadReply wraps no status: the codec's would pass for the broker's answer.
	errBadReply = errors.New("the broker's reply is malformed")
)

// failure is the form in which every error of a call leaves the package.
type failure struct {
	action  string
	unknown bool
	cause   error
}

func (f *failure) Error() string {
	if f.unknown && errors.Is(f.cause, wire.StatusNotAccepted) {
		return fmt.Sprintf("%s: %v; as for its repeats: %v", f.action, ErrOutcomeUnknown, f.cause)
	}
	if f.unknown {
		return fmt.Sprintf("%s: %v: %v", f.action, ErrOutcomeUnknown, f.cause)
	}
	return fmt.Sprintf("%s: %v", f.action, f.cause)
}

func (f *failure) Unwrap() []error {
	if f.unknown {
		return []error{ErrOutcomeUnknown, f.cause}
	}
	return []error{ErrRejected, f.cause}
}

func rejected(action string, cause error) error { return &failure{action: action, cause: cause} }

// linkError is a failure of the connection, which a new one may mend.
type linkError struct{ error }

func (e linkError) Unwrap() error { return e.error }

// hideEOF keeps io.EOF from reaching callers, to whom it means the end of a topic.
func hideEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("closed by the peer")
	}
	return err
}

// isPassing says whether the same request may succeed later.
func isPassing(err error) bool {
	if _, broken := errors.AsType[linkError](err); broken {
		return true
	}
	return isAny(err, wire.StatusOutcomeUnknown, wire.StatusNotAccepted, wire.StatusLifecycleBusy,
		wire.StatusNotPrimary, wire.StatusTooManyLongPolls)
}

func isAny(err error, statuses ...wire.Status) bool {
	for _, status := range statuses {
		if errors.Is(err, status) {
			return true
		}
	}
	return false
}

func statusOf(err error) wire.Status {
	status, _ := errors.AsType[wire.Status](err)
	return status
}
