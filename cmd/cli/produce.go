package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/lines"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// settleTimeout is how long lines under way get for their outcomes, once a
// signal or a failure has ended the reading.
const settleTimeout = 5 * time.Second

func produceCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "produce STREAM/TOPIC",
		Short: "Send each line of standard input as a message",
		Long: `Send each line of standard input as a message, to the topic's partitions in turn.
Empty lines cannot be messages; they are skipped and counted.

The exit status is 0 only if every message was acknowledged. After a failure,
produce stops and says which lines were rejected or have an unknown outcome.`,
		Example: `  echo hello | galgo produce demo/greetings
  galgo produce shop/orders < orders.jsonl
  tail -F access.log | galgo produce web/access --raw`,
		Args: arguments("STREAM/TOPIC"),
	}
	raw := cmd.Flags().Bool("raw", false, "keep every byte but the line feed: byte-order marks, the CR of CRLF, UTF-16")
	connection := addConnectionFlags(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := parseTopicName(args[0])
		if err != nil {
			return err
		}
		ctx, release := interruptible(cmd)
		defer release()
		broker, err := connection.open(ctx)
		if err != nil {
			return err
		}
		defer broker.Close()
		producer, err := broker.NewProducer(ctx, client.ProducerConfig{Stream: name.stream, Topic: name.topic})
		if err != nil {
			return name.explain(err)
		}
		if isatty.IsTerminal(os.Stdin.Fd()) {
			cmd.PrintErrln("type a message on each line, and Ctrl-D to end")
		}
		var result tally
		err = produce(ctx, producer, lines.NewReader(cmd.InOrStdin(), *raw, wire.MaxPayloadSize), &result)
		cmd.PrintErrln(result.summary(name))
		return err
	}
	return cmd
}

// produce sends input until it ends, a line fails or ctx is done. Its error
// accounts for every line that was not acknowledged.
func produce(ctx context.Context, producer *client.Producer, input *lines.Reader, result *tally) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// A read of standard input cannot be interrupted, so it may be left behind.
	fed := make(chan error, 1)
	go func() { fed <- feed(ctx, producer, input, result, func() { stop(errLineFailed) }) }()
	var cutShort error
	select {
	case cutShort = <-fed:
	case <-ctx.Done():
		cutShort = context.Cause(ctx)
	}

	settling, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(settleTimeout, giveUp) })()
	_ = producer.Close(settling) // every outcome goes to result
	return result.problems(cutShort)
}

func feed(ctx context.Context, producer *client.Producer, input *lines.Reader, result *tally, onFailure func()) error {
	for number := int64(1); ; number++ {
		line, err := input.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(line) == 0:
			result.skipped.Add(1)
			continue
		}
		if ctx.Err() == nil {
			err = producer.Produce(ctx, client.Record{Payload: line}, func(outcome client.Outcome) {
				if result.record(number, outcome.Err); outcome.Err != nil {
					onFailure()
				}
			})
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return err
		}
	}
}
