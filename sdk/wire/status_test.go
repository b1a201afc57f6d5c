package wire_test

import (
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestEvictionReasonsBecomeStatuses(t *testing.T) {
	for reason, want := range []wire.Status{40, 40, 3, 3, 3, 3, 3, 40, 40, 42, 53, 40, 40, 30, 14003, 4, 40} {
		if got := wire.EvictionReason(reason).Status(); got != want {
			t.Errorf("reason %d gives %v, want %v", reason, got, want)
		}
	}
}

func TestOlderClientsGetStatusesThatTheyRetry(t *testing.T) {
	for status, want := range map[wire.Status]wire.Status{85: 59, 87: 58, 88: 58, 89: 58, 57: 57, 1009: 1009} {
		wantEqual(t, "in 0.11", status.In(wire.V011), want)
		wantEqual(t, "in 0.12", status.In(wire.V012), status)
	}
}
