package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/galgo-mq/galgo/internal/bench/load"
)

const (
	replicated = "replicated"
	persisted  = "persisted"

	fewPartitions = 10
)

// The names of the servers, and of those that stand for a way to run Galgo.
const (
	galgoName    = "galgo"
	baselineName = "baseline"
	floorName    = "floor"
	natsName     = "nats"
	iggyName     = "iggy"
)

// The names of the sections.
const (
	iggySection       = "iggy"
	loadsSection      = "loads"
	sharedSection     = "shared"
	deliverySection   = "delivery"
	fixedRateSection  = "fixed-rate"
	partitionsSection = "partitions"
	shardsSection     = "shards"
	memorySection     = "memory"
	clientSection     = "client"
)

type section struct {
	name, title string
	// charted is the figure that its chart shows.
	charted figure
	trials  func(*run) []trial
}

var sections = []section{
	{iggySection, "Eight loads under iggy-bench", rate, (*run).iggyTrials},
	{loadsSection, "Eight loads under our load generator", rate, (*run).loadTrials},
	{sharedSection, "64 synced writers on one partition", rate, (*run).sharedTrials},
	{deliverySection, "Delivery to a long poll, beside the floor's round trip", p50, (*run).deliveryTrials},
	{fixedRateSection, "Latency at a fixed rate, from the intended send time", p99, (*run).fixedRateTrials},
	{partitionsSection, "Many partitions against few", rate, (*run).partitionTrials},
	{shardsSection, "Two shards against one", rate, (*run).shardTrials},
	{memorySection, "Memory", kbEach, (*run).memoryTrials},
	{clientSection, "The Go producer and consumer, beside the load generator", rate, (*run).clientTrials},
}

type namedLoad struct {
	name string
	load.Shape
	// toolBatches is what each client of iggy-bench sends for a second of --duration.
	toolBatches float64
}

func shapeOf(clients, batch, size int, durability string) load.Shape {
	return load.Shape{Clients: clients, Partitions: clients, Batch: batch, Size: size, Durability: durability}
}

var (
	bulk  = namedLoad{"bulk", shapeOf(2, 1000, 1000, replicated), 500}
	crowd = namedLoad{"crowd", shapeOf(16, 10, 100, replicated), 3000}

	// standardLoads are five ways to write. Reading the unsynced three makes eight loads.
	standardLoads = []namedLoad{
		bulk,
		{"single", shapeOf(1, 1, 100, replicated), 15_000},
		crowd,
		{"synced-bulk", shapeOf(2, 1000, 1000, persisted), 150},
		{"synced-crowd", shapeOf(16, 10, 100, persisted), 500},
	}
)

// eachLoad makes a trial for those of loads that were chosen.
func (r *run) eachLoad(loads []namedLoad, contenders func(namedLoad) []contender) (trials []trial) {
	for _, l := range loads {
		if isChosen(r.loads, l.name) {
			trials = append(trials, trial{contenders: contenders(l)})
		}
	}
	return trials
}

// against returns Galgo and those of peers that were chosen, all with the same turn.
func (r *run) against(take turn, durability string, peers ...string) []contender {
	all := []contender{{galgoName, r.galgoOn(r.galgo, r.oneCore), take}}
	if r.baseline != "" {
		all = append(all, contender{baselineName, r.galgoOn(r.baseline, r.oneCore), take})
	}
	starters := map[string]starter{floorName: r.startFloor, natsName: r.natsWith(durability), iggyName: r.startIggy}
	for _, name := range peers {
		if isChosen(r.servers, name) && (name != iggyName || r.iggyServer != "") {
			all = append(all, contender{name, starters[name], take})
		}
	}
	return all
}

func (r *run) iggyTrials() []trial {
	if r.iggyBench == "" {
		return nil
	}
	return r.eachLoad(standardLoads, func(l namedLoad) []contender {
		return r.against(r.onWarmMemory(l.Shape, r.underIggyBench(l)), l.Durability, iggyName, floorName)
	})
}

