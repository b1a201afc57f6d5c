package broker

import (
	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/groups"
	"github.com/galgo-mq/galgo/broker/internal/machine"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/core"
)

// addMetrics follows the opening of the store.
func (b *Broker) addMetrics(opened *store.Store) {
	registry := b.services.Metrics
	registry.AddKernel(opened.Kernel)
	registry.AddNode(b.measure)
	registry.AddTopics(func(yield func(metrics.Topic) bool) {
		caller := opened.NewCaller()
		for stream := range opened.Catalog.View().Streams.All() {
			for topic := range stream.Topics.All() {
				if !yield(measureTopic(caller, stream, topic)) {
					return
				}
			}
		}
	})
}

func (b *Broker) measure() metrics.Node {
	status := b.describe()
	node := metrics.Node{
		Version: status.Version, Ready: len(b.notReady()) == 0, Healthy: map[string]bool{}, Problems: len(status.Problems),
		Connections: status.Connections, MaxConnections: b.services.Dispatcher.MaxClients,
		Sessions: status.Sessions, MaxSessions: catalog.MaxSessions,
		Streams: status.Streams, Topics: status.Topics, Partitions: status.Partitions,
	}
	for _, instance := range status.Modules {
		node.Healthy[instance.ID] = instance.Problem == ""
	}
	node.FreeDisk, node.TotalDisk = machine.Disk(status.DataDir)
	return node
}

// measureTopic asks no other node, and wakes no idle partition.
func measureTopic(caller *store.Caller, stream *catalog.Stream, topic *catalog.Topic) metrics.Topic {
	sum := metrics.Topic{Stream: stream.Name, Name: topic.Name}
	for _, group := range topic.Groups {
		sum.Groups = append(sum.Groups, metrics.Group{Name: group.Name, Members: len(group.Members)})
	}
	for partition := range uint32(len(topic.Partitions)) {
		key := topic.Key(partition)
		if caller.Cluster != nil {
			if _, leads := caller.Cluster.Leads(key); !leads {
				continue
			}
		}
		plan, err := caller.Glance(key)
		if err != nil {
			continue
		}
		_, bytes := plan.View.Extent(plan.Start)
		sum.Written, sum.Kept, sum.Bytes = sum.Written+plan.End, sum.Kept+plan.End-plan.Start, sum.Bytes+bytes
		for i, group := range topic.Groups {
			*plan = core.Plan{Call: core.Call{Key: key}, Passive: true, Consumer: groups.Consumer(group.ID)}
			if caller.Do(plan, &plan.Call) == nil {
				sum.Groups[i].Lag += groups.Behind(plan.Start, plan.End, plan.Stored.Next())
			}
		}
	}
	return sum
}
