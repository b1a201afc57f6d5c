// Package consumecmd is `galgo consume`.
package consumecmd

import (
	"bufio"
	"context"
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/cmd/cli/internal/record"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Command returns the command.
func Command(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consume STREAM/TOPIC",
		Short: "Print a topic's messages",
		Long: `Print each message's payload and a newline, in order within each partition.
Without --follow, end once all that was there at the start has been printed.
A terminal gets control characters and binary data as escapes; a pipe or a file
gets the bytes.

--from applies to each partition. It is first, last (the newest message), end
(after it), an offset, a time such as 2026-03-01T09:30:00Z or "2026-03-01 09:30"
(local), or an age such as 15m or 2d.

--format has the fields {partition} {offset} {time} {id} {key} {headers}
{header.NAME} {size} and {payload}. \t is a tab, and {{ and }} are braces.

With --group, share the partitions with the group's other members, and commit
what has been printed. The group is created if need be, and starts at --from.
One that exists carries on after its last commit, whatever --from says.`,
		Example: `  galgo consume shop/orders
  galgo consume shop/orders --from end --follow
  galgo consume shop/orders --from 2h --until 1h | grep refund
  galgo consume shop/orders --partition 3 --from 1200 --limit 1 --json
  galgo consume shop/orders --format '{time} {key}\t{payload}'
  galgo consume shop/orders --group archive --json >> orders.jsonl`,
		Args: kit.Arguments("STREAM/TOPIC"),
	}
	c, flags := &consumption{}, cmd.Flags()
	flags.String("from", "first", "start at `first|last|end|OFFSET|TIME`")
	flags.String("until", "", "stop each partition before this `OFFSET|TIME`")
	flags.StringVar(&c.group, "group", "", "read as a member of the consumer group `NAME`")
	flags.BoolVarP(&c.follow, "follow", "f", false, "wait for new messages until interrupted")
	flags.VarP(&c.partitions, "partition", "p", "read only the partitions in this `LIST`, such as 0,4-7")
	flags.Int64VarP(&c.limit, "limit", "n", 0, "end after `N` messages")
	flags.Bool("json", false, "print a line of JSON for each message, with all that it has; produce --json reads it")
	flags.String("format", "", "print each message by this `TEMPLATE`, and a newline")
	connection := kit.AddConnection(cmd, factories)
	cmd.ValidArgsFunction = kit.CompleteArguments(connection.Complete(arg.Topics))
	_ = cmd.RegisterFlagCompletionFunc("from", kit.CompleteWords("first", "last", "end"))
	_ = cmd.RegisterFlagCompletionFunc("group", connection.Complete(arg.Groups))
	_ = cmd.RegisterFlagCompletionFunc("partition", connection.Complete(arg.PartitionIDs))
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if c.topic, err = arg.ParseTopic(args[0]); err != nil {
			return err
		}
		if err := c.readFlags(cmd); err != nil {
			return err
		}
		ctx, release := kit.Interruptible(cmd)
		defer release()
		var options []client.Option
		if c.follow {
			options = append(options, client.RetryTimeout(math.MaxInt64)) // outlast a broker's restart
		}
		if c.broker, err = connection.Open(ctx, options...); err != nil {
			return err
		}
		defer c.broker.Close()
		return c.run(ctx, cmd)
	}
	return cmd
}

var exclusiveFlags = [][2]string{{"json", "format"}, {"group", "partition"}, {"group", "until"}, {"follow", "until"}}

func (c *consumption) readFlags(cmd *cobra.Command) (err error) {
	given, text, now := cmd.Flags().Changed, func(name string) string { return cmd.Flag(name).Value.String() }, time.Now()
	if err := kit.RefuseBoth(cmd, exclusiveFlags); err != nil {
		return err
	}
	var ok bool
	if c.from, ok = arg.ParsePosition(text("from"), now); !ok {
		return kit.Usagef("--from is first, last, end, an offset, %s, not %q", arg.TimeExamples, text("from"))
	}
	c.fromIsGiven = given("from")
	if given("until") {
		if c.until, ok = arg.ParsePosition(text("until"), now); !ok || c.until.Kind != arg.AtOffset && c.until.Kind != arg.AtTime {
			return kit.Usagef("--until is an offset, %s, not %q", arg.TimeExamples, text("until"))
		}
	}
	switch {
	case given("group") && !arg.IsName(c.group):
		return kit.Usagef("--group is a name of 1 to 255 bytes of UTF-8")
	case given("limit") && c.limit < 1:
		return kit.Usagef("--limit is at least 1")
	case c.from.Kind == c.until.Kind && (c.from.Offset > c.until.Offset || c.from.Time.After(c.until.Time)):
		return kit.Usagef("--from %s is after --until %s", text("from"), text("until"))
	}
	c.out, c.log = bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), cmd.ErrOrStderr()
	switch {
	case text("json") == "true":
		c.write = record.NewEncoder(c.out).Encode
	case given("format"):
		c.write, err = parseFormat(text("format"), c.out)
	default:
		c.write = c.writePayload
	}
	return err
}

func (c *consumption) run(ctx context.Context, cmd *cobra.Command) error {
	ctx, c.finish = context.WithCancelCause(ctx)
	defer c.finish(nil)
	if c.follow {
		defer whenReaderLeaves(cmd.OutOrStdout(), func() { c.finish(errFinished) })()
	}
	// Anywhere but in a file, the messages themselves may be on their way to the screen.
	if isFile(cmd.OutOrStdout()) {
		defer kit.Progress(cmd, func(elapsed time.Duration) string {
			return "wrote " + kit.Count(c.messages.Load(), "message") + ", " + kit.Transfer(c.bytes.Load(), 0, elapsed)
		})()
	}
	read := c.readAlone
	if c.group != "" {
		read = c.readInGroup
	}
	err := read(ctx)
	if errors.Is(err, errFinished) || c.follow && errors.Is(err, kit.ErrInterrupted) { // a signal is how following ends
		return nil
	}
	return c.topic.Explain(err)
}
