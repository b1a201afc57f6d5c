package floor

import (
	"errors"
	"os"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

var fence = wire.Fence{Incarnation: 1, MetadataOp: 1}

type topic struct {
	name       string
	partitions []*partition
}

// pretend answers what a client asks before and after the measured requests.
func (c *connection) pretend() error {
	switch c.request.Command() {
	case wire.CommandPing, wire.CommandLogout, wire.CommandSnapshot:
		return c.reply(nil)
	case wire.CommandCancel:
		return nil
	case wire.CommandLogin, wire.CommandBind:
		c.dialect, _ = wire.PeekDialect(c.body)
		return c.reply(&wire.LoggedIn{Session: 1, Dialect: c.dialect, ServerVersion: "floor"})
	case wire.CommandClusterMetadata:
		return c.reply(&wire.Cluster{Name: "single-node", Nodes: []wire.Node{{Name: "floor", Host: "127.0.0.1", TCP: c.port}}})
	case wire.CommandStats:
		return c.reply(&wire.Stats{ServerVersion: "floor"})
	}
	body, err := c.catalog()
	if err != nil {
		return err
	}
	return c.reply(body)
}

// catalog answers the requests about streams and topics.
func (c *connection) catalog() (wire.Body, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var stream wire.Identifier // with which most of the bodies start
	_ = wire.Decode(c.body, c.dialect, &stream)
	switch command, t := c.request.Command(), c.streams[stream.Name]; {
	case command == wire.CommandListStreams:
		var list wire.StreamList
		for name := range c.streams {
			list = append(list, wire.Stream{ID: uint32(len(list)), Name: name})
		}
		return &list, nil
	case command == wire.CommandCreateStream:
		var create wire.CreateStream
		err := wire.Decode(c.body, c.dialect, &create)
		c.streams[create.Name] = nil
		return &wire.StreamDetails{Stream: wire.Stream{Name: create.Name}}, err
	case command == wire.CommandDeleteStream:
		delete(c.streams, stream.Name)
		return nil, t.remove()
	case command == wire.CommandCreateTopic && t == nil:
		return c.createTopic()
	case command == wire.CommandGetTopic && t != nil:
		return t.details(), nil
	case command == wire.CommandRoute && t != nil:
		return &wire.Route{Incarnation: fence.Incarnation, MetadataOp: fence.MetadataOp, Partitions: uint32(len(t.partitions))}, nil
	case command == wire.CommandDeleteTopic && t != nil:
		c.streams[stream.Name] = nil
		return nil, t.remove()
	}
	return nil, wire.StatusFeatureUnavailable
}

func (c *connection) createTopic() (wire.Body, error) {
	var create wire.CreateTopic
	if err := wire.Decode(c.body, c.dialect, &create); err != nil {
		return nil, err
	}
	persisted := slices.ContainsFunc(create.Options, func(o wire.Option) bool {
		return o.Key == "durability" && string(o.Value.Bytes) == "persisted"
	})
	t := &topic{name: create.Name}
	for range create.Partitions {
		file, err := os.CreateTemp(c.dir, "*.log")
		if err != nil {
			return nil, err
		}
		t.partitions = append(t.partitions, &partition{file: file, persisted: persisted, bounds: []bound{{}}})
	}
	c.streams[create.Stream.Name] = t
	return t.details(), nil
}

func (t *topic) details() *wire.TopicDetails {
	details := &wire.TopicDetails{Topic: wire.Topic{Name: t.name, PartitionCount: uint32(len(t.partitions))}}
	for id, p := range t.partitions {
		_, _, messages := p.find(0)
		details.Messages += messages
		details.Partitions = append(details.Partitions, wire.Partition{ID: uint32(id), Messages: messages, Fence: fence})
	}
	return details
}

func (t *topic) remove() (err error) {
	if t == nil {
		return nil
	}
	for _, p := range t.partitions {
		err = errors.Join(err, p.file.Close(), os.Remove(p.file.Name()))
	}
	return err
}

func (s *server) partition(stream wire.Identifier, id uint32) (*partition, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if t := s.streams[stream.Name]; t != nil && int(id) < len(t.partitions) {
		return t.partitions[id], nil
	}
	return nil, wire.StatusPartitionNotFound
}
