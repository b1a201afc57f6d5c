package brokertest

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/galgo-mq/galgo/sdk/module"
)

const doorName, otherDoorName = "tcp", "brokertest"

// door is a transport that outlives its brokers. It keeps its port across a
// restart, when another test could otherwise take it.
type door struct {
	inMemory  bool
	listener  net.Listener
	accepting sync.WaitGroup

	mu sync.Mutex
	// open is nil between brokers.
	open *opening
}

// opening is the door's module in one broker.
type opening struct {
	door     *door
	host     module.Host
	stopping context.Context
	stop     context.CancelFunc
	streams  sync.WaitGroup
}

type noSettings struct{}

func (*noSettings) Validate() error { return nil }

func (d *door) factory(name string) module.Factory {
	return module.NewTransport(name, "Accepts a test's clients.", func() *noSettings { return &noSettings{} },
		func(host module.Host, _ *noSettings) (module.Module, error) {
			o := &opening{door: d, host: host}
			o.stopping, o.stop = context.WithCancel(context.Background())
			return o, nil
		})
}

func (o *opening) Start(ctx context.Context) (err error) {
	d := o.door
	if d.listener == nil && !d.inMemory {
		if d.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
			return err
		}
		d.accepting.Go(func() {
			for conn, err := d.listener.Accept(); err == nil; conn, err = d.listener.Accept() {
				d.admit(conn)
			}
		})
	}
	if d.listener != nil {
		o.host.Listening("tcp", d.listener.Addr())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open = o
	return nil
}

func (o *opening) Stop(ctx context.Context) error {
	o.door.mu.Lock()
	o.door.open = nil
	o.door.mu.Unlock()
	o.stop()
	drained := make(chan struct{})
	go func() {
		o.streams.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done(): // the broker closes what is left
	}
	return nil
}

func (d *door) admit(conn net.Conn) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	o := d.open
	if o == nil {
		conn.Close()
		return false
	}
	o.streams.Go(func() { _ = o.host.ServeStream(o.stopping, conn, module.Peer{}) })
	return true
}

func (d *door) addr() string {
	if d.listener == nil {
		return ""
	}
	return d.listener.Addr().String()
}

func (d *door) dial(ctx context.Context) (net.Conn, error) {
	if !d.inMemory {
		return new(net.Dialer).DialContext(ctx, "tcp", d.addr())
	}
	near, far := net.Pipe()
	if !d.admit(far) {
		return nil, errors.New("the broker is not running")
	}
	return near, nil
}

func (d *door) close() {
	if d.listener != nil {
		d.listener.Close()
	}
	d.accepting.Wait()
}
