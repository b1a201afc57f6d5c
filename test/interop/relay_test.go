//go:build interop

package interop

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// relay stands between a client and the broker, and can lose a send's reply.
type relay struct {
	t            *testing.T
	addr, broker string
	armed        atomic.Bool
	// The armed relay reports a reply on held, and hangs up once it is released.
	held, released chan struct{}
}

func startRelay(t *testing.T, broker string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &relay{t: t, addr: listener.Addr().String(), broker: broker, held: make(chan struct{}, 1), released: make(chan struct{}, 1)}
	var running sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		close(r.released)
		running.Wait()
	})
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { r.serve(client) })
		}
	})
	return r
}

// loseReply calls send, waits for the broker's reply, calls meanwhile, and then
// closes the connection with the reply undelivered.
func (r *relay) loseReply(send, meanwhile func()) {
	r.t.Helper()
	r.armed.Store(true)
	send()
	select {
	case <-r.held:
	case <-time.After(galgotest.Patience):
		r.t.Fatal("the relay saw no successful send")
	}
	meanwhile()
	r.released <- struct{}{}
}

func (r *relay) serve(client net.Conn) {
	defer client.Close()
	broker, err := net.Dial("tcp", r.broker)
	if err != nil {
		return
	}
	defer broker.Close()
	go func() {
		_, _ = io.Copy(broker, client)
		_ = broker.Close()
	}()
	var send wire.RequestHeader
	send.SetCommand(wire.CommandSend)
	for header := make([]byte, wire.HeaderSize); ; {
		if _, err := io.ReadFull(broker, header); err != nil {
			return
		}
		reply := wire.ParseReplyHeader(header)
		if reply.Operation == send.Operation && reply.Status == wire.StatusOK && r.armed.Swap(false) {
			r.held <- struct{}{}
			<-r.released
			return
		}
		if _, err := client.Write(header); err != nil {
			return
		}
		if _, err := io.CopyN(client, broker, int64(reply.Size)-wire.HeaderSize); err != nil {
			return
		}
	}
}
