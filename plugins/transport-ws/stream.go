package ws

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/coder/websocket"
)

const (
	// maxMessage is far below what any client accepts.
	maxMessage = 256 << 10
	// maxRead lets the broker see a slow client progress, as the library's reads
	// return only when they are full.
	maxRead = 64 << 10
	// closeTimeout bounds the exchange of close messages.
	closeTimeout = time.Second
)

var errTextMessage = errors.New("the peer sent a text message; frames travel in binary ones")

// stream joins the binary messages of a WebSocket into a stream of bytes.
//
// Unlike with websocket.NetConn, deadlines are the socket's own, so that ending
// a read leaves the connection open for the replies under way.
type stream struct {
	net.Conn
	messages *websocket.Conn
	closing  sync.Once

	// message is the one being read, if any.
	message io.Reader
	readErr error
}

func newStream(messages *websocket.Conn, socket net.Conn) *stream {
	messages.SetReadLimit(-1) // nothing is kept, and frames have their own limit
	return &stream{Conn: socket, messages: messages}
}

// NetConn returns the socket, for its options.
func (s *stream) NetConn() net.Conn { return s.Conn }

func (s *stream) Read(into []byte) (int, error) {
	for s.readErr == nil {
		if s.message == nil {
			s.message, s.readErr = s.nextMessage()
			continue
		}
		n, err := s.message.Read(into[:min(len(into), maxRead)])
		switch {
		case err == nil:
			return n, nil
		case errors.Is(err, io.EOF):
			s.message = nil
		default:
			s.readErr = err
		}
		// Bytes that come with an error are dropped: they are still masked.
	}
	return 0, s.readErr
}

func (s *stream) nextMessage() (io.Reader, error) {
	kind, message, err := s.messages.Reader(context.Background())
	switch status := websocket.CloseStatus(err); {
	case status == websocket.StatusNormalClosure, status == websocket.StatusGoingAway,
		status == websocket.StatusNoStatusRcvd, errors.Is(err, io.EOF):
		return nil, io.EOF
	case err != nil:
		return nil, err
	case kind != websocket.MessageBinary:
		s.closeWith(websocket.StatusUnsupportedData, "send binary messages")
		return nil, errTextMessage
	}
	return message, nil
}

func (s *stream) Write(bytes []byte) (written int, err error) {
	for written < len(bytes) {
		step := bytes[written:min(len(bytes), written+maxMessage)]
		if err := s.messages.Write(context.Background(), websocket.MessageBinary, step); err != nil {
			return written, err
		}
		written += len(step)
	}
	return written, nil
}

func (s *stream) Close() error {
	s.closeWith(websocket.StatusNormalClosure, "")
	return nil
}

// closeWith reads until the peer closes too, since closing a socket with unread
// bytes would destroy the last replies.
func (s *stream) closeWith(status websocket.StatusCode, reason string) {
	s.closing.Do(func() {
		socket := beneathTLS(s.Conn)
		defer time.AfterFunc(closeTimeout, func() { socket.Close() }).Stop()
		_ = socket.SetReadDeadline(time.Time{})
		_ = s.messages.Close(status, reason)
		socket.Close()
	})
}

// beneathTLS returns a socket that closes without writing, and so at once.
func beneathTLS(socket net.Conn) net.Conn {
	if secured, is := socket.(*tls.Conn); is {
		return secured.NetConn()
	}
	return socket
}
