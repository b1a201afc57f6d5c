package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// topicName is a STREAM/TOPIC argument.
type topicName struct {
	stream, topic string
}

func parseTopicName(arg string) (topicName, error) {
	stream, topic, _ := strings.Cut(arg, "/")
	switch {
	case stream == "" || topic == "":
		return topicName{}, usagef("%q is not STREAM/TOPIC, such as shop/orders", arg)
	case !isName(stream) || !isName(topic):
		return topicName{}, usagef("the name of a stream or a topic is at most 255 bytes of UTF-8")
	}
	return topicName{stream, topic}, nil
}

func isName(text string) bool {
	return text != "" && len(text) <= math.MaxUint8 && utf8.ValidString(text)
}

func (n topicName) String() string { return n.stream + "/" + n.topic }

var shellWord = regexp.MustCompile(`^[\pL\pN_./:@%+=,-]+$`)

// explain turns the error for a missing topic into advice.
func (n topicName) explain(err error) error {
	if !errors.Is(err, wire.StatusStreamNotFound) && !errors.Is(err, wire.StatusTopicNotFound) {
		return err
	}
	word := n.String()
	if !shellWord.MatchString(word) {
		word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return kit.Failf(kit.ExitNotFound, "there is no topic %s; create it with `galgo topic create %s`", n, word)
}

func topicCommand(factories []module.Factory) *cobra.Command {
	return commandGroup("topic", "Manage topics", topicCreateCommand(factories))
}

func topicCreateCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create STREAM/TOPIC",
		Short: "Create a topic, and its stream if need be",
		Example: `  galgo topic create shop/orders
  galgo topic create shop/clicks --partitions 8 --durability replicated
  galgo topic create shop/audit --option segment_size=128MiB`,
		Args: arguments("STREAM/TOPIC"),
	}
	partitions := cmd.Flags().Int("partitions", 1, "give the topic `N` partitions")
	durability := cmd.Flags().String("durability", "", "acknowledge writes in this `MODE`: persisted (synced) or replicated (written to the OS); the broker sets the default")
	pairs := cmd.Flags().StringArray("option", nil, "set a topic option, as `KEY=VALUE`; may be repeated")
	connection := addConnectionFlags(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := parseTopicName(args[0])
		if err != nil {
			return err
		}
		if *partitions < 1 || *partitions > math.MaxInt32 {
			return usagef("a topic cannot have %d partitions", *partitions)
		}
		if cmd.Flag("durability").Changed {
			if err := checkDurability(*durability); err != nil {
				return err
			}
			*pairs = append(*pairs, "durability="+*durability)
		}
		options, err := parseOptions(*pairs)
		if err != nil {
			return err
		}
		broker, err := connection.open(cmd.Context())
		if err != nil {
			return err
		}
		defer broker.Close()
		if err := createTopic(cmd.Context(), broker, name, uint32(*partitions), options); err != nil {
			return err
		}
		cmd.PrintErrf("created %s with %s\n", name, count(int64(*partitions), "partition"))
		return nil
	}
	return cmd
}

func checkDurability(durability string) error {
	if durability != "persisted" && durability != "replicated" {
		return usagef("--durability is persisted or replicated, not %q", durability)
	}
	return nil
}

func parseOptions(pairs []string) (map[string]string, error) {
	options := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if key == "" || value == "" {
			return nil, usagef("--option takes KEY=VALUE, not %q", pair)
		}
		if _, repeated := options[key]; repeated {
			return nil, usagef("the option %s is given twice", key)
		}
		options[key] = value
	}
	return options, nil
}

func createTopic(ctx context.Context, broker *client.Client, name topicName, partitions uint32, options map[string]string) error {
	// The topic goes first: a user may manage topics without the right to create streams.
	_, err := broker.CreateTopic(ctx, name.stream, name.topic, partitions, options)
	if errors.Is(err, wire.StatusStreamNotFound) {
		if _, err = broker.CreateStream(ctx, name.stream); err == nil || errors.Is(err, wire.StatusStreamExists) {
			_, err = broker.CreateTopic(ctx, name.stream, name.topic, partitions, options)
		}
	}
	switch {
	case errors.Is(err, wire.StatusTopicExists):
		return kit.Failf(kit.ExitExists, "the topic %s already exists; use it as it is, or choose another name", name)
	case errors.Is(err, wire.StatusUnknownOption) || errors.Is(err, wire.StatusInvalidOptionValue):
		return fmt.Errorf("%w; check %s", err, strings.Join(slices.Sorted(maps.Keys(options)), ", "))
	}
	return err
}
