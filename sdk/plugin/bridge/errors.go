package bridge

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var sentinels = map[pluginv1.Reason]error{
	pluginv1.Reason_REASON_NOT_MINE:       module.ErrNotMine,
	pluginv1.Reason_REASON_BAD_CREDENTIAL: module.ErrBadCredential,
	pluginv1.Reason_REASON_CONFLICT:       module.ErrConflict,
	pluginv1.Reason_REASON_STATE_FULL:     module.ErrStateFull,
	pluginv1.Reason_REASON_NO_OBJECT:      module.ErrNoObject,
}

// ErrUnreachable is wrapped by the error of a call that lost the other process.
var ErrUnreachable = errors.New("the other process is unreachable")

// Text makes a message fit for a string field.
func Text(message string) string { return strings.ToValidUTF8(message, "\uFFFD") }

func encodeError(err error) error {
	if err == nil {
		return nil
	}
	code, failure := codes.Unknown, &pluginv1.Failure{}
	for reason, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			failure.Reasons = append(failure.Reasons, reason)
		}
	}
	if answer, is := errors.AsType[wire.Status](err); is {
		failure.Status = uint32(answer)
	}
	switch {
	case errors.Is(err, context.Canceled):
		code = codes.Canceled
	case errors.Is(err, context.DeadlineExceeded):
		code = codes.DeadlineExceeded
	}
	detailed, err := status.New(code, Text(err.Error())).WithDetails(failure)
	if err != nil {
		return err
	}
	return detailed.Err()
}

// remoteError has the words of an error in the other process, and wraps what that did.
type remoteError struct {
	message string
	causes  []error
}

func (e *remoteError) Error() string   { return e.message }
func (e *remoteError) Unwrap() []error { return e.causes }

// DecodeError restores the error that ended a streaming call. Other calls need no help.
func DecodeError(err error) error {
	received, is := status.FromError(err)
	if err == nil || !is {
		return err
	}
	decoded := &remoteError{message: received.Message()}
	switch received.Code() {
	case codes.Canceled:
		decoded.causes = append(decoded.causes, context.Canceled)
	case codes.DeadlineExceeded:
		decoded.causes = append(decoded.causes, context.DeadlineExceeded)
	case codes.NotFound:
		decoded.causes = append(decoded.causes, module.ErrNoObject)
	case codes.Unavailable:
		decoded.causes = append(decoded.causes, ErrUnreachable)
	case codes.Unimplemented:
		decoded.causes = append(decoded.causes, errors.ErrUnsupported)
	}
	for _, detail := range received.Details() {
		failure, _ := detail.(*pluginv1.Failure)
		for _, reason := range failure.GetReasons() {
			if sentinel := sentinels[reason]; sentinel != nil {
				decoded.causes = append(decoded.causes, sentinel)
			}
		}
		if failure.GetStatus() != 0 {
			decoded.causes = append(decoded.causes, wire.Status(failure.GetStatus()))
		}
	}
	if len(decoded.causes) == 1 && decoded.causes[0].Error() == decoded.message {
		return decoded.causes[0]
	}
	return decoded
}

func encodeUnaryError(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	response, err := handle(ctx, request)
	return response, encodeError(err)
}

func encodeStreamError(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	return encodeError(handle(server, stream))
}

func decodeUnaryError(ctx context.Context, method string, request, response any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return DecodeError(invoke(ctx, method, request, response, conn, options...))
}
