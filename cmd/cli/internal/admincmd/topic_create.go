package admincmd

import (
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func topicCreate() action {
	var (
		partitions int
		durability string
		pairs      []string
		options    inventory.Options
	)
	return action{
		use: "create STREAM/TOPIC", short: "Create a topic, and its stream if need be",
		example: `  galgo topic create shop/orders
  galgo topic create shop/clicks --partitions 8 --durability replicated
  galgo topic create shop/audit --option message_expiry=30d --option max_topic_size=50GiB`,
		flags: func(cmd *cobra.Command, connection *kit.Connection) {
			cmd.Flags().IntVar(&partitions, "partitions", 1, "give the topic `N` partitions")
			cmd.Flags().StringVar(&durability, "durability", "", "acknowledge writes in this `MODE`: persisted (synced) or replicated (written to the OS); the broker sets the default")
			addOptionFlag(cmd, connection, &pairs)
			_ = cmd.RegisterFlagCompletionFunc("durability", kit.CompleteWords("persisted", "replicated"))
			cmd.ValidArgsFunction = kit.CompleteArguments(connection.Complete(arg.StreamPrefixes))
		},
		check: func(c *call) (err error) {
			if partitions < 1 || partitions > math.MaxInt32 {
				return kit.Usagef("a topic cannot have %d partitions", partitions)
			}
			if c.cmd.Flag("durability").Changed {
				if err := arg.CheckDurability(durability); err != nil {
					return err
				}
				pairs = append(pairs, "durability="+durability)
			}
			options, err = parseOptions(pairs)
			return err
		},
		run: func(c *call) error {
			return c.done(c.createTopic(uint32(partitions), options), "created %s with %s", c.topic, kit.Count(partitions, "partition"))
		},
	}
}

func (c *call) createTopic(partitions uint32, options inventory.Options) error {
	// The topic goes first: a user may manage topics without the right to create streams.
	_, err := c.broker.CreateTopic(c.ctx, c.topic.Stream, c.topic.Name, partitions, options)
	if errors.Is(err, wire.StatusStreamNotFound) {
		if _, err = c.broker.CreateStream(c.ctx, c.topic.Stream); err == nil || errors.Is(err, wire.StatusStreamExists) {
			_, err = c.broker.CreateTopic(c.ctx, c.topic.Stream, c.topic.Name, partitions, options)
		}
	}
	switch {
	case errors.Is(err, wire.StatusTopicExists):
		return kit.Failf(kit.ExitExists, "the topic %s already exists; use it as it is, or choose another name", c.topic)
	case errors.Is(err, wire.StatusTooManyPartitions):
		return fmt.Errorf("%w; create it with fewer, and use `galgo partition add`", err)
	}
	return blameOptions(err, options.Keys())
}
