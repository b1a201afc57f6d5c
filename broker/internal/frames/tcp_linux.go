package frames

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/galgo-mq/galgo/core"
)

// rawTCP returns nil unless the socket carries the frames as they are.
func rawTCP(socket net.Conn) syscall.RawConn {
	if tcp, is := socket.(*net.TCPConn); is {
		if raw, err := tcp.SyscallConn(); err == nil {
			return raw
		}
	}
	return nil
}

// quickAcknowledger returns a function to call each time, as the flag does not stay set.
func quickAcknowledger(socket net.Conn) func() {
	if layered, is := socket.(interface{ NetConn() net.Conn }); is {
		return quickAcknowledger(layered.NetConn())
	}
	raw := rawTCP(socket)
	if raw == nil {
		return func() {}
	}
	set := func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) }
	return func() { _ = raw.Control(set) }
}

// directSender returns a function that sends file ranges by sendfile, or nil.
func directSender(socket net.Conn, moved func()) func([]core.Part) error {
	raw := rawTCP(socket)
	if raw == nil {
		return nil
	}
	s := &sender{moved: moved}
	resume := s.resume
	return func(parts []core.Part) error {
		s.parts, s.err = parts, nil
		if err := raw.Write(resume); err != nil {
			return err
		}
		return s.err
	}
}

// maxVectors is below the kernel's limit for one call.
const maxVectors = 512

type sender struct {
	moved   func()
	parts   []core.Part
	vectors [][]byte
	err     error
}

// resume sends until it is done, or else the socket is full.
func (s *sender) resume(fd uintptr) (done bool) {
	for len(s.parts) > 0 {
		var err error
		if s.parts[0].File == nil {
			err = s.sendMemory(int(fd))
		} else {
			err = s.sendFile(int(fd))
		}
		switch {
		case errors.Is(err, unix.EAGAIN):
			return false
		case err != nil && !errors.Is(err, unix.EINTR):
			s.err = os.NewSyscallError("send", err)
			return true
		}
		for s.moved(); len(s.parts) > 0 && isSpent(&s.parts[0]); {
			s.parts = s.parts[1:]
		}
	}
	return true
}

func (s *sender) sendMemory(fd int) (err error) {
	s.vectors = s.vectors[:0]
	for i := 0; i < min(len(s.parts), maxVectors) && s.parts[i].File == nil; i++ {
		s.vectors = append(s.vectors, s.parts[i].Bytes)
	}
	defer clear(s.vectors)
	var n int
	switch len(s.parts) {
	case 1:
		n, err = unix.Write(fd, s.vectors[0])
	case len(s.vectors):
		n, err = unix.Writev(fd, s.vectors)
	default:
		// A header then shares its packet with the file range behind it.
		n, err = unix.SendmsgBuffers(fd, s.vectors, nil, nil, unix.MSG_MORE)
	}
	for i := 0; n > 0; i++ {
		sent := min(n, len(s.parts[i].Bytes))
		s.parts[i].Bytes, n = s.parts[i].Bytes[sent:], n-sent
	}
	return err
}

func (s *sender) sendFile(fd int) error {
	part := &s.parts[0]
	file := part.File.(interface{ Fd() uintptr }) // the broker's files are the system's
	n, err := unix.Sendfile(fd, int(file.Fd()), &part.Pos, int(part.Length))
	if err == nil && n == 0 {
		return io.ErrUnexpectedEOF
	}
	part.Length -= int64(max(n, 0))
	return err
}
