package host

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

// ErrNotRunning refuses a client in the broker's own process.
var ErrNotRunning = errors.New("the broker is not running")

// InProcess is the way in for the program that embeds the broker: a transport
// with no module and no listener.
type InProcess struct {
	instance *Instance
	draining context.Context
	drain    context.CancelFunc

	mu      sync.Mutex
	streams sync.WaitGroup
}

// NewInProcess needs the dispatcher to have its store.
func NewInProcess(services *Services) *InProcess {
	configured := config.Module{Kind: module.KindTransport, Name: "embedded"}
	p := &InProcess{instance: &Instance{Config: configured, services: services, logger: services.Logger.Named(configured.ID())}}
	p.instance.stopping, p.instance.stop = context.WithCancel(context.Background())
	p.draining, p.drain = context.WithCancel(context.Background())
	return p
}

// Dial returns a stream of frames on which any login is that of user.
func (p *InProcess) Dial(user string) (net.Conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.draining.Err() != nil {
		return nil, ErrNotRunning
	}
	near, far := net.Pipe()
	credential := &module.Credential{Kind: module.CredentialOperator, Username: user}
	p.streams.Go(func() { _ = p.instance.serve(p.draining, far, module.Peer{}, credential) }) // its client sees the pipe close
	return near, nil
}

// Stop answers the requests under way, until ctx is done.
func (p *InProcess) Stop(ctx context.Context) error {
	p.mu.Lock()
	p.drain()
	p.mu.Unlock()
	defer p.instance.stop()
	defer context.AfterFunc(ctx, p.instance.stop)()
	p.streams.Wait()
	return nil
}
