// Package producecmd is `galgo produce`.
package producecmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Command returns the command.
func Command(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "produce STREAM/TOPIC [FILE]...",
		Short: "Send each line of files or standard input as a message",
		Long: `Send each line of the files, or of standard input, as a message. Those with the
same key go to one partition, and the others to each in turn. Empty lines cannot
be messages; they are skipped and counted.

A header's TYPE is string (the default), bool, int8 to int128, uint8 to uint128,
float32, float64, or raw in base64.

With --json, a line is what consume --json prints. Only the payload is needed:
  {"key":"k1","headers":[{"name":"try","type":"uint8","value":"2"}],"payload":"hi"}

The exit status is 0 only if every message was acknowledged. After a failure,
produce stops and says which lines were rejected or have an unknown outcome.`,
		Example: `  echo hello | galgo produce demo/greetings
  galgo produce shop/orders jan.jsonl feb.jsonl --key-field customer.id
  galgo produce shop/stock counts.tsv --key-separator '\t'
  galgo produce shop/photos front.jpg back.jpg --whole -H type=image/jpeg -H version:uint32=3
  galgo consume shop/orders --json | galgo produce shop/copy --json
  tail -F access.log | galgo produce web/access --raw`,
		Args: kit.Arguments("STREAM/TOPIC", "[FILE]..."),
	}
	var c composer
	c.addFlags(cmd)
	connection := kit.AddConnection(cmd, factories)
	_ = cmd.RegisterFlagCompletionFunc("partition", connection.Complete(arg.PartitionIDs))
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault // files
		}
		return connection.Complete(arg.Topics)(cmd, args, typed)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		topic, err := arg.ParseTopic(args[0])
		if err != nil {
			return err
		}
		if err := c.readFlags(cmd); err != nil {
			return err
		}
		in, err := newInput(args[1:], cmd.InOrStdin())
		if err != nil {
			return err
		}
		ctx, release := kit.Interruptible(cmd)
		defer release()
		broker, err := connection.Open(ctx)
		if err != nil {
			return err
		}
		defer broker.Close()
		return run(ctx, cmd, broker, topic, in, &c)
	}
	return cmd
}

func run(ctx context.Context, cmd *cobra.Command, broker *client.Client, topic arg.Topic, in *input, c *composer) error {
	if err := c.learnTopic(ctx, broker, topic); err != nil {
		return topic.Explain(err)
	}
	producer, err := broker.NewProducer(ctx, client.ProducerConfig{Stream: topic.Stream, Topic: topic.Name})
	if err != nil {
		return topic.Explain(err)
	}
	p := &production{producer: producer, input: in, composer: c, result: tally{files: in.names}}
	stopProgress := func() {}
	switch {
	case !in.isTyped():
		stopProgress = kit.Progress(cmd, func(elapsed time.Duration) string {
			return "sent " + kit.Count(p.result.acknowledged.Load(), "message") + "; read " + kit.Transfer(in.read.Load(), in.size, elapsed)
		})
	case c.whole:
		cmd.PrintErrln("type one message, and Ctrl-D to end")
	default:
		cmd.PrintErrln("type a message on each line, and Ctrl-D to end")
	}
	err = p.run(ctx)
	stopProgress()
	cmd.PrintErrln(p.result.summary(topic))
	return err
}
