package broker

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/host"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/release"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/sdk/module"
)

// handOverTime bounds how long a stopping node waits for others to take the lead.
const handOverTime = 5 * time.Second

// joinCluster finds this node in the roster, if there is one. It does no I/O.
func (b *Broker) joinCluster() (err error) {
	instance := b.instanceOf(module.KindCluster)
	if instance == nil {
		if b.config.Node != "" {
			return fmt.Errorf("--node %q names a node of a cluster, and the configuration has no cluster block", b.config.Node)
		}
		return nil
	}
	replicator, is := instance.Module.(replication.Cluster)
	if !is {
		return fmt.Errorf("%s does not keep the contract of a cluster module", instance.Config.ID())
	}
	if b.cluster, err = cluster.Join(replicator, b.config.Node, release.Version(), b.services.Logger.Named("cluster")); err != nil {
		return err
	}
	// Also in a roster of one, so that its data stays where it is when the cluster grows.
	b.services.DataDir = filepath.Join(b.config.DataDir, b.cluster.Name)
	if listed := len(replicator.Roster()); listed > catalog.MaxNodes {
		return fmt.Errorf("the roster has %d nodes, and a cluster has at most %d", listed, catalog.MaxNodes)
	}
	b.services.ListenAddress, b.services.Dispatcher.Policy.Nodes = b.listenAddress, b.cluster.Size
	// Any other transport may not listen at all, and is refused when it tries to.
	for _, transport := range ofKind(b.instances(), module.KindTransport) {
		if _, err := b.listenAddress(transport.Config); err != nil && slices.Contains([]string{"tcp", "quic", "ws", "http"}, transport.Config.Name) {
			return fmt.Errorf("%s: %w", transport.Config.ID(), err)
		}
	}
	return nil
}

func (b *Broker) listenAddress(instance config.Module) (string, error) {
	self, _ := b.cluster.Address(b.cluster.Name)
	key := strings.TrimPrefix(instance.ID(), string(module.KindTransport)+".")
	port := self.Ports[key]
	if port == 0 {
		return "", fmt.Errorf("node %q has no port %q in the cluster's roster: add one to its ports, or have transport blocks for only those that it has", self.Name, key)
	}
	return net.JoinHostPort(self.Bind, strconv.Itoa(int(port))), nil
}

// enterCluster returns once this node is a member whose catalog has caught up.
func (b *Broker) enterCluster(ctx context.Context, instance *host.Instance) error {
	dispatcher := b.services.Dispatcher
	dispatcher.Early.Store(true)
	dispatcher.ServePeers()
	dispatcher.Groups.ServePeers(dispatcher.Store)
	sessions.ServePeers(b.cluster)
	b.cluster.Open(dispatcher.Store.Kernel, func() []string { return slices.Concat(b.notReady(), dispatcher.Store.Kernel.Problems()) })
	b.undo = append(b.undo, func(context.Context) error {
		b.cluster.Close()
		return nil
	})
	b.services.Metrics.AddReplication(b.cluster.Measure)
	if err := instance.Start(ctx); err != nil {
		return err
	}
	if err := b.startProbes(ctx); err != nil {
		return err
	}
	return b.cluster.Enter(ctx, func(reason string) { b.awaiting.Store(&reason) })
}

// startProbes starts the HTTP transports of a node that may wait long for its
// peers, so that it answers probes and says why. They admit nobody yet.
func (b *Broker) startProbes(ctx context.Context) error {
	for _, instance := range ofKind(b.instances(), module.KindTransport) {
		if instance.Config.Name == "http" && instance.Config.User == "" {
			b.undo = append(b.undo, instance.Stop)
			if err := instance.Start(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// handOver comes before the transports drain, so that what they hold finds a leader.
func (b *Broker) handOver(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, handOverTime)
	defer cancel()
	b.cluster.HandOver(ctx)
	return nil
}
