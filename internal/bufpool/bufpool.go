// Package bufpool recycles byte buffers in power-of-two sizes. The garbage
// collector empties the pool when it goes unused.
package bufpool

import (
	"math/bits"
	"sync"
)

const (
	smallest = 9  // 512 B
	largest  = 26 // 64 MiB; anything more is not recycled
)

var pools [largest + 1]sync.Pool

// Buffer is borrowed memory. Its holder may reslice Bytes but not replace it.
type Buffer struct {
	Bytes []byte
}

// Get returns a buffer of the given length, with arbitrary content.
func Get(length int) *Buffer {
	class := max(bits.Len(uint(max(length, 1)-1)), smallest)
	if class > largest {
		return &Buffer{make([]byte, length)}
	}
	if b, recycled := pools[class].Get().(*Buffer); recycled {
		b.Bytes = b.Bytes[:length]
		return b
	}
	return &Buffer{make([]byte, length, 1<<class)}
}

// Release gives the buffer back. A nil buffer is fine.
func (b *Buffer) Release() {
	if b != nil && cap(b.Bytes) <= 1<<largest {
		pools[bits.Len(uint(cap(b.Bytes)-1))].Put(b)
	}
}

// Extend returns a buffer with b's content and n more bytes, and releases b if
// that is another one. b may be nil.
func (b *Buffer) Extend(n int) *Buffer {
	if b == nil {
		return Get(n)
	}
	length := len(b.Bytes) + n
	if length <= cap(b.Bytes) {
		b.Bytes = b.Bytes[:length]
		return b
	}
	larger := Get(length)
	copy(larger.Bytes, b.Bytes)
	b.Release()
	return larger
}
