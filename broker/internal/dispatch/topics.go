package dispatch

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxPartitionsAtOnce is the protocol's bound on one request.
const maxPartitionsAtOnce = 1000

// thisReplica is the id of a single node.
const thisReplica = 0

func getTopic(r *Request, _ *wire.TopicRef) error {
	return r.respond(&slices.Collect(r.measureTopics(slices.Values([]*catalog.Topic{r.topic})))[0])
}

func listTopics(r *Request, _ *wire.Identifier) error {
	list := wire.TopicList(r.describeStream(r.stream).Topics)
	return r.respond(&list)
}

// describeTopic returns all but what the partitions hold.
func (r *Request) describeTopic(topic *catalog.Topic, position uint64) wire.TopicDetails {
	details := wire.TopicDetails{
		Topic:      wire.Topic{ID: topic.Topic, CreatedAt: topic.CreatedAt, PartitionCount: uint32(len(topic.Partitions)), Name: topic.Name},
		Partitions: make([]wire.Partition, len(topic.Partitions)),
	}
	details.Options, details.Derived = r.client.Policy.Report(wire.ScopeTopic, topic.Options, r.dialect)
	replicas := []uint8{thisReplica}
	for id, partition := range topic.Partitions {
		if placed := partition.Placement; placed != nil {
			replicas = replicaIDs(r.view.Roster, placed.Holders())
		}
		details.Partitions[id] = wire.Partition{
			ID: uint32(id), CreatedAt: partition.CreatedAt, Members: replicas, InSync: replicas,
			Fence: wire.Fence{Incarnation: partition.Incarnation, MetadataOp: position},
		}
	}
	return details
}

// replicaIDs leaves out the nodes that are no longer members.
func replicaIDs(roster *catalog.Roster, names []string) []uint8 {
	ids := make([]uint8, 0, len(names))
	for _, name := range names {
		if node := roster.Node(name); node != nil {
			ids = append(ids, node.Replica)
		}
	}
	slices.Sort(ids)
	return ids
}

// measureTopics surveys them all at once, since that may involve other nodes.
func (r *Request) measureTopics(topics iter.Seq[*catalog.Topic]) iter.Seq[wire.TopicDetails] {
	var keys []core.Key
	for topic := range topics {
		for id := range uint32(len(topic.Partitions)) {
			keys = append(keys, topic.Key(id))
		}
	}
	return func(yield func(wire.TopicDetails) bool) {
		reports := r.caller.Survey(keys)
		for topic := range topics {
			if !yield(r.measureTopic(topic, reports)) {
				return
			}
			reports = reports[len(topic.Partitions):]
		}
	}
}

// measureTopic takes the reports of the topic's partitions first.
func (r *Request) measureTopic(topic *catalog.Topic, reports []cluster.Report) wire.TopicDetails {
	details := r.describeTopic(topic, r.caller.Catalog.Position())
	var local, remote uint64
	for i := range details.Partitions {
		partition, report := &details.Partitions[i], &reports[i]
		partition.Segments, partition.Bytes = max(report.Segments, 1), report.Bytes
		partition.Messages, partition.CurrentOffset = report.End-report.Start, max(report.End, 1)-1
		if r.view.Roster != nil {
			partition.InSync = replicaIDs(r.view.Roster, report.InSync)
		}
		details.Bytes += partition.Bytes
		details.Messages += partition.Messages
		local, remote = local+report.Local, remote+report.Remote
	}
	if r.dialect != wire.V011 && (remote > 0 || r.client.Tiers.Enabled()) {
		details.Derived = append(details.Derived, options.Whereabouts(local, remote)...)
	}
	return details
}

// currentOffset is that of the newest message, and 0 if there never was one.
func currentOffset(plan *core.Plan) uint64 { return max(plan.End, 1) - 1 }

func createTopic(r *Request, body *wire.CreateTopic) error {
	if body.Partitions > maxPartitionsAtOnce {
		return wire.StatusTooManyPartitions
	}
	values, err := r.client.Policy.Create(wire.ScopeTopic, body.Options)
	if err != nil {
		return err
	}
	return r.commit(catalog.Command{CreateTopic: &catalog.CreateTopic{
		Target: r.target(), Name: body.Name, Partitions: body.Partitions, Options: values, Down: r.caller.NodesDown(),
	}})
}

