package admincmd

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type resetView struct {
	DryRun bool `json:"dry_run"`
	// Time is what --to came to, if it was a time or an age.
	Time       time.Time  `json:"time,omitzero"`
	Skipped    uint64     `json:"skipped"`
	Repeated   uint64     `json:"repeated"`
	Partitions []moveView `json:"partitions"`
}

// moveView has the offsets that a group reads next, before and after.
type moveView struct {
	Partition uint32 `json:"partition"`
	From      uint64 `json:"from"`
	To        uint64 `json:"to"`
	Lag       uint64 `json:"lag"`
}

func (v resetView) effect() string {
	return fmt.Sprintf("so that it skips %s and reads %d again", kit.Count(v.Skipped, "message"), v.Repeated)
}

func groupReset() action {
	var (
		to         string
		partitions arg.Partitions
		reset      client.GroupReset
	)
	return action{
		use: "reset STREAM/TOPIC GROUP", short: "Set what a group reads next", prints: true, destroys: true,
		long: `Set what a group reads next. Its members may stay connected.

--to is first, end (only new messages), an offset, a time such as
2026-03-01T09:30:00Z or "2026-03-01 09:30" (local), or an age such as 15m or 2d.
A place outside the kept messages means their nearer end.`,
		example: `  galgo group reset shop/orders billing --to 2h --dry-run
  galgo group reset shop/orders billing --to "2026-03-01 09:30"
  galgo group reset shop/orders billing --to 1200 --partition 3 --yes`,
		flags: func(cmd *cobra.Command, connection *kit.Connection) {
			cmd.Flags().StringVar(&to, "to", "", "move to `first|end|OFFSET|TIME`")
			cmd.Flags().VarP(&partitions, "partition", "p", "move only the partitions in this `LIST`, such as 0,4-7")
			cmd.Flags().Bool("dry-run", false, "print the moves, and change nothing")
			_ = cmd.RegisterFlagCompletionFunc("to", kit.CompleteWords("first", "end"))
			_ = cmd.RegisterFlagCompletionFunc("partition", connection.Complete(arg.PartitionIDs))
		},
		check: func(c *call) (err error) {
			if to == "" {
				return kit.Usagef("--to is missing; give first, end, an offset, %s", arg.TimeExamples)
			}
			position, ok := arg.ParsePosition(to, time.Now())
			if !ok || position.Kind == arg.Last {
				return kit.Usagef("--to is first, end, an offset, %s, not %q", arg.TimeExamples, to)
			}
			reset = position.ForGroup()
			reset.Partitions = partitions
			reset.DryRun, err = c.cmd.Flags().GetBool("dry-run")
			return err
		},
		run: func(c *call) error { return c.resetGroup(reset) },
	}
}

func (c *call) resetGroup(reset client.GroupReset) error {
	before, err := c.group()
	if err != nil {
		return err
	}
	if n := len(reset.Partitions); n > 0 && int(reset.Partitions[n-1]) >= len(before.Partitions) {
		return c.noPartition(reset.Partitions[n-1], len(before.Partitions))
	}
	what := fmt.Sprintf("group %s of %s", before.Name, c.topic)
	if reset.To == wire.ResetToTime {
		c.say("--to is %s, which is %s", reset.Time.Local().Format("Mon 2006-01-02 15:04:05 MST (-07:00)"), reset.Time.UTC().Format(time.RFC3339))
	}
	trial := reset
	trial.DryRun = true
	view, err := c.move(before, trial)
	if err == nil && !reset.DryRun {
		if err = c.confirm("move "+what, view.effect()); err != nil {
			return err
		}
		// The group may have gone on while the question stood.
		if before, err = c.group(); err == nil {
			view, err = c.move(before, reset)
		}
	}
	if err != nil {
		return err
	}
	if reset.DryRun {
		c.say("would move %s, %s", what, view.effect())
	} else {
		c.say("moved %s, %s", what, view.effect())
	}
	return show(c, view, func(t *kit.Table) {
		t.Row("PARTITION", "FROM", "TO", "LAG")
		for _, m := range view.Partitions {
			t.Row(m.Partition, m.From, m.To, m.Lag)
		}
	})
}

func (c *call) move(before groupView, reset client.GroupReset) (resetView, error) {
	after, err := c.broker.ResetGroup(c.ctx, c.topic.Stream, c.topic.Name, before.Name, reset)
	view, stood := resetView{DryRun: reset.DryRun, Time: reset.Time, Partitions: []moveView{}}, map[uint32]uint64{}
	for _, p := range before.Partitions {
		stood[p.Partition] = p.Next
	}
	for _, p := range after.Partitions {
		if _, chosen := slices.BinarySearch(reset.Partitions, p.Partition); !chosen && len(reset.Partitions) > 0 {
			continue
		}
		m := moveView{Partition: p.Partition, From: max(stood[p.Partition], p.Start), To: max(p.Next, p.Start), Lag: p.Lag}
		view.Skipped += max(m.From, m.To) - m.From
		view.Repeated += max(m.From, m.To) - m.To
		view.Partitions = append(view.Partitions, m)
	}
	return view, err
}
