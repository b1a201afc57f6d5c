package plugin

import (
	"bytes"
	"io"
	"testing"

	"pgregory.net/rapid"

	"github.com/galgo-mq/galgo/sdk/wire"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }

func TestPumpKnowsWhereFramesEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var stream []byte
		between := map[int]bool{0: true}
		for i, body := range rapid.SliceOfN(rapid.IntRange(0, 5*smallBuffer), 0, 5).Draw(t, "bodies") {
			frame := bytes.Repeat([]byte{byte(i)}, wire.HeaderSize+body)
			(&wire.RequestHeader{Size: uint32(len(frame))}).Put(frame)
			stream = append(stream, frame...)
			between[len(stream)] = true
		}
		var copied bytes.Buffer
		read, acknowledged := 0, false
		err := pump(&copied, readerFunc(func(into []byte) (int, error) {
			if between[read] == acknowledged || between[read] && len(into) > smallBuffer {
				t.Fatalf("at byte %d: acknowledged %v, with a buffer of %d", read, acknowledged, len(into))
			}
			if acknowledged = false; read == len(stream) {
				return 0, io.EOF
			}
			n := copy(into[:rapid.IntRange(1, len(into)).Draw(t, "read")], stream[read:])
			read += n
			return n, nil
		}), func() { acknowledged = true })
		if err != nil || !bytes.Equal(copied.Bytes(), stream) {
			t.Fatalf("copied %d of %d bytes: %v", copied.Len(), len(stream), err)
		}
	})
}
