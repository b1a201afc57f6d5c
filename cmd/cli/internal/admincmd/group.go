package admincmd

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type groupView struct {
	Stream  string `json:"stream"`
	Topic   string `json:"topic"`
	Name    string `json:"name"`
	ID      uint32 `json:"id"`
	Members uint32 `json:"member_count"`
	Lag     uint64 `json:"lag"`
	// Partitions is only in that of one group.
	Partitions []wire.PartitionLag `json:"partitions,omitzero"`
}

func (c *call) viewOfGroup(topic arg.Topic, group wire.Group) (groupView, error) {
	lag, err := c.broker.GroupLag(c.ctx, topic.Stream, topic.Name, group.Name)
	view := groupView{Stream: topic.Stream, Topic: topic.Name, Name: group.Name, ID: group.ID, Members: group.MemberCount, Partitions: lag.Partitions}
	for _, p := range lag.Partitions {
		view.Lag += p.Lag
	}
	return view, err
}

func (c *call) group() (groupView, error) {
	// A missing topic would pass for a missing group.
	if _, err := c.topicDetails(); err != nil {
		return groupView{}, err
	}
	group, err := c.broker.Group(c.ctx, c.topic.Stream, c.topic.Name, c.args[1])
	if err != nil {
		return groupView{}, err
	}
	return c.viewOfGroup(c.topic, group.Group)
}

// groups returns those of the topic that was named, or of its stream, or of all streams.
func (c *call) groups() (views []groupView, err error) {
	topics := []topicView{{Stream: c.topic.Stream, Name: c.topic.Name}}
	if c.topic.Name == "" {
		topics, err = c.topics(c.topic.Stream)
	} else {
		_, err = c.topicDetails()
	}
	if err != nil {
		return nil, err
	}
	var visited atomic.Int64
	defer kit.Progress(c.cmd, func(time.Duration) string { return fmt.Sprintf("read %d of %d topics", visited.Load(), len(topics)) })()
	views = []groupView{}
	for _, topic := range topics {
		groups, err := c.broker.Groups(c.ctx, topic.Stream, topic.Name)
		if err != nil && !isGone(err) {
			return nil, err
		}
		slices.SortFunc(groups, func(a, b wire.Group) int { return strings.Compare(a.Name, b.Name) })
		for _, group := range groups {
			if view, err := c.viewOfGroup(topic.path(), group); err == nil {
				view.Partitions = nil
				views = append(views, view)
			} else if !isGone(err) {
				return nil, err
			}
		}
		visited.Add(1)
	}
	return views, nil
}

func groupList() action {
	return action{
		use: "list [STREAM[/TOPIC]]", short: "List groups, with their lag", prints: true,
		example: `  galgo group list
  galgo group list shop/orders --json`,
		run: func(c *call) error {
			views, err := c.groups()
			if err != nil {
				return err
			}
			return show(c, views, func(t *kit.Table) {
				t.Row("TOPIC", "GROUP", "MEMBERS", "LAG")
				for _, g := range views {
					t.Row(arg.Topic{Stream: g.Stream, Name: g.Topic}, g.Name, g.Members, g.Lag)
				}
			})
		},
	}
}

func groupShow() action {
	return action{
		use: "show STREAM/TOPIC GROUP", short: "Show a group's place, lag and member in each partition", prints: true, alias: "lag",
		long: `Show a group's place in each partition. START is the oldest offset kept, END the
next to be written, and NEXT the one after the group's last commit. LAG counts
the messages that it has yet to commit.`,
		example: `  galgo group show shop/orders billing
  galgo group show shop/orders billing --json | jq .lag`,
		run: func(c *call) error {
			view, err := c.group()
			if err != nil {
				return err
			}
			return show(c, view, func(t *kit.Table) {
				t.Row("group", view.Name)
				t.Row("topic", c.topic)
				t.Row("members", view.Members)
				t.Row("lag", view.Lag)
				t.Row()
				t.Row("PARTITION", "START", "END", "NEXT", "LAG", "MEMBER")
				for _, p := range view.Partitions {
					t.Row(p.Partition, p.Start, p.End, p.Next, p.Lag, orNone(p.Member))
				}
			})
		},
	}
}

func groupCreate() action {
	return action{
		use: "create STREAM/TOPIC NAME", short: "Create a group, which starts at the oldest message",
		example: "  galgo group create shop/orders billing",
		run: func(c *call) error {
			_, err := c.broker.CreateGroup(c.ctx, c.topic.Stream, c.topic.Name, c.args[1])
			return c.done(err, "created group %s of %s", c.args[1], c.topic)
		},
	}
}

func groupDelete() action {
	return action{
		use: "delete STREAM/TOPIC GROUP", short: "Delete a group and its offsets, and stop its members", destroys: true,
		example: "  galgo group delete shop/orders billing",
		run: func(c *call) error {
			// Not by its lag, which an unavailable partition would hold up.
			group, err := c.broker.Group(c.ctx, c.topic.Stream, c.topic.Name, c.args[1])
			if err != nil {
				return err
			}
			what := fmt.Sprintf("group %s of %s", group.Name, c.topic)
			if err := c.confirm("delete "+what, "with its offsets and "+kit.Count(group.MemberCount, "member")); err != nil {
				return err
			}
			return c.done(c.broker.DeleteGroup(c.ctx, c.topic.Stream, c.topic.Name, group.Name), "deleted %s", what)
		},
	}
}
