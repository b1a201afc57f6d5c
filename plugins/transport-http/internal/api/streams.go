package api

import (
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func listStreams(c *call) ([]shape.Stream, error) {
	return ask(c, wire.CommandListStreams, nil, shape.StreamsOf)
}

func getStream(c *call) (shape.StreamDetails, error) {
	return find(c, wire.CommandGetStream, &c.topic.Stream, shape.StreamDetailsOf, c.theStream())
}

func createStream(c *call, body *shape.CreateStream) (created shape.StreamDetails, err error) {
	request, err := body.Wire()
	if c.name = body.Name; err != nil {
		return created, err
	}
	created, err = ask(c, wire.CommandCreateStream, request, shape.StreamDetailsOf)
	return created, c.blameOptions(err, wire.ScopeStream, request.Options, nil)
}

func updateStream(c *call, patch *shape.Patch) (nothing, error) {
	return c.update(wire.ScopeStream, *patch)
}

func onStream(command wire.Command) handler {
	return bare(func(c *call) (nothing, error) { return c.change(command, &c.topic.Stream) })
}

func listTopics(c *call) ([]shape.Topic, error) {
	return ask(c, wire.CommandListTopics, &c.topic.Stream, shape.TopicsOf)
}

func getTopic(c *call) (shape.TopicDetails, error) {
	return find(c, wire.CommandGetTopic, &c.topic, shape.TopicDetailsOf, c.theTopic())
}

func createTopic(c *call, body *shape.CreateTopic) (created shape.TopicDetails, err error) {
	request, err := body.Wire(c.topic.Stream)
	if c.name = body.Name; err != nil {
		return created, err
	}
	created, err = ask(c, wire.CommandCreateTopic, request, shape.TopicDetailsOf)
	return created, c.blameOptions(err, wire.ScopeTopic, request.Options, nil)
}

func updateTopic(c *call, patch *shape.Patch) (nothing, error) {
	return c.update(wire.ScopeTopic, *patch)
}

func onTopic(command wire.Command) handler {
	return bare(func(c *call) (nothing, error) { return c.change(command, &c.topic) })
}

func resize(command wire.Command) func(*call, *shape.PartitionsCount) (nothing, error) {
	return func(c *call, by *shape.PartitionsCount) (nothing, error) {
		return c.change(command, &wire.Resize{TopicRef: c.topic, Count: by.Count})
	}
}

func deleteSegments(c *call, query *shape.SegmentsCount) (nothing, error) {
	c.partition = c.item.ID
	return c.change(wire.CommandDeleteSegments, &wire.DeleteSegments{PartitionRef: wire.PartitionRef{TopicRef: c.topic, Partition: c.partition}, Count: query.Count})
}

func listGroups(c *call) ([]shape.Group, error) {
	return ask(c, wire.CommandListGroups, &c.topic, shape.GroupsOf)
}

func getGroup(c *call) (shape.GroupDetails, error) {
	return find(c, wire.CommandGetGroup, &wire.GroupRef{TopicRef: c.topic, Group: c.item}, shape.GroupDetailsOf, c.theGroup())
}

func createGroup(c *call, body *shape.CreateGroup) (shape.GroupDetails, error) {
	request, err := body.Wire(c.topic)
	if c.name = body.Name; err != nil {
		return shape.GroupDetails{}, err
	}
	return ask(c, wire.CommandCreateGroup, request, shape.GroupDetailsOf)
}

func deleteGroup(c *call) (nothing, error) {
	return c.change(wire.CommandDeleteGroup, &wire.GroupRef{TopicRef: c.topic, Group: c.item})
}
