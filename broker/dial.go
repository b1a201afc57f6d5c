package broker

import (
	"context"
	"net"

	"github.com/galgo-mq/galgo/broker/internal/host"
)

// Dialer returns a way into the broker that needs no transport, port or
// password. Its clients have the rights of the stored user of that name.
//
//	c, err := client.New(client.Dialer(b.Dialer("galgo")))
//
// A dial fails unless the broker is running.
func (b *Broker) Dialer(user string) func(ctx context.Context, address string) (net.Conn, error) {
	return func(context.Context, string) (net.Conn, error) {
		if inProcess := b.inProcess.Load(); inProcess != nil {
			return inProcess.Dial(user)
		}
		return nil, host.ErrNotRunning
	}
}

func (b *Broker) openInProcess() {
	inProcess := host.NewInProcess(b.services)
	b.inProcess.Store(inProcess)
	b.undo = append(b.undo, inProcess.Stop)
}
