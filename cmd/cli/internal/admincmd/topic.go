package admincmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type topicView struct {
	Stream         string            `json:"stream"`
	Name           string            `json:"name"`
	ID             uint32            `json:"id"`
	CreatedAt      time.Time         `json:"created_at"`
	PartitionCount uint32            `json:"partition_count"`
	Messages       uint64            `json:"messages"`
	Bytes          uint64            `json:"bytes"`
	Options        inventory.Options `json:"options"`
	// Partitions is only in that of one topic.
	Partitions []partitionView `json:"partitions,omitzero"`
}

func (v topicView) path() arg.Topic { return arg.Topic{Stream: v.Stream, Name: v.Name} }

func viewOfTopic(stream string, t wire.Topic) topicView {
	return topicView{
		Stream: stream, Name: t.Name, ID: t.ID, CreatedAt: timeOf(t.CreatedAt), PartitionCount: t.PartitionCount,
		Messages: t.Messages, Bytes: t.Bytes, Options: inventory.OptionsOf(t.Options, t.Derived),
	}
}

func viewsOfTopics(stream string, topics []wire.Topic) []topicView {
	slices.SortFunc(topics, func(a, b wire.Topic) int { return strings.Compare(a.Name, b.Name) })
	return viewsOf(topics, func(t wire.Topic) topicView { return viewOfTopic(stream, t) })
}

func tabulateTopics(t *kit.Table, topics []topicView) {
	t.Row("TOPIC", "PARTITIONS", "MESSAGES", "SIZE", "DURABILITY", "EXPIRY", "MAX_SIZE")
	for _, v := range topics {
		t.Row(v.path(), v.PartitionCount, v.Messages, size(v.Bytes), v.Options["durability"], v.Options[inventory.MessageExpiry], v.Options[inventory.MaxTopicSize])
	}
}

// topics returns those of a stream, or with no name, all that the user may list.
func (c *call) topics(stream string) ([]topicView, error) {
	if stream != "" {
		topics, err := c.broker.Topics(c.ctx, stream)
		return viewsOfTopics(stream, topics), err
	}
	streams, err := c.streams()
	all := []topicView{}
	for _, s := range streams {
		switch topics, err := c.topics(s.Name); {
		case errors.Is(err, wire.StatusUnauthorized):
			c.say("left out stream %s, whose topics you may not list", s.Name)
		case err != nil && !isGone(err):
			return nil, err
		default:
			all = append(all, topics...)
		}
	}
	return all, err
}

// isGone says whether a thing that was just listed has been deleted since.
func isGone(err error) bool {
	return errors.Is(err, wire.StatusStreamNotFound) || errors.Is(err, wire.StatusTopicNotFound) ||
		errors.Is(err, wire.StatusGroupNotFound) || errors.Is(err, wire.StatusNotFound)
}

func (c *call) topicDetails() (wire.TopicDetails, error) {
	return c.broker.Topic(c.ctx, c.topic.Stream, c.topic.Name)
}

func topicList() action {
	return action{
		use: "list [STREAM]", short: "List the topics of all streams, or of one", prints: true,
		example: `  galgo topic list
  galgo topic list shop --json`,
		run: func(c *call) error {
			topics, err := c.topics(c.optional(0))
			if err != nil {
				return err
			}
			return show(c, topics, func(t *kit.Table) { tabulateTopics(t, topics) })
		},
	}
}

func topicShow() action {
	return action{
		use: "show STREAM/TOPIC", short: "Show a topic's options and partitions", prints: true,
		example: "  galgo topic show shop/orders",
		run: func(c *call) error {
			topic, err := c.topicDetails()
			if err != nil {
				return err
			}
			view, given := viewOfTopic(c.topic.Stream, topic.Topic), inventory.OptionsOf(topic.Options)
			view.Partitions = viewsOf(topic.Partitions, viewOfPartition)
			return show(c, view, func(t *kit.Table) {
				t.Row("topic", c.topic)
				t.Row("id", view.ID)
				t.Row("created", kit.Time(view.CreatedAt))
				t.Row("messages", view.Messages)
				t.Row("size", size(view.Bytes))
				t.Row()
				t.Row("OPTION", "VALUE", "FROM")
				for _, key := range view.Options.Keys() {
					from := "broker"
					if given[key] != "" {
						from = "topic"
					}
					t.Row(key, view.Options[key], from)
				}
				t.Row()
				tabulatePartitions(t, view.Partitions)
			})
		},
	}
}

func topicRename() action {
	var name string
	return action{
		use: "rename STREAM/TOPIC NAME", short: "Give a topic another name in its stream",
		long:    "Give a topic another name in its stream. Clients that use the old one fail from then on.",
		example: "  galgo topic rename shop/orders orders-2025",
		check: func(c *call) error {
			name = c.args[1]
			if full, err := arg.ParseTopic(name); err == nil {
				if name = full.Name; full.Stream != c.topic.Stream {
					return kit.Usagef("a topic cannot move to another stream; write a name alone, or one in %s", c.topic.Stream)
				}
			}
			return nil
		},
		run: func(c *call) error {
			err := c.broker.RenameTopic(c.ctx, c.topic.Stream, c.topic.Name, name)
			return c.done(err, "renamed topic %s to %s", c.topic, arg.Topic{Stream: c.topic.Stream, Name: name})
		},
	}
}

func (c *call) confirmForTopic(verb, loss string) error {
	topic, err := c.topicDetails()
	if err != nil {
		return err
	}
	return c.confirm(verb+" topic "+c.topic.String(), fmt.Sprintf(loss, kit.Count(topic.Messages, "message")))
}

func topicPurge() action {
	return action{
		use: "purge STREAM/TOPIC", short: "Drop a topic's messages and stored offsets", destroys: true,
		long:    "Drop a topic's messages and stored offsets. Offsets start again at 0; options, groups and grants stay.",
		example: "  galgo topic purge shop/orders",
		run: func(c *call) error {
			if err := c.confirmForTopic("purge", "which drops %s and all stored offsets"); err != nil {
				return err
			}
			return c.done(c.broker.PurgeTopic(c.ctx, c.topic.Stream, c.topic.Name), "purged topic %s", c.topic)
		},
	}
}

func topicDelete() action {
	return action{
		use: "delete STREAM/TOPIC", short: "Delete a topic, with its messages, groups and grants", destroys: true,
		example: `  galgo topic delete shop/orders
  galgo topic delete shop/orders --yes`,
		run: func(c *call) error {
			if err := c.confirmForTopic("delete", "with %s"); err != nil {
				return err
			}
			return c.done(c.broker.DeleteTopic(c.ctx, c.topic.Stream, c.topic.Name), "deleted topic %s", c.topic)
		},
	}
}