// showCreatedTopic goes by the request and its receipt alone, so that a repeat
// gets the same reply whatever has become of the topic.
func showCreatedTopic(r *Request, body *wire.CreateTopic, created catalog.Outcome) error {
	values, _ := r.client.Policy.Create(wire.ScopeTopic, body.Options) // they passed the first time
	topic := &catalog.Topic{
		Target: catalog.Target{Topic: uint32(created.ID)}, Name: body.Name, CreatedAt: created.Time, Options: values,
		Partitions: slices.Repeat([]catalog.Partition{{Incarnation: created.Incarnation, CreatedAt: created.Time}}, int(body.Partitions)),
	}
	// Only where the partitions are is taken from the catalog, while it has them.
	if r.view = r.caller.Catalog.View(); r.view.Roster != nil && r.stream != nil {
		for id := range topic.Partitions {
			key := core.Key{Stream: r.stream.ID, Topic: topic.Topic, Partition: uint32(id), Incarnation: created.Incarnation}
			topic.Partitions[id].Placement = r.view.PlacementOf(key)
		}
	}
	return r.respond(new(r.describeTopic(topic, created.Op)))
}

// updateTopic has 0.11's rules in either dialect, for modules that serve that generation's clients.
func updateTopic(r *Request, body *wire.UpdateTopic) error {
	return r.updateTarget(&wire.Update{Scope: wire.ScopeTopic, Set: body.Options}, body.Name, wire.V011)
}

func update(r *Request, body *wire.Update) error {
	if body.Scope != wire.ScopeUser {
		return r.updateTarget(body, "", r.dialect)
	}
	patch, err := r.client.Policy.Update(body, nil, r.dialect)
	if err != nil {
		return err
	}
	return r.updateUser(body.User, patch.Name, patch.Status)
}

// updateTarget updates a stream or a topic. In 0.11 the name is not an option.
func (r *Request) updateTarget(body *wire.Update, name string, rules wire.Dialect) error {
	var current options.Values
	if r.topic != nil {
		current = r.topic.Options
	}
	patch, err := r.client.Policy.Update(body, current, rules)
	if err != nil {
		return err
	}
	return r.commit(catalog.Command{Update: &catalog.Update{Target: r.target(), Name: cmp.Or(name, patch.Name), Options: patch.Values}})
}

func describeOptions(r *Request, scope *wire.Scope) error {
	specs := r.client.Policy.Describe(*scope, r.dialect)
	return r.respond(&specs)
}

func createPartitions(r *Request, body *wire.Resize) error { return r.resize(body.Count, +1) }
func deletePartitions(r *Request, body *wire.Resize) error { return r.resize(body.Count, -1) }

func (r *Request) resize(count uint32, sign int) error {
	if count == 0 || count > maxPartitionsAtOnce {
		return wire.StatusTooManyPartitions
	}
	return r.commit(catalog.Command{Resize: &catalog.Resize{Target: r.target(), By: sign * int(count), Down: r.caller.NodesDown()}})
}

func settleResize(r *Request, _ *wire.Resize, resized catalog.Outcome) error {
	err := r.caller.Fence(resized)
	if r.topic != nil {
		for _, group := range r.topic.Groups {
			r.client.Groups.SettleEverywhere(r.caller, r.topic.GroupTarget(group))
		}
	}
	return err
}

func deleteSegments(r *Request, body *wire.DeleteSegments) error {
	if !r.topic.Has(body.Partition) {
		return wire.StatusPartitionNotFound
	}
	err := r.client.Retention.DeleteSegments(r.caller, r.topic, body.Partition, body.Count, r.identity())
	if errors.Is(err, wire.StatusWrongIncarnation) && r.dialect != wire.V011 {
		return wire.StatusPartitionChanged
	}
	if err == nil {
		r.commitAt(r.caller.Catalog.Position()) // clients take this reply for a catalog write's
	}
	return err
}
