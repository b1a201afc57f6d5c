package plugin

import (
	"errors"
	"io"
	"sync"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const smallBuffer, largeBuffer = 8 << 10, 256 << 10

var largeBuffers = sync.Pool{New: func() any { return new([largeBuffer]byte) }}

// pump copies frames until from ends, which is no error. It holds a large buffer
// only within a large frame, so an idle stream costs little.
//
// It calls acknowledge before it waits in the middle of a frame, whose end a
// client under Nagle's rule would otherwise hold back.
func pump(to io.Writer, from io.Reader, acknowledge func()) error {
	var at position
	step := func(buffer []byte) error {
		if at.isWithinFrame() {
			acknowledge()
		}
		n, err := from.Read(buffer)
		if at.advance(buffer[:n]); n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		return err
	}
	var err error
	for small := make([]byte, smallBuffer); err == nil; {
		if err = step(small); at.bodyLeft > smallBuffer {
			large := largeBuffers.Get().(*[largeBuffer]byte)
			for err == nil && at.bodyLeft > 0 {
				err = step(large[:])
			}
			largeBuffers.Put(large)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// position follows a stream of frames. It judges none: that is for the broker.
type position struct {
	header       [wire.HeaderSize]byte
	headerFilled int
	bodyLeft     int
}

func (p *position) isWithinFrame() bool { return p.headerFilled > 0 || p.bodyLeft > 0 }

func (p *position) advance(bytes []byte) {
	for len(bytes) > 0 {
		body := min(p.bodyLeft, len(bytes))
		header := copy(p.header[p.headerFilled:], bytes[body:])
		p.bodyLeft, p.headerFilled, bytes = p.bodyLeft-body, p.headerFilled+header, bytes[body+header:]
		if p.headerFilled == wire.HeaderSize {
			_, size := wire.PeekFrame(p.header[:])
			p.headerFilled, p.bodyLeft = 0, max(int(size)-wire.HeaderSize, 0)
		}
	}
}
