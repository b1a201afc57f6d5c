package admincmd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type streamView struct {
	Name       string    `json:"name"`
	ID         uint32    `json:"id"`
	CreatedAt  time.Time `json:"created_at"`
	TopicCount uint32    `json:"topic_count"`
	Messages   uint64    `json:"messages"`
	Bytes      uint64    `json:"bytes"`
	// Topics is only in that of one stream.
	Topics []topicView `json:"topics,omitzero"`
}

func viewOfStream(s wire.Stream) streamView {
	return streamView{Name: s.Name, ID: s.ID, CreatedAt: timeOf(s.CreatedAt), TopicCount: s.TopicCount, Messages: s.Messages, Bytes: s.Bytes}
}

func (c *call) streams() ([]wire.Stream, error) {
	streams, err := c.broker.Streams(c.ctx)
	slices.SortFunc(streams, func(a, b wire.Stream) int { return strings.Compare(a.Name, b.Name) })
	return streams, err
}

func streamList() action {
	return action{
		use: "list", short: "List the streams", prints: true,
		example: `  galgo stream list
  galgo stream list --json`,
		run: func(c *call) error {
			streams, err := c.streams()
			if err != nil {
				return err
			}
			views := viewsOf(streams, viewOfStream)
			return show(c, views, func(t *kit.Table) {
				t.Row("STREAM", "TOPICS", "MESSAGES", "SIZE", "CREATED")
				for _, s := range views {
					t.Row(s.Name, s.TopicCount, s.Messages, size(s.Bytes), kit.Time(s.CreatedAt))
				}
			})
		},
	}
}

func streamShow() action {
	return action{
		use: "show STREAM", short: "Show a stream and its topics", prints: true,
		example: "  galgo stream show shop",
		run: func(c *call) error {
			stream, err := c.broker.Stream(c.ctx, c.args[0])
			if err != nil {
				return err
			}
			view := viewOfStream(stream.Stream)
			view.Topics = viewsOfTopics(stream.Name, stream.Topics)
			return show(c, view, func(t *kit.Table) {
				t.Row("stream", view.Name)
				t.Row("id", view.ID)
				t.Row("created", kit.Time(view.CreatedAt))
				t.Row("messages", view.Messages)
				t.Row("size", size(view.Bytes))
				t.Row()
				tabulateTopics(t, view.Topics)
			})
		},
	}
}

// checkNewStream refuses what is most likely meant as a topic.
func checkNewStream(c *call) error {
	if name := c.args[len(c.args)-1]; strings.Contains(name, "/") {
		return kit.Usagef("%q would be read as STREAM/TOPIC; choose a name without a slash, or use `galgo topic`", name)
	}
	return nil
}

func streamCreate() action {
	return action{
		use: "create NAME", short: "Create an empty stream", check: checkNewStream,
		example: "  galgo stream create shop",
		run: func(c *call) error {
			_, err := c.broker.CreateStream(c.ctx, c.args[0])
			return c.done(err, "created stream %s", c.args[0])
		},
	}
}

func streamRename() action {
	return action{
		use: "rename STREAM NAME", short: "Give a stream another name", check: checkNewStream,
		long:    "Give a stream another name. Clients that use the old one fail from then on.",
		example: "  galgo stream rename shop store",
		run: func(c *call) error {
			return c.done(c.broker.RenameStream(c.ctx, c.args[0], c.args[1]), "renamed stream %s to %s", c.args[0], c.args[1])
		},
	}
}

func (c *call) confirmForStream(verb, loss string) error {
	stream, err := c.broker.Stream(c.ctx, c.args[0])
	if err != nil {
		return err
	}
	return c.confirm(verb+" stream "+stream.Name, fmt.Sprintf(loss, kit.Count(stream.TopicCount, "topic"), kit.Count(stream.Messages, "message")))
}

func streamPurge() action {
	return action{
		use: "purge STREAM", short: "Drop the messages and stored offsets of all its topics", destroys: true,
		example: "  galgo stream purge staging",
		run: func(c *call) error {
			if err := c.confirmForStream("purge", "which drops %[2]s and all stored offsets in %[1]s"); err != nil {
				return err
			}
			return c.done(c.broker.PurgeStream(c.ctx, c.args[0]), "purged stream %s", c.args[0])
		},
	}
}

func streamDelete() action {
	return action{
		use: "delete STREAM", short: "Delete a stream, with its topics and their messages", destroys: true,
		example: `  galgo stream delete staging
  galgo stream delete staging --yes`,
		run: func(c *call) error {
			if err := c.confirmForStream("delete", "with %s and %s"); err != nil {
				return err
			}
			return c.done(c.broker.DeleteStream(c.ctx, c.args[0]), "deleted stream %s", c.args[0])
		},
	}
}
