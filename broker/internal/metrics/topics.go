package metrics

import (
	"iter"

	"github.com/prometheus/client_golang/prometheus"
)

// Topic sums up the partitions of a topic that this node leads, so the figures
// of a cluster's nodes add up to the whole.
type Topic struct {
	Stream, Name string
	// Written counts the messages since its creation or purge, and Kept those that retention has left.
	Written, Kept, Bytes uint64
	Groups               []Group
}

// Group is a consumer group's place in those partitions.
type Group struct {
	Name string
	Lag  uint64
	// Members is the whole group's.
	Members int
}

// AddTopics adds the metrics of topics and groups. The first maxNamed of each
// keep their names, so all should yield the same order each time.
func (r *Registry) AddTopics(all iter.Seq[Topic]) {
	surveys := &surveyor{topics: all}
	r.topics.MustRegister(collect(func(out sink) {
		topics, inTime := surveys.await()
		out.gauge("galgo_partitions_responsive", "0 if the partitions that this node leads did not answer this scrape in time.", oneIf(inTime))
		ofTopic := func(name, help string) func(float64, ...string) {
			return out.family(prometheus.GaugeValue, name, help, "stream", "topic")
		}
		written := ofTopic("galgo_topic_written_messages", "Messages written since the topic was created or purged, to the partitions that this node leads.")
		kept := ofTopic("galgo_topic_messages", "Messages kept, in the partitions that this node leads.")
		bytes := ofTopic("galgo_topic_size_bytes", "Bytes of the batches kept, here or tiered, in the partitions that this node leads.")
		lag := out.family(prometheus.GaugeValue, "galgo_group_lag_messages",
			"Kept messages after a group's stored offsets, in the partitions that this node leads.", "stream", "topic", "group")
		members := out.family(prometheus.GaugeValue, "galgo_group_members", "Members of a group, on all nodes.", "stream", "topic", "group")

		giveTopic := func(t Topic) {
			written(float64(t.Written), t.Stream, t.Name)
			kept(float64(t.Kept), t.Stream, t.Name)
			bytes(float64(t.Bytes), t.Stream, t.Name)
		}
		giveGroup := func(t Topic, g Group) {
			lag(float64(g.Lag), t.Stream, t.Name, g.Name)
			members(float64(g.Members), t.Stream, t.Name, g.Name)
		}
		var topicCount, groupCount int
		var otherTopics Topic
		var otherGroups Group
		for _, t := range topics {
			if topicCount++; topicCount <= maxNamed {
				giveTopic(t)
			} else {
				otherTopics = Topic{Written: otherTopics.Written + t.Written, Kept: otherTopics.Kept + t.Kept, Bytes: otherTopics.Bytes + t.Bytes}
			}
			for _, g := range t.Groups {
				if groupCount++; groupCount <= maxNamed {
					giveGroup(t, g)
				} else {
					otherGroups = Group{Lag: otherGroups.Lag + g.Lag, Members: otherGroups.Members + g.Members}
				}
			}
		}
		if topicCount > maxNamed {
			giveTopic(otherTopics)
		}
		if groupCount > maxNamed {
			giveGroup(Topic{}, otherGroups)
		}
	}))
}
