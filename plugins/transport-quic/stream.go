package quic

import (
	"net"
	"sync"

	quicgo "github.com/quic-go/quic-go"
)

// stream is a QUIC stream as a net.Conn.
type stream struct {
	*quicgo.Stream
	conn *quicgo.Conn

	// closing keeps one closer from taking another for a writer.
	closing, writing sync.Mutex
	// cut says that a write failed, which leaves half a frame.
	cut bool
}

func (s *stream) LocalAddr() net.Addr  { return s.conn.LocalAddr() }
func (s *stream) RemoteAddr() net.Addr { return s.conn.RemoteAddr() }

func (s *stream) Write(bytes []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	n, err := s.Stream.Write(bytes)
	s.cut = s.cut || err != nil
	return n, err
}

// CloseWrite ends this side after what has been written, or resets it if that
// is only part of a write.
func (s *stream) CloseWrite() error {
	s.closing.Lock()
	defer s.closing.Unlock()
	if s.writing.TryLock() {
		defer s.writing.Unlock()
		if !s.cut {
			return s.Stream.Close()
		}
	}
	s.CancelWrite(0)
	return nil
}

func (s *stream) Close() error {
	s.CancelRead(0)
	return s.CloseWrite()
}
