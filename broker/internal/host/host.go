// Package host runs modules in the broker's process, and is the [module.Host]
// of each. An Instance owns its health, its addresses and its sessions.
package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/dispatch"
	"github.com/galgo-mq/galgo/broker/internal/frames"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Services are what the instances share. The dispatcher has its store before
// any instance starts.
type Services struct {
	DataDir    string
	Logger     hclog.Logger
	Metrics    *metrics.Registry
	Dispatcher *dispatch.Dispatcher
	Frames     *frames.Server
}

// Instance is one configured module.
type Instance struct {
	Module module.Module
	Config config.Module

	services *Services
	logger   hclog.Logger
	state    state
	// streams counts the connections being served, so that none outlasts Stop.
	streams  sync.WaitGroup
	stopping context.Context
	stop     context.CancelFunc

	mu        sync.Mutex
	problem   error
	listeners []listener
}

type listener struct {
	scheme string
	addr   net.Addr
}

// New constructs an instance, which does no I/O.
func New(services *Services, factory module.Factory, configured config.Module) (*Instance, error) {
	i := &Instance{Config: configured, services: services, logger: services.Logger.Named(configured.ID())}
	i.state.instance = i
	i.stopping, i.stop = context.WithCancel(context.Background())
	var err error
	if i.Module, err = factory.New(facade{i}, configured.Settings); err != nil {
		return nil, fmt.Errorf("%s: %w", configured.ID(), err)
	}
	return i, nil
}

// Start starts the module.
func (i *Instance) Start(ctx context.Context) error {
	if i.Config.User != "" {
		if _, _, err := i.services.Dispatcher.Auths.Authenticate(ctx, i.operator()); err != nil {
			// The user may be created later, and only a running broker can do that.
			i.logger.Warn("its clients will be refused until the configured user can log in", "user", i.Config.User)
		}
	}
	if err := i.Module.Start(ctx); err != nil {
		return fmt.Errorf("%s: %w", i.Config.ID(), err)
	}
	return nil
}

// Stop stops the module, and ends any streams that it left.
func (i *Instance) Stop(ctx context.Context) error {
	err := i.Module.Stop(ctx)
	i.mu.Lock()
	i.stop()
	i.listeners = nil
	i.mu.Unlock()
	if i.streams.Wait(); err != nil {
		return fmt.Errorf("%s: %w", i.Config.ID(), err)
	}
	return nil
}

// Status describes the instance.
func (i *Instance) Status() wire.ModuleStatus {
	i.mu.Lock()
	defer i.mu.Unlock()
	status := wire.ModuleStatus{ID: i.Config.ID()}
	for _, l := range i.listeners {
		status.Listening = append(status.Listening, l.scheme+"://"+l.addr.String())
	}
	if i.problem != nil {
		status.Problem = i.problem.Error()
	}
	return status
}

// Port returns that of the instance's listener for a scheme, or 0.
func (i *Instance) Port(scheme string) uint16 {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, l := range i.listeners {
		if addr, err := netip.ParseAddrPort(l.addr.String()); err == nil && l.scheme == scheme {
			return addr.Port()
		}
	}
	return 0
}

var errStopped = errors.New("the module has been stopped")

func (i *Instance) serve(ctx context.Context, conn net.Conn, credential *module.Credential) error {
	i.mu.Lock()
	stopped := i.stopping.Err() != nil
	if !stopped {
		i.streams.Add(1)
	}
	i.mu.Unlock()
	if stopped {
		conn.Close()
		return errStopped
	}
	defer i.streams.Done()
	defer context.AfterFunc(i.stopping, func() { conn.Close() })()
	return i.services.Frames.Serve(ctx, conn, dispatch.Origin{Transport: i.Config.Name, Credential: credential})
}

// facade is the part of an Instance that its module sees.
type facade struct{ instance *Instance }

func (f facade) Logger() hclog.Logger     { return f.instance.logger }
func (f facade) State() module.StateStore { return &f.instance.state }

func (f facade) Metrics() module.Metrics {
	return f.instance.services.Metrics.ForModule(f.instance.Config.Kind, f.instance.Config.ID())
}

func (f facade) ReportHealth(err error) {
	f.instance.mu.Lock()
	defer f.instance.mu.Unlock()
	f.instance.problem = err
}

func (f facade) Dir() (string, error) {
	root := f.instance.services.DataDir
	dir := filepath.Join(root, "modules", f.instance.Config.ID())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return dir, errors.Join(vfs.OS{}.SyncDir(filepath.Dir(dir)), vfs.OS{}.SyncDir(root))
}

func (facade) ListenAddress(configured string) string { return configured }

func (f facade) Listening(scheme string, addr net.Addr) {
	f.instance.mu.Lock()
	defer f.instance.mu.Unlock()
	f.instance.listeners = append(f.instance.listeners, listener{scheme, addr})
}

func (f facade) ServeStream(ctx context.Context, conn net.Conn, _ module.Peer) error {
	return f.instance.serve(ctx, conn, nil)
}
