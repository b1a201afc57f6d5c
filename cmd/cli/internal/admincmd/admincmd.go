// Package admincmd has the commands that manage a broker's streams, topics,
// partitions, groups, users, grants and tokens, and show its clients.
package admincmd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Commands returns a group of commands for each kind of thing.
func Commands(factories []module.Factory) []*cobra.Command {
	group := func(name, summary string, actions ...action) *cobra.Command {
		var commands []*cobra.Command
		for _, a := range actions {
			commands = append(commands, a.command(factories))
		}
		g := kit.Group(name, summary, commands...)
		g.SuggestFor = []string{name + "s"}
		return g
	}
	return []*cobra.Command{
		group("stream", "Manage streams, which hold topics", streamList(), streamShow(), streamCreate(), streamRename(), streamPurge(), streamDelete()),
		group("topic", "Manage topics", topicList(), topicShow(), topicCreate(), topicUpdate(), topicOptions(), topicRename(), topicPurge(), topicDelete()),
		group("partition", "Manage a topic's partitions", partitionList(), partitionAdd(), partitionRemove(), partitionTrim()),
		group("group", "Manage consumer groups, and see their lag", groupList(), groupShow(), groupCreate(), groupReset(), groupDelete()),
		group("user", "Manage users", userList(), userShow(), userCreate(), userPassword(), userRename(), userDisable(), userEnable(), userDelete()),
		group("grant", "Manage the rights of users", grantList(), grantAdd(), grantRemove()),
		group("token", "Manage your personal access tokens", tokenList(), tokenCreate(), tokenDelete()),
		group("client", "Show a node's connections", clientList(), clientShow()),
	}
}

// action describes a command.
type action struct {
	// use has the name and the arguments, which are checked and completed by their words.
	use, short, long, example string
	alias                     string
	// prints gives it --json, and destroys gives it --yes.
	prints, destroys bool
	flags            func(*cobra.Command, *kit.Connection)
	// check finds mistakes before the broker is reached.
	check func(*call) error
	run   func(*call) error
}

// call is one run of an action.
type call struct {
	cmd  *cobra.Command
	args []string
	// topic is the first argument, if that names a stream and a topic.
	topic arg.Topic

	connection *kit.Connection
	consent    *kit.Consent
	asJSON     bool
	ctx        context.Context
	broker     *client.Client
}

var aliases = map[string][]string{"list": {"ls"}, "show": {"get", "describe", "info"}, "delete": {"rm"}}

func (a action) command(factories []module.Factory) *cobra.Command {
	words := strings.Fields(a.use)
	cmd := &cobra.Command{Use: a.use, Short: a.short, Long: a.long, Example: a.example, Aliases: aliases[words[0]], Args: kit.Arguments(words[1:]...)}
	if a.alias != "" {
		cmd.Aliases = append([]string{a.alias}, cmd.Aliases...)
	}
	c := &call{cmd: cmd, connection: kit.AddConnection(cmd, factories)}
	if a.prints {
		cmd.Flags().BoolVar(&c.asJSON, "json", false, "print JSON")
	}
	if a.destroys {
		c.consent = kit.AddYes(cmd)
	}
	cmd.ValidArgsFunction = completeArguments(c.connection, words[1:])
	if a.flags != nil {
		a.flags(cmd, c.connection)
	}
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if err := c.readArguments(words[1:], args); err != nil {
			return err
		}
		if a.check != nil {
			if err := a.check(c); err != nil {
				return err
			}
		}
		c.ctx = cmd.Context()
		if c.broker, err = c.connection.Open(c.ctx); err != nil {
			return err
		}
		defer c.broker.Close()
		return c.advise(a.run(c))
	}
	return cmd
}

// advise adds what to try to a refusal.
func (c *call) advise(err error) error {
	var advice string
	switch {
	case errors.Is(err, wire.StatusStreamNotFound):
		advice = "`galgo stream list` shows those that there are"
	case errors.Is(err, wire.StatusTopicNotFound):
		advice = "`galgo topic list` shows those that there are"
	case errors.Is(err, wire.StatusGroupNotFound):
		advice = "`galgo group list " + c.topic.Word() + "` shows those that there are"
	case errors.Is(err, wire.StatusUnknownOption), errors.Is(err, wire.StatusInvalidOptionValue), errors.Is(err, wire.StatusOptionNotUpdatable):
		advice = "`galgo topic options` describes them"
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, advice)
}

// confirm takes what is to be done, and what is lost by it.
func (c *call) confirm(action, loss string) error {
	return c.consent.Confirm(c.ctx, "%s at %s, %s", action, c.connection.Where(), loss)
}

// done says on standard error what was done, unless it failed.
func (c *call) done(err error, format string, args ...any) error {
	if err == nil {
		c.say(format, args...)
	}
	return err
}

func (c *call) say(format string, args ...any) {
	c.cmd.PrintErrln(kit.Safe(fmt.Sprintf(format, args...)))
}

// show prints a view as JSON, or as the rows that fill adds.
func show[View any](c *call, view View, fill func(*kit.Table)) error {
	if c.asJSON {
		return kit.PrintJSON(c.cmd.OutOrStdout(), view)
	}
	table := kit.NewTable(c.cmd.OutOrStdout())
	fill(table)
	return table.Flush()
}

// viewsOf returns an empty list for none, which JSON does not print as null.
func viewsOf[T, View any](list []T, viewOf func(T) View) []View {
	views := make([]View, len(list))
	for i, item := range list {
		views[i] = viewOf(item)
	}
	return views
}

func timeOf(micros uint64) time.Time { return time.UnixMicro(int64(micros)).UTC() }

// size has no space in it, so that it is one column to awk.
func size(bytes uint64) string { return strings.ReplaceAll(humanize.IBytes(bytes), " ", "") }
