package floor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

var fence = wire.Fence{Incarnation: 1, MetadataOp: 1}

type topic struct {
	details    wire.TopicDetails
	partitions []*partition
}

// pretend answers what a client asks before and after the measured requests.
func (c *connection) pretend() error {
	t := c.topic.Load()
	switch command := c.request.Command(); {
	case command == wire.CommandPing || command == wire.CommandLogout || command == wire.CommandDeleteStream:
		return c.reply(nil)
	case command == wire.CommandCancel:
		return nil
	case command == wire.CommandLogin || command == wire.CommandBind:
		return c.reply(&wire.LoggedIn{Session: 1, Dialect: wire.V012, ServerVersion: "floor"})
	case command == wire.CommandClusterMetadata:
		return c.reply(&wire.Cluster{Name: "floor", Nodes: []wire.Node{{Name: "floor", Host: "127.0.0.1", TCP: c.port}}})
	case command == wire.CommandCreateStream:
		return c.reply(&wire.StreamDetails{Stream: wire.Stream{Name: "floor"}})
	case command == wire.CommandCreateTopic && t == nil:
		return c.createTopic()
	case command == wire.CommandGetTopic && t != nil:
		return c.reply(&t.details)
	case command == wire.CommandRoute && t != nil:
		return c.reply(&wire.Route{Incarnation: fence.Incarnation, MetadataOp: fence.MetadataOp, Partitions: t.details.PartitionCount})
	case command == wire.CommandDeleteTopic && t != nil:
		return c.deleteTopic(t)
	}
	return wire.StatusFeatureUnavailable
}

func (c *connection) createTopic() error {
	var create wire.CreateTopic
	if err := wire.Decode(c.body, wire.V012, &create); err != nil {
		return err
	}
	persisted := slices.ContainsFunc(create.Options, func(o wire.Option) bool {
		return o.Key == "durability" && string(o.Value.Bytes) == "persisted"
	})
	t := &topic{details: wire.TopicDetails{Topic: wire.Topic{Name: create.Name, PartitionCount: create.Partitions}}}
	for id := range create.Partitions {
		file, err := os.Create(filepath.Join(c.dir, fmt.Sprintf("%d.log", id)))
		if err != nil {
			return err
		}
		t.partitions = append(t.partitions, &partition{file: file, persisted: persisted, bounds: []bound{{}}})
		t.details.Partitions = append(t.details.Partitions, wire.Partition{ID: id, Fence: fence})
	}
	c.topic.Store(t)
	return c.reply(&t.details)
}

func (c *connection) deleteTopic(t *topic) error {
	c.topic.Store(nil)
	for _, p := range t.partitions {
		if err := errors.Join(p.file.Close(), os.Remove(p.file.Name())); err != nil {
			return err
		}
	}
	return c.reply(nil)
}

func (s *server) partition(id uint32) (*partition, error) {
	if t := s.topic.Load(); t != nil && id < t.details.PartitionCount {
		return t.partitions[id], nil
	}
	return nil, wire.StatusPartitionNotFound
}
