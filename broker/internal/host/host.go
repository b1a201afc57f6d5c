// Package host runs modules in the broker's process, and is the [module.Host]
// of each. An Instance owns its health, its addresses and its sessions, and
// its lock guards the first two.
package host

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/dispatch"
	"github.com/galgo-mq/galgo/broker/internal/frames"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/broker/internal/secrets"
	"github.com/galgo-mq/galgo/config"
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
	// NotReady names what keeps the node from serving.
	NotReady func() []string
	// ListenAddress, unless nil, says where a cluster's roster has a transport listen.
	ListenAddress func(config.Module) (string, error)
	// Mounts are set before any instance starts.
	Mounts []module.Mount
}

// Instance is one configured module.
type Instance struct {
	Module module.Module
	Config config.Module

	services *Services
	logger   hclog.Logger
	hide     secrets.Hider
	state    state
	// unlisted is set once it has asked for an address that the roster lacks.
	unlisted     atomic.Pointer[error]
	begun, ended atomic.Bool
	// values and files are its settings, and the files that they name, as it started with them.
	values module.Values
	files  digests
	// links counts the connections being served, so that none outlasts Stop.
	links    sync.WaitGroup
	stopping context.Context
	stop     context.CancelFunc

	mu        sync.Mutex
	problem   error
	down      error
	listeners []listener
}

type listener struct {
	scheme string
	addr   net.Addr
}

// New constructs an instance, which does no I/O.
func New(services *Services, factory module.Factory, configured config.Module) (*Instance, error) {
	i := &Instance{Config: configured, services: services, logger: services.Logger.Named(configured.ID()), hide: secrets.Of(configured)}
	i.state.instance = i
	i.stopping, i.stop = context.WithCancel(context.Background())
	var err error
	if i.Module, err = factory.New(facade{i}, configured.Settings); err != nil {
		return nil, fmt.Errorf("%s: %w", configured.ID(), i.hide.In(err))
	}
	return i, nil
}

// Start starts the module.
func (i *Instance) Start(ctx context.Context) error {
	i.begun.Store(true)
	i.files = digestFiles(i.Config)
	if i.Config.User != "" {
		if _, err := i.identify(ctx, i.operator()); err != nil {
			// The user may be created later, and only a running broker can do that.
			i.logger.Warn("its clients will be refused until the configured user can log in", "user", i.Config.User)
		}
	}
	if err := i.Module.Start(ctx); err != nil {
		if cause := i.unlisted.Load(); cause != nil {
			err = *cause
		}
		return fmt.Errorf("%s: %w", i.Config.ID(), i.hide.In(err))
	}
	i.values = valuesOf(i.Config)
	return nil
}

// Begun says whether it has been asked to start.
func (i *Instance) Begun() bool { return i.begun.Load() }

// Stop stops the module, and ends any streams that it left. A module is told
// once, and only if it was asked to start.
func (i *Instance) Stop(ctx context.Context) (err error) {
	if !i.ended.Swap(true) && i.begun.Load() {
		err = i.Module.Stop(ctx)
	}
	i.mu.Lock()
	i.stop()
	i.listeners = nil
	i.mu.Unlock()
	if i.links.Wait(); err != nil {
		return fmt.Errorf("%s: %w", i.Config.ID(), i.hide.In(err))
	}
	return nil
}

// Status describes the instance.
func (i *Instance) Status() wire.ModuleStatus {
	i.mu.Lock()
	defer i.mu.Unlock()
	status := wire.ModuleStatus{ID: i.Config.ID()}
	if child, is := i.Module.(supervised); is {
		status.Process = child.Process()
	}
	for _, l := range i.listeners {
		status.Listening = append(status.Listening, l.scheme+"://"+l.addr.String())
	}
	if problem := cmp.Or(i.down, i.problem); problem != nil {
		status.Problem = i.hide(problem.Error())
	}
	return status
}

var secure = map[string]string{"tcp": "tls", "ws": "wss", "http": "https"}

// Port returns that of the instance's listener for a scheme, or 0.
func (i *Instance) Port(scheme string) uint16 {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, l := range i.listeners {
		if addr, err := netip.ParseAddrPort(l.addr.String()); err == nil && (l.scheme == scheme || l.scheme == secure[scheme]) {
			return addr.Port()
		}
	}
	return 0
}
