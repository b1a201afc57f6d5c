package admincmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func addOptionFlag(cmd *cobra.Command, connection *kit.Connection, pairs *[]string) {
	cmd.Flags().StringArrayVar(pairs, "option", nil, "set a topic option, as `KEY=VALUE`; may be repeated. galgo topic options lists them")
	_ = cmd.RegisterFlagCompletionFunc("option", connection.Complete(optionKeys("=")))
}

func optionKeys(suffix string) kit.Lister {
	return func(ctx context.Context, broker *client.Client, _ []string, _ string) ([]string, error) {
		specs, err := settableOptions(ctx, broker)
		return viewsOf(specs, func(s wire.OptionSpec) string { return s.Key + suffix }), err
	}
}

func settableOptions(ctx context.Context, broker *client.Client) ([]wire.OptionSpec, error) {
	specs, err := broker.DescribeOptions(ctx, wire.ScopeTopic)
	return slices.DeleteFunc(specs, func(s wire.OptionSpec) bool { return s.Key == "name" || s.Flags&wire.OptionReadOnly != 0 }), err
}

func parseOptions(pairs []string) (inventory.Options, error) {
	options := inventory.Options{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if key == "" || value == "" {
			return nil, kit.Usagef("--option takes KEY=VALUE, not %q", pair)
		}
		if _, repeated := options[key]; repeated {
			return nil, kit.Usagef("the option %s is given twice", key)
		}
		// The broker would not say what is wrong with an amount.
		var err error
		switch key {
		case inventory.MessageExpiry:
			err = new(config.Expiry).UnmarshalText([]byte(value))
		case inventory.MaxTopicSize, inventory.SegmentSize:
			err = new(config.Size).UnmarshalText([]byte(value))
		}
		if err != nil {
			return nil, kit.Usagef("%s %w", key, err)
		}
		options[key] = value
	}
	return options, nil
}

func blameOptions(err error, keys []string) error {
	for _, status := range []wire.Status{wire.StatusUnknownOption, wire.StatusInvalidOptionValue, wire.StatusOptionNotUpdatable, wire.StatusOptionNotResettable} {
		if errors.Is(err, status) {
			return fmt.Errorf("%w; check %s", err, strings.Join(keys, ", "))
		}
	}
	return err
}

type optionView struct {
	Key         string `json:"key"`
	Default     string `json:"default"`
	CanChange   bool   `json:"can_change"`
	Description string `json:"description"`
}

func topicOptions() action {
	return action{
		use: "options", short: "List the options that a topic can have, with this broker's defaults", prints: true,
		example: "  galgo topic options",
		run: func(c *call) error {
			specs, err := settableOptions(c.ctx, c.broker)
			if err != nil {
				return err
			}
			defaults := inventory.DefaultsOf(specs)
			views := viewsOf(specs, func(s wire.OptionSpec) optionView {
				// In its text form, an expiry has a unit.
				description := strings.Replace(s.Description, "How many microseconds", "How long", 1)
				return optionView{s.Key, defaults[s.Key], s.Flags&wire.OptionUpdatable != 0, description}
			})
			return show(c, views, func(t *kit.Table) {
				t.Row("OPTION", "DEFAULT", "CAN_CHANGE", "MEANING")
				for _, v := range views {
					t.Row(v.Key, v.Default, v.CanChange, v.Description)
				}
			})
		},
	}
}

func topicUpdate() action {
	var pairs, reset []string
	var set inventory.Options
	return action{
		use: "update STREAM/TOPIC", short: "Change a topic's options", destroys: true,
		long: "Change a topic's options. To keep messages for less time, or fewer bytes of them, needs a confirmation.",
		example: `  galgo topic update shop/orders --option message_expiry="7 days"
  galgo topic update shop/orders --reset max_topic_size`,
		flags: func(cmd *cobra.Command, connection *kit.Connection) {
			addOptionFlag(cmd, connection, &pairs)
			cmd.Flags().StringSliceVar(&reset, "reset", nil, "return the option `KEY` to the broker's default; may be repeated")
			_ = cmd.RegisterFlagCompletionFunc("reset", connection.Complete(optionKeys("")))
		},
		check: func(*call) (err error) {
			if len(pairs)+len(reset) == 0 {
				return kit.Usagef("name a change, with --option KEY=VALUE or --reset KEY")
			}
			set, err = parseOptions(pairs)
			return err
		},
		run: func(c *call) error {
			if err := c.confirmRetention(set, reset); err != nil {
				return err
			}
			keys := append(set.Keys(), reset...)
			err := c.broker.UpdateTopic(c.ctx, c.topic.Stream, c.topic.Name, set, reset...)
			return c.done(blameOptions(err, keys), "updated %s of %s", strings.Join(keys, ", "), c.topic)
		},
	}
}

// confirmRetention asks only if the change lowers a limit.
func (c *call) confirmRetention(set inventory.Options, reset []string) error {
	topic, err := c.topicDetails()
	if err != nil {
		return err
	}
	specs, err := settableOptions(c.ctx, c.broker)
	if err != nil {
		return err
	}
	current, defaults := inventory.OptionsOf(topic.Options, topic.Derived), inventory.DefaultsOf(specs)
	var lowered []string
	for _, key := range []string{inventory.MessageExpiry, inventory.MaxTopicSize} {
		next := set
		if set[key] == "" && !slices.Contains(reset, key) {
			continue
		} else if set.Amount(key) == 0 { // which stands for the default
			next = defaults
		}
		if next.Amount(key) < current.Amount(key) {
			lowered = append(lowered, fmt.Sprintf("%s from %s to %s", key, current[key], next[key]))
		}
	}
	if len(lowered) == 0 {
		return nil
	}
	return c.confirm(fmt.Sprintf("lower %s for topic %s", strings.Join(lowered, " and "), c.topic), "which drops the messages beyond that")
}
