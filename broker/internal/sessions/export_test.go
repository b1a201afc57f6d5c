package sessions

import (
	"testing"
	"time"
)

// SetLease comes before the test starts a broker.
func SetLease(t *testing.T, to time.Duration) {
	lease = to
	t.Cleanup(func() { lease = Lease })
}