func (r *run) loadTrials() []trial {
	return r.eachLoad(standardLoads, func(l namedLoad) []contender {
		return r.against(r.flatOut(l.name, l.Shape), l.Durability, floorName, natsName)
	})
}

func (r *run) sharedTrials() []trial {
	shape := shapeOf(64, 1, 100, persisted)
	shape.Partitions = 1
	return []trial{{contenders: r.against(r.flatOut("shared", shape), persisted, floorName, natsName)}}
}

func (r *run) deliveryTrials() []trial {
	contenders := r.against(r.deliver, replicated, floorName)
	if last := &contenders[len(contenders)-1]; last.name == floorName {
		last.turn = writeAndRead(deliveryShape, deliveryLoad, "", r.writeFlatOut(deliveryShape))
	}
	return []trial{{contenders: contenders}}
}

func (r *run) fixedRateTrials() []trial {
	at := func(perSecond int, durability string) trial {
		write := func(ctx context.Context, f *load.Fleet) (load.Pass, error) {
			return f.WriteAtRate(ctx, perSecond, r.duration)
		}
		take := writeAndRead(shapeOf(16, 1, 100, durability), fmt.Sprintf("%d/s, %s", perSecond, durability), "", write)
		return trial{contenders: r.against(take, durability, floorName, natsName)}
	}
	return []trial{at(r.rate, replicated), at(r.rate/5, persisted)}
}

func partitionsName(count int) string { return fmt.Sprintf("%d partitions", count) }

func (r *run) partitionTrials() []trial {
	crowds := slices.DeleteFunc(slices.Clone(standardLoads), func(l namedLoad) bool { return l.Clients != crowd.Clients })
	return r.eachLoad(crowds, func(l namedLoad) (contenders []contender) {
		for _, count := range []int{r.many, fewPartitions} {
			l.Clients, l.Partitions = fewPartitions, count
			contenders = append(contenders, contender{partitionsName(count), r.galgoOn(r.galgo, r.oneCore), r.flatOut(l.name, l.Shape)})
		}
		return contenders
	})
}

func (r *run) shardTrials() []trial {
	return r.eachLoad([]namedLoad{bulk, crowd}, func(l namedLoad) []contender {
		take := r.flatOut(l.name, l.Shape)
		return []contender{
			{"2 shards on 2 cores", r.galgoOn(r.galgo, r.twoCores, "kernel.shards=2"), take},
			{"1 shard on 2 cores", r.galgoOn(r.galgo, r.twoCores, "kernel.shards=1"), take},
			{"1 shard on 1 core", r.galgoOn(r.galgo, r.oneCore, "kernel.shards=1"), take},
		}
	})
}

func (r *run) memoryTrials() []trial {
	// A broker closes idle partitions by a timer, so they need the longer rest.
	partitions := r.idleCost(idlePartition, load.Shape{Clients: 1, Partitions: r.many}, r.idleTime)
	connections := r.idleCost(idleConnection, load.Shape{Clients: r.many, Partitions: 1}, r.idleTime/4)
	return []trial{
		{contenders: r.against(r.flatOut(bulk.name, bulk.Shape), replicated)},
		{contenders: r.against(partitions, replicated), fresh: true},
		{contenders: r.against(connections, replicated), fresh: true},
	}
}

func (r *run) clientTrials() (trials []trial) {
	for _, size := range []int{1000, 100} {
		name, shape, start := fmt.Sprintf("%d B", size), shapeOf(2, 1000, size, replicated), r.galgoOn(r.galgo, r.oneCore)
		trials = append(trials, trial{contenders: []contender{
			{"go client", start, r.onWarmMemory(shape, r.produceAndConsume(name, shape))},
			{"generator", start, r.flatOut(name, shape)},
		}})
	}
	return trials
}
