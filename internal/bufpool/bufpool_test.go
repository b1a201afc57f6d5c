package bufpool_test

import (
	"bytes"
	"testing"

	"github.com/galgo-mq/galgo/internal/bufpool"
)

func TestABufferHasItsLengthAndWastesUnderHalf(t *testing.T) {
	for range 2 { // the second round may get recycled ones
		for _, length := range []int{0, 1, 512, 513, 1024, 1025, 1 << 20} {
			b := bufpool.Get(length)
			if len(b.Bytes) != length || cap(b.Bytes) > max(512, 2*length-1) {
				t.Errorf("asked for %d, got %d of %d", length, len(b.Bytes), cap(b.Bytes))
			}
			b.Release()
		}
	}
}

func TestExtendKeepsTheContent(t *testing.T) {
	var b *bufpool.Buffer
	var want []byte
	for i := range 100 {
		added := bytes.Repeat([]byte{byte(i)}, 3*i)
		b, want = b.Extend(len(added)), append(want, added...)
		copy(b.Bytes[len(b.Bytes)-len(added):], added)
	}
	if !bytes.Equal(b.Bytes, want) {
		t.Error("the content changed as the buffer grew")
	}
}
