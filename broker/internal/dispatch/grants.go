package dispatch

import (
	"slices"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// grantsOf turns permissions, which name ids, into grants, which name
// incarnations. Nobody may give a right that they lack.
func (r *Request) grantsOf(permissions *wire.Permissions) ([]module.Grant, error) {
	if permissions == nil {
		return nil, nil
	}
	var grants []module.Grant
	held := true
	give := func(rights wire.Rights, over catalog.Target) {
		for right := wire.ManageServers; right <= wire.SendMessages; right <<= 1 {
			held = held && (rights&right == 0 || r.holds(right, over))
		}
		grants = append(grants, module.Grant{Stream: over.StreamIncarnation, Topic: over.TopicIncarnation, Rights: rights})
	}
	give(permissions.Global, catalog.Target{})
	for _, onStream := range permissions.Streams {
		stream := r.view.Streams.ByID(onStream.ID)
		if stream == nil {
			return nil, wire.StatusStreamNotFound
		}
		give(onStream.Rights, stream.Target())
		for _, onTopic := range onStream.Topics {
			topic := stream.Topics.ByID(onTopic.ID)
			if topic == nil {
				return nil, wire.StatusTopicNotFound
			}
			give(onTopic.Rights, topic.Target)
		}
	}
	if !held {
		return nil, wire.StatusUnauthorized
	}
	return grants, nil
}

// permissionsOf is the reverse. It leaves out the grants on what has been deleted.
func permissionsOf(view *catalog.View, grants []module.Grant) *wire.Permissions {
	if grants == nil {
		return nil
	}
	rights := map[[2]uint64]wire.Rights{}
	for _, grant := range grants {
		rights[[2]uint64{grant.Stream, grant.Topic}] |= grant.Rights
	}
	permissions := &wire.Permissions{Global: rights[[2]uint64{}]}
	for stream := range view.Streams.All() {
		if !slices.ContainsFunc(grants, func(g module.Grant) bool { return g.Stream == stream.Incarnation }) {
			continue
		}
		onStream := wire.StreamPermissions{ID: stream.ID, Rights: rights[[2]uint64{stream.Incarnation}] &^ (wire.ManageStreams - 1)}
		for topic := range stream.Topics.All() {
			if onTopic, granted := rights[[2]uint64{stream.Incarnation, topic.TopicIncarnation}]; granted {
				onStream.Topics = append(onStream.Topics, wire.TopicPermissions{ID: topic.Topic, Rights: onTopic &^ (wire.ManageTopics - 1)})
			}
		}
		permissions.Streams = append(permissions.Streams, onStream)
	}
	return permissions
}

func topicByIncarnation(stream *catalog.Stream, incarnation uint64) *catalog.Topic {
	for topic := range stream.Topics.All() {
		if topic.TopicIncarnation == incarnation {
			return topic
		}
	}
	return nil
}
