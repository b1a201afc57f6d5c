package bridge

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestErrorsCrossWithTheirWordsAndCauses(t *testing.T) {
	causes := []error{
		module.ErrNotMine, module.ErrBadCredential, module.ErrConflict, module.ErrStateFull, module.ErrNoObject,
		wire.StatusNotFound, wire.StatusOutcomeUnknown, context.Canceled, context.DeadlineExceeded, ErrUnreachable,
	}
	sent := []error{errors.New("plain"), fmt.Errorf("%w: %w", module.ErrBadCredential, wire.StatusNotFound)}
	for _, cause := range causes[:len(causes)-1] {
		sent = append(sent, cause, fmt.Errorf("wrapped: %w", cause))
	}
	for _, err := range sent {
		got := DecodeError(encodeError(err))
		for _, cause := range causes {
			if got.Error() != err.Error() || errors.Is(got, cause) != errors.Is(err, cause) {
				t.Errorf("%q became %q, which differs in wrapping %q", err, got, cause)
			}
		}
	}
	if got := DecodeError(encodeError(fmt.Errorf("\xff: %w", module.ErrConflict))); !errors.Is(got, module.ErrConflict) {
		t.Errorf("an error that is not UTF-8 became %q", got)
	}
}

func TestEnumsHaveTheNumbersThatAreCast(t *testing.T) {
	for want, got := range map[fmt.Stringer]fmt.Stringer{
		pluginv1.Right_RIGHT_MANAGE_SERVERS:                 pluginv1.Right(wire.ManageServers),
		pluginv1.Right_RIGHT_READ_SERVERS:                   pluginv1.Right(wire.ReadServers),
		pluginv1.Right_RIGHT_MANAGE_USERS:                   pluginv1.Right(wire.ManageUsers),
		pluginv1.Right_RIGHT_READ_USERS:                     pluginv1.Right(wire.ReadUsers),
		pluginv1.Right_RIGHT_MANAGE_STREAMS:                 pluginv1.Right(wire.ManageStreams),
		pluginv1.Right_RIGHT_READ_STREAMS:                   pluginv1.Right(wire.ReadStreams),
		pluginv1.Right_RIGHT_MANAGE_TOPICS:                  pluginv1.Right(wire.ManageTopics),
		pluginv1.Right_RIGHT_READ_TOPICS:                    pluginv1.Right(wire.ReadTopics),
		pluginv1.Right_RIGHT_POLL_MESSAGES:                  pluginv1.Right(wire.PollMessages),
		pluginv1.Right_RIGHT_SEND_MESSAGES:                  pluginv1.Right(wire.SendMessages),
		pluginv1.CredentialKind_CREDENTIAL_KIND_PASSWORD:    pluginv1.CredentialKind(module.CredentialPassword),
		pluginv1.CredentialKind_CREDENTIAL_KIND_TOKEN:       pluginv1.CredentialKind(module.CredentialToken),
		pluginv1.CredentialKind_CREDENTIAL_KIND_CERTIFICATE: pluginv1.CredentialKind(module.CredentialCertificate),
		pluginv1.CredentialKind_CREDENTIAL_KIND_OPERATOR:    pluginv1.CredentialKind(module.CredentialOperator),
		pluginv1.CredentialKind_CREDENTIAL_KIND_TICKET:      pluginv1.CredentialKind(module.CredentialTicket),
		pluginv1.UserStatus_USER_STATUS_ACTIVE:              pluginv1.UserStatus(wire.UserActive),
		pluginv1.UserStatus_USER_STATUS_INACTIVE:            pluginv1.UserStatus(wire.UserInactive),
	} {
		if got != want {
			t.Errorf("the number of %v in Go is that of %v", want, got)
		}
	}
}

// fill sets every field, so that one that is added to a struct and not to its message fails.
func fill(v reflect.Value, next *uint64) {
	*next++
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(int64(*next), 1)))
	case v.Type() == reflect.TypeFor[module.SettingType]():
		v.SetString(string(module.TypeDuration))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), next)
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), next)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprint(*next))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(*next))
	default:
		v.SetUint(*next)
	}
}

func crosses[Value, Message any](t *testing.T, encode func(Value) Message, decode func(Message) Value) {
	t.Helper()
	var full Value
	fill(reflect.ValueOf(&full).Elem(), new(uint64))
	if got := decode(encode(full)); !reflect.DeepEqual(got, full) {
		t.Errorf("%+v became %+v", full, got)
	}
}

func TestEveryFieldCrosses(t *testing.T) {
	crosses(t, EncodeChange, DecodeChange) // with entries, principals and grants
	crosses(t, EncodeUser, DecodeUser)
	crosses(t, EncodeUserRef, DecodeUserRef)
	crosses(t, EncodeToken, DecodeToken)
	crosses(t, EncodeObject, DecodeObject)
	crosses(t, EncodeSetting, DecodeSetting)
}
