package wire

import (
	"sync/atomic"
	"testing"
)

// CountHashedBytes counts what Checksum is given until the test ends. Nothing
// may be hashing when it starts.
func CountHashedBytes(t *testing.T) *atomic.Int64 {
	hashedBytes = new(atomic.Int64)
	t.Cleanup(func() { hashedBytes = nil })
	return hashedBytes
}
