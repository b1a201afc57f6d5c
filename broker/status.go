package broker

import (
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/machine"
	"github.com/galgo-mq/galgo/internal/release"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Status describes the broker, and says where its transports listen.
func (b *Broker) Status() wire.NodeStatus {
	status := b.describe()
	status.Metrics = b.services.Metrics.Values()
	return status
}

// describe is Status without the metrics, some of which are read from it.
func (b *Broker) describe() wire.NodeStatus {
	status := wire.NodeStatus{
		Version: release.Version(), DataDir: b.services.DataDir, Problems: []string{},
		Connections: b.services.Dispatcher.ClientCount(),
	}
	for _, instance := range b.instances() {
		status.Modules = append(status.Modules, instance.Status())
	}
	if run := b.running.Load(); run != nil {
		view := run.Catalog.View()
		status.StartedAt, status.Shards, status.Sessions = run.since, run.shards, len(run.Catalog.Sessions())
		status.Streams, status.Partitions = view.Streams.Len(), view.PartitionCount
		for stream := range view.Streams.All() {
			status.Topics += stream.Topics.Len()
		}
		status.Problems = append(status.Problems, run.Kernel.Problems()...)
		if b.cluster != nil && b.awaiting.Load() == nil {
			status.Problems = append(status.Problems, b.cluster.NotReady()...)
		}
		status.Problems = append(status.Problems, b.services.Dispatcher.Tiers.Problems()...)
	}
	for _, problem := range *b.reloads.problems.Load() {
		status.Problems = append(status.Problems, "last reload: "+problem)
	}
	return status
}

// notReady leaves out a degraded module or partition, as the rest still serves.
func (b *Broker) notReady() []string {
	if reason := b.awaiting.Load(); reason != nil {
		return []string{*reason}
	}
	if b.cluster != nil {
		return b.cluster.NotReady()
	}
	return nil
}

// node is what requests may ask of a started broker. It keeps that out of Broker's API.
type node struct{ *Broker }

func (node) Version() string { return release.Version() }

func (n node) Port(scheme string) uint16 {
	for _, instance := range n.instances() {
		if port := instance.Port(scheme); port != 0 {
			return port
		}
	}
	return 0
}

func (n node) Stats(stats *wire.Stats) {
	machine.Measure(stats, n.services.DataDir)
	since := n.running.Load().since
	stats.StartTime, stats.RunTime = uint64(since.UnixMicro()), uint64(time.Since(since).Microseconds())
	var major, minor, patch uint32
	_, _ = fmt.Sscanf(release.Version(), "%d.%d.%d", &major, &minor, &patch) // 0 means unknown
	stats.ServerVersion, stats.ServerSemver = release.Version(), major*1_000_000+minor*1_000+patch
}
