// Package broker is a whole Galgo broker, to run or to embed.
//
//	b, err := broker.New(config.Config{DataDir: "data"}, tcp.Factory(), auth.Builtin())
//	...
//	err = b.Start(ctx)
//	...
//	err = b.Stop(ctx)
//
// It never exits the process or traps a signal, and keeps no global state, so
// several brokers can live in one process. Start and Stop take turns under one
// lock, and one reload at a time replaces the list of modules between them.
package broker

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/dispatch"
	"github.com/galgo-mq/galgo/broker/internal/frames"
	"github.com/galgo-mq/galgo/broker/internal/groups"
	"github.com/galgo-mq/galgo/broker/internal/host"
	"github.com/galgo-mq/galgo/broker/internal/machine"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/broker/internal/retention"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/release"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Broker runs once, from Start to Stop. Its methods are safe for concurrent use.
type Broker struct {
	// config is that of the start. A reload does not change it.
	config    config.Config
	factories []module.Factory
	services  *host.Services
	modules   atomic.Pointer[[]*host.Instance]
	reloads   reloads
	// cluster is nil on a single node.
	cluster *cluster.Node
	// running is set once the store is open.
	running atomic.Pointer[running]
	// inProcess is set once the modules have started.
	inProcess atomic.Pointer[host.InProcess]
	// awaiting says what keeps it from being ready, and is nil while it is.
	awaiting atomic.Pointer[string]

	// stopped is done once Stop has been called.
	stopped     context.Context
	markStopped context.CancelFunc

	lifecycle sync.Mutex
	used      bool
	// undo lists what Stop has to do, last first.
	undo []func(context.Context) error
}

type running struct {
	*store.Store
	since  time.Time
	shards int
}

// New checks the configuration and constructs its modules from factories. It
// does no I/O, except to have a plugin program check its settings.
func New(settings config.Config, factories ...module.Factory) (*Broker, error) {
	settings, err := settings.Resolve(factories...)
	if err != nil {
		return nil, err
	}
	if settings.DataDir, err = filepath.Abs(settings.DataDir); err != nil {
		return nil, err
	}
	logger := settings.Logger
	if logger == nil {
		logger = hclog.New(&hclog.LoggerOptions{Name: "galgo", Level: hclog.LevelFromString(settings.LogLevel), JSONFormat: settings.LogFormat == "json"})
	}
	b, registry := &Broker{config: settings}, metrics.New()
	dispatcher := &dispatch.Dispatcher{
		Policy: options.NewPolicy(settings.Topics), Metrics: registry, Logger: logger, Node: node{b}, MemoryBudget: machine.MemoryBudget(),
		Auths:     sessions.Chain{Throttle: sessions.NewThrottle(registry)},
		Retention: &retention.Keeper{Logger: logger.Named("retention"), Metrics: registry},
	}
	b.services = &host.Services{DataDir: settings.DataDir, Logger: logger, Metrics: registry, Dispatcher: dispatcher, Frames: frames.NewServer(dispatcher)}
	b.services.NotReady = b.notReady
	b.awaiting.Store(new("the broker is starting"))
	if err := b.construct(factories); err != nil {
		return nil, err
	}
	if err := b.joinCluster(); err != nil {
		return nil, err
	}
	b.stopped, b.markStopped = context.WithCancel(context.Background())
	b.constructTiers()
	return b, nil
}

// Start returns once the stored partitions are open and the transports listen.
// In a cluster it first waits for enough other nodes, until ctx is done or Stop
// is called. ctx bounds only the start. After a failure, nothing is left running.
func (b *Broker) Start(ctx context.Context) error {
	b.lifecycle.Lock()
	defer b.lifecycle.Unlock()
	if b.used {
		return errors.New("a broker starts only once; make another with New")
	}
	b.used = true
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.stopped, cancel)()
	err := b.start(ctx)
	if err != nil {
		// ctx may be done, and nothing has clients to wait for.
		err = errors.Join(err, b.stop(context.WithoutCancel(ctx)))
	}
	return err
}

func (b *Broker) start(ctx context.Context) error {
	dispatcher := b.services.Dispatcher
	segments, connections := machine.Descriptors()
	shards := cmp.Or(int(b.config.Kernel.Shards), machine.Shards())
	replicator := b.instanceOf(module.KindCluster)
	if replicator != nil {
		b.undo = append(b.undo, replicator.Stop)
	}
	opened, err := store.Open(store.Config{
		Cluster: b.cluster, Dir: b.services.DataDir, Shards: shards, Descriptors: segments, OpenSegments: b.config.Kernel.OpenSegments,
		Logger: b.services.Logger.Named("kernel"), MaxSegmentSize: dispatcher.Tiers.MaxSegmentSize(), OnSync: b.services.Metrics.Synced,
	})
	if err != nil {
		return err
	}
	b.undo = append(b.undo, func(context.Context) error {
		opened.Close()
		return nil
	})
	dispatcher.Store, dispatcher.MaxClients, dispatcher.Groups = opened, connections, groups.New(opened.Catalog, dispatcher.Policy, b.services.Metrics)
	b.running.Store(&running{opened, time.Now(), shards})
	b.addMetrics(opened)

	if replicator != nil {
		if err := b.enterCluster(ctx, replicator); err != nil {
			return err
		}
	}
	built := make(chan struct{})
	opened.Kernel.WhenBuilt(func() { close(built) })
	select {
	case <-built:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := sessions.EndOrphans(opened.NewCaller(), &dispatcher.Auths); err != nil {
		// Their leases will end them, and a full disk must not stop a start.
		b.services.Logger.Warn("could not end the sessions of the last run", "error", err)
	}
	if users, _ := dispatcher.Auths.UserManager(); users == nil {
		b.services.Logger.Warn(`no auth module keeps users, so neither root nor any other stored user can log in; add auth "builtin" {} unless you mean that`)
	}
	b.undo = append(b.undo, b.startUpkeep())
	if err := b.startModules(ctx); err != nil {
		return err
	}
	b.openInProcess()
	b.undo = append(b.undo, b.startTiers())
	if replicator != nil {
		b.undo = append(b.undo, b.handOver)
		b.cluster.Serving()
	}
	b.awaiting.Store(nil)
	b.services.Logger.Info("started", "version", release.Version(), "data_dir", b.services.DataDir, "shards", shards, "partitions", opened.Catalog.View().PartitionCount)
	return nil
}

// Stop answers the requests under way, saves everything and unlocks the data
// directory. When ctx is done it waits for clients no longer, but still saves.
// It is safe before Start and when repeated.
func (b *Broker) Stop(ctx context.Context) error {
	b.markStopped()
	b.lifecycle.Lock()
	defer b.lifecycle.Unlock()
	b.used = true
	return b.stop(ctx)
}

func (b *Broker) stop(ctx context.Context) (err error) {
	b.awaiting.Store(new("the broker is stopping"))
	for _, undo := range slices.Backward(b.undo) {
		err = errors.Join(err, undo(ctx))
	}
	b.undo = nil
	return err
}
