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

// measureTopic visits each partition once. It asks no other node, and wakes no idle partition.
func measureTopic(caller *store.Caller, stream *catalog.Stream, topic *catalog.Topic) metrics.Topic {
	sum, read := metrics.Topic{Stream: stream.Name, Name: topic.Name}, map[core.Consumer]uint64{}
	var plan core.Readers
	plan.Visit = func(consumer core.Consumer, stored core.Stored) {
		if consumer.Group {
			read[consumer] += plan.End - plan.Start - groups.Behind(plan.Start, plan.End, stored.Next())
		}
	}
	for partition := range uint32(len(topic.Partitions)) {
		plan.Key = topic.Key(partition)
		if caller.Cluster != nil {
			if _, leads := caller.Cluster.Leads(plan.Key); !leads {
				continue
			}
		}
		if caller.Do(&plan, &plan.Call) == nil {
			_, bytes := plan.View.Extent(plan.Start)
			sum.Written, sum.Kept, sum.Bytes = sum.Written+plan.End, sum.Kept+plan.End-plan.Start, sum.Bytes+bytes
		}
	}
	for _, group := range topic.Groups {
		sum.Groups = append(sum.Groups, metrics.Group{Name: group.Name, Members: len(group.Members), Lag: sum.Kept - read[groups.Consumer(group.ID)]})
	}
	return sum
}
