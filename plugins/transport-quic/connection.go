package quic

import (
	"context"
	"errors"
	"sync"
	"time"

	quicgo "github.com/quic-go/quic-go"

	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

const reasonStopping = "the broker is stopping"

// The last replies get this long, and a few round trips, to arrive.
const (
	minLinger = 200 * time.Millisecond
	maxLinger = 2 * time.Second
)

func hangUp(conn *quicgo.Conn, reason string) { _ = conn.CloseWithError(0, reason) }

// serveConnection returns when the client has left or been dropped, or once
// stopping is done and its requests are answered.
func serveConnection(stopping context.Context, host module.Host, conn *quicgo.Conn) {
	state := conn.ConnectionState().TLS
	link, err := host.Connect(module.Peer{Certificates: listen.ClientChain(&state), Local: conn.LocalAddr(), Remote: conn.RemoteAddr()})
	if err != nil {
		hangUp(conn, err.Error())
		return
	}
	defer link.Close()

	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		select {
		case <-link.Done():
			hangUp(conn, "the broker dropped the connection")
		case <-conn.Context().Done():
		}
	})

	var streams sync.WaitGroup
	for {
		accepted, err := conn.AcceptStream(stopping)
		if err != nil {
			host.Logger().Debug("connection ended", "client", conn.RemoteAddr(), "error", err)
			break
		}
		streams.Go(func() {
			if err := serveStream(stopping, link, &stream{Stream: accepted, conn: conn}); err != nil && !errors.Is(err, context.Canceled) {
				host.Logger().Debug("stream ended", "client", conn.RemoteAddr(), "error", err)
			}
		})
	}
	streams.Wait()

	// Closing a connection drops what its peer has not received, and quic-go does
	// not tell when that is nothing.
	select {
	case <-conn.Context().Done():
	case <-time.After(min(minLinger+4*conn.ConnectionStats().SmoothedRTT, maxLinger)):
	}
	hangUp(conn, reasonStopping)
}

func serveStream(stopping context.Context, link module.Connection, s *stream) error {
	defer s.ReleaseStreamCredit()
	// A client cancels a waiting read by stopping its stream.
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	defer context.AfterFunc(stopping, cancel)()
	return link.ServeStream(ctx, s)
}
