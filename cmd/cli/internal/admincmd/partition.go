package admincmd

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type partitionView struct {
	Partition uint32 `json:"partition"`
	Messages  uint64 `json:"messages"`
	Bytes     uint64 `json:"bytes"`
	Segments  uint32 `json:"segments"`
	// NewestOffset is nil while it has no message.
	NewestOffset *uint64 `json:"newest_offset"`
	Replicas     int     `json:"replicas"`
	InSync       int     `json:"in_sync"`
}

func viewOfPartition(p wire.Partition) partitionView {
	view := partitionView{Partition: p.ID, Messages: p.Messages, Bytes: p.Bytes, Segments: p.Segments, Replicas: len(p.Members), InSync: len(p.InSync)}
	if p.Messages > 0 {
		view.NewestOffset = &p.CurrentOffset
	}
	return view
}

func tabulatePartitions(t *kit.Table, partitions []partitionView) {
	t.Row("PARTITION", "MESSAGES", "SIZE", "SEGMENTS", "NEWEST_OFFSET", "IN_SYNC")
	for _, p := range partitions {
		t.Row(p.Partition, p.Messages, size(p.Bytes), p.Segments, orNone(p.NewestOffset), fmt.Sprintf("%d/%d", p.InSync, p.Replicas))
	}
}

func orNone[N uint32 | uint64](n *N) string {
	if n == nil {
		return ""
	}
	return fmt.Sprint(*n)
}

func partitionList() action {
	return action{
		use: "list STREAM/TOPIC", short: "List a topic's partitions", prints: true,
		example: "  galgo partition list shop/orders",
		run: func(c *call) error {
			topic, err := c.topicDetails()
			if err != nil {
				return err
			}
			views := viewsOf(topic.Partitions, viewOfPartition)
			return show(c, views, func(t *kit.Table) { tabulatePartitions(t, views) })
		},
	}
}

// resizing has a flag for the count, as an argument could be taken for a partition's number.
func resizing(a action, run func(c *call, topic wire.TopicDetails, count uint32) error) action {
	var text string
	var count uint32
	a.flags = func(cmd *cobra.Command, _ *kit.Connection) {
		cmd.Flags().StringVarP(&text, "count", "n", "1", "change the number of partitions by `N`")
	}
	a.check = func(*call) (err error) {
		count, err = arg.Number("--count", text, 1)
		return err
	}
	a.run = func(c *call) error {
		topic, err := c.topicDetails()
		if err != nil {
			return err
		}
		return run(c, topic, count)
	}
	return a
}

func (c *call) place() config.Place { return config.Place{Stream: c.topic.Stream, Topic: c.topic.Name} }

// resized also owns up to a failure halfway, since a large change takes several requests.
func (c *call) resized(err error, from, by, to uint32) error {
	if err != nil && by > inventory.MaxPartitionsAtOnce {
		return fmt.Errorf("%w; a part of the change may have been made, which `galgo topic list` shows", err)
	}
	return c.done(err, "changed the partitions of %s from %d to %d; most keys now belong to another one", c.topic, from, to)
}

func partitionAdd() action {
	return resizing(action{
		use: "add STREAM/TOPIC", short: "Add partitions to a topic",
		long:    "Add partitions to a topic. New messages with a key may then go to another partition than the old ones.",
		example: "  galgo partition add shop/orders --count 4",
	}, func(c *call, topic wire.TopicDetails, count uint32) error {
		if total := topic.PartitionCount + count; total > arg.MaxPartitions {
			return fmt.Errorf("%s would have %d partitions, and a broker has at most %d", c.topic, total, arg.MaxPartitions)
		}
		return c.resized(inventory.InPortions(c.ctx, c.broker.CreatePartitions, c.place(), count), topic.PartitionCount, count, topic.PartitionCount+count)
	})
}

func partitionRemove() action {
	return resizing(action{
		use: "remove STREAM/TOPIC", short: "Delete a topic's highest partitions, with their messages", destroys: true,
		example: "  galgo partition remove shop/orders --count 2",
	}, func(c *call, topic wire.TopicDetails, count uint32) error {
		if count >= topic.PartitionCount {
			return fmt.Errorf("%s has %s, and must keep one; `galgo topic delete` deletes it whole", c.topic, kit.Count(topic.PartitionCount, "partition"))
		}
		left, messages := topic.PartitionCount-count, uint64(0)
		for _, p := range topic.Partitions {
			if p.ID >= left {
				messages += p.Messages
			}
		}
		if err := c.confirm(fmt.Sprintf("delete the highest %s of topic %s", kit.Count(count, "partition"), c.topic), "with "+kit.Count(messages, "message")); err != nil {
			return err
		}
		return c.resized(inventory.InPortions(c.ctx, c.broker.DeletePartitions, c.place(), count), topic.PartitionCount, count, left)
	})
}

func partitionTrim() action {
	var text string
	var id, count uint32
	return action{
		use: "trim STREAM/TOPIC PARTITION", short: "Drop a partition's oldest sealed segments", destroys: true,
		long: `Drop a partition's oldest sealed segments, whether or not they have been read.
The segment that is being written stays, and other messages keep their offsets.`,
		example: "  galgo partition trim shop/orders 0 --segments 3",
		flags: func(cmd *cobra.Command, _ *kit.Connection) {
			cmd.Flags().StringVar(&text, "segments", "1", "drop up to `N` segments")
		},
		check: func(c *call) (err error) {
			if id, err = arg.Number("PARTITION", c.args[1], 0); err == nil {
				count, err = arg.Number("--segments", text, 1)
			}
			return err
		},
		run: func(c *call) error {
			topic, err := c.topicDetails()
			if err != nil {
				return err
			}
			i := slices.IndexFunc(topic.Partitions, func(p wire.Partition) bool { return p.ID == id })
			if i < 0 {
				return c.noPartition(id, len(topic.Partitions))
			}
			sealed := min(count, max(topic.Partitions[i].Segments, 1)-1)
			if sealed == 0 {
				return c.done(nil, "partition %d of %s has no sealed segment; `galgo topic purge` drops every message", id, c.topic)
			}
			what := fmt.Sprintf("the oldest %s of partition %d of %s", kit.Count(sealed, "segment"), id, c.topic)
			if err := c.confirm("drop "+what, "read or not"); err != nil {
				return err
			}
			return c.done(c.broker.DeleteSegments(c.ctx, c.topic.Stream, c.topic.Name, id, sealed), "dropped %s", what)
		},
	}
}

func (c *call) noPartition(id uint32, has int) error {
	return kit.Failf(kit.ExitNotFound, "there is no partition %d: %s has %s, numbered from 0", id, c.topic, kit.Count(has, "partition"))
}
