package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/sdk/client"
)

func consumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consume STREAM/TOPIC",
		Short: "Print a topic's messages",
		Long: `Print each message's payload and a newline, in order within each partition.
Without --follow, end once all that was there at the start has been printed.

--from applies to each partition. It is first, last, an offset, a time such as
2026-03-01T09:30:00Z or "2026-03-01 09:30" (local), or an age such as 15m.`,
		Example: `  galgo consume shop/orders
  galgo consume shop/orders --from last --follow
  galgo consume shop/orders --from 1h30m | grep refund`,
		Args: arguments("STREAM/TOPIC"),
	}
	from := cmd.Flags().String("from", "first", "start at `first|last|OFFSET|TIME`")
	follow := cmd.Flags().BoolP("follow", "f", false, "wait for new messages until interrupted")
	connection := addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := parseTopicName(args[0])
		if err != nil {
			return err
		}
		position, err := parsePosition(*from, time.Now())
		if err != nil {
			return err
		}
		ctx, release := interruptible(cmd)
		defer release()
		var options []client.Option
		if *follow {
			options = append(options, client.RetryTimeout(math.MaxInt64)) // outlast a broker's restart
		}
		broker, err := connection.open(ctx, options...)
		if err != nil {
			return err
		}
		defer broker.Close()
		err = consume(ctx, broker, client.ConsumerConfig{Stream: name.stream, Topic: name.topic, From: position, StopAtEnd: !*follow}, cmd.OutOrStdout())
		switch {
		case err == nil || ctx.Err() == nil:
			return name.explain(err)
		case *follow:
			return nil // a signal is how following ends
		}
		return errInterrupted
	}
	return cmd
}

func consume(ctx context.Context, broker *client.Client, config client.ConsumerConfig, stdout io.Writer) error {
	consumer, err := broker.NewConsumer(ctx, config)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(stdout, 64<<10)
	for {
		messages, err := consumer.Poll(ctx)
		if errors.Is(err, io.EOF) && !errors.Is(err, client.ErrRejected) { // a lost connection's cause may be io.EOF too
			return nil
		} else if err != nil {
			return err
		}
		for i := range messages {
			_, _ = out.Write(messages[i].Payload) // Flush returns the error
			_ = out.WriteByte('\n')
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
}

// parsePosition reads a time with no zone in that of now.
func parsePosition(text string, now time.Time) (client.Position, error) {
	text = strings.TrimSpace(text)
	switch strings.ToLower(text) {
	case "first":
		return client.First(), nil
	case "last":
		return client.Last(), nil
	}
	if offset, err := strconv.ParseUint(text, 10, 64); err == nil {
		return client.AtOffset(offset), nil
	}
	if age, err := time.ParseDuration(text); err == nil {
		return client.AtTime(now.Add(-age.Abs())), nil
	}
	date, clock, _ := strings.Cut(strings.ToUpper(text), " ")
	stamp := strings.TrimSuffix(date+"T"+strings.ReplaceAll(clock, " ", ""), "T")
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, stamp, now.Location()); err == nil {
			return client.AtTime(t), nil
		}
	}
	return client.Position{}, usagef("--from is first, last, an offset, a time such as 2026-03-01T09:30:00Z or an age such as 15m, not %q", text)
}
