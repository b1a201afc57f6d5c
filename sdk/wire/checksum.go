package wire

import (
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// hashedBytes is nil except in the test that no payload is hashed twice.
var hashedBytes *atomic.Int64

// Checksum returns the protocol's hash of b: 64-bit XXH3 with seed 0.
func Checksum(b []byte) uint64 {
	if hashedBytes != nil {
		hashedBytes.Add(int64(len(b)))
	}
	return xxh3.Hash(b)
}
