package plugin

import (
	"cmp"
	"context"
	"net"
	"time"

	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

// These are the broker's own bounds, which it cannot enforce on a socket that it does not hold.
const (
	stallTimeout = 30 * time.Second
	lingerTime   = time.Second
)

var longAgo = time.Unix(1, 0)

// relay copies between conn and the broker until the broker ends the stream. ctx
// drains the stream, and the end of life breaks it off.
func (h *host) relay(ctx, life context.Context, conn net.Conn, opening *pluginv1.Opening) error {
	defer conn.Close()
	socket, stream, err := h.open(opening, nil)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(life, func() {
		socket.Close()
		conn.Close()
	})()
	stopDraining := context.AfterFunc(ctx, func() { h.drain(stream) })

	received := make(chan error, 1)
	go func() {
		err := pump(socket, conn, quickAcknowledger(conn))
		_ = socket.CloseWrite()
		received <- err
	}()
	sendErr := pump(replies{conn}, socket, func() {})
	stopDraining()
	if sendErr == nil && isHalfOpen(socket) {
		linger(conn, received)
	}
	var receiveErr error
	select {
	case receiveErr = <-received:
	default:
		socket.Close()
		if conn.SetReadDeadline(longAgo) != nil {
			conn.Close() // nothing else ends its read
		}
		<-received
	}
	return cmp.Or(ctx.Err(), receiveErr, sendErr)
}

// isHalfOpen says whether the broker still reads, having ended its own side.
func isHalfOpen(socket *net.UnixConn) bool {
	_, err := socket.Write(nil)
	return err == nil
}

// linger lets a client read its refusal, which closing a socket with unread
// bytes would destroy.
func linger(conn net.Conn, received chan error) {
	if half, can := conn.(interface{ CloseWrite() error }); can && half.CloseWrite() == nil {
		select {
		case err := <-received:
			received <- err
		case <-time.After(lingerTime):
		}
	}
}

// replies gives up on a client that does not read.
type replies struct{ conn net.Conn }

func (r replies) Write(bytes []byte) (int, error) {
	_ = r.conn.SetWriteDeadline(time.Now().Add(stallTimeout))
	return r.conn.Write(bytes)
}
