package consumecmd

import (
	"context"
	"slices"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/sdk/client"
)

// window has the bounds that a consumer cannot keep by itself: --from end, and --until.
type window struct {
	until arg.Position
	// newest has the offset of the one old message that each partition starts with.
	newest map[uint32]uint64
	// open has the partitions that have yet to reach until, and is nil with no until.
	open map[uint32]bool
}

func (c *consumption) newWindow(ctx context.Context) (*window, error) {
	w := &window{until: c.until, newest: map[uint32]uint64{}}
	if c.until.Kind != arg.First {
		w.open = map[uint32]bool{}
	} else if c.from.Kind != arg.End {
		return w, nil
	}
	topic, err := c.broker.Topic(ctx, c.topic.Stream, c.topic.Name)
	for _, p := range topic.Partitions {
		if c.from.Kind == arg.End && p.Messages > 0 {
			w.newest[p.ID] = p.CurrentOffset
		}
		if w.open != nil && (len(c.partitions) == 0 || slices.Contains(c.partitions, p.ID)) {
			w.open[p.ID] = true
		}
	}
	return w, err
}

func (w *window) admits(m *client.Message) bool {
	if newest, isFirst := w.newest[m.Partition]; isFirst {
		if delete(w.newest, m.Partition); m.Offset == newest {
			return false
		}
	}
	if w.until.Kind == arg.AtOffset && m.Offset >= w.until.Offset || w.until.Kind == arg.AtTime && !m.Time.Before(w.until.Time) {
		delete(w.open, m.Partition)
		return false
	}
	return true
}

func (w *window) isPassed() bool { return w.open != nil && len(w.open) == 0 }
