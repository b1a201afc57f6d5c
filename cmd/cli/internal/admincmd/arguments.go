package admincmd

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
)

// listers complete arguments, by their words in an action's use.
var listers = map[string]kit.Lister{
	"STREAM": arg.Streams, "[STREAM]": arg.Streams, "STREAM/TOPIC": arg.Topics, "[STREAM[/TOPIC]]": arg.Topics,
	"PARTITION": arg.PartitionIDs, "GROUP": arg.Groups, "USER": arg.Users, "[USER]": arg.Users, "TOKEN": arg.Tokens, "CLIENT": arg.Clients,
}

func completeArguments(connection *kit.Connection, words []string) cobra.CompletionFunc {
	each := make([]cobra.CompletionFunc, len(words))
	for i, word := range words {
		if list := listers[word]; list != nil {
			each[i] = connection.Complete(list)
		}
	}
	return kit.CompleteArguments(each...)
}

func (c *call) readArguments(words, args []string) (err error) {
	c.args = args
	for i, word := range words[:min(len(words), len(args))] {
		switch word {
		case "STREAM/TOPIC":
			c.topic, err = arg.ParseTopic(args[i])
		case "[STREAM[/TOPIC]]":
			c.topic, err = arg.ParseStreamOrTopic(args[i])
		case "RIGHT...":
		default:
			if !arg.IsName(args[i]) {
				err = kit.Usagef("%s must be 1 to 255 bytes of UTF-8", strings.Trim(word, "[]"))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// optional returns the argument at i, or "".
func (c *call) optional(i int) string {
	if i < len(c.args) {
		return c.args[i]
	}
	return ""
}
