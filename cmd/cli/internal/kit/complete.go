package kit

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/contexts"
	"github.com/galgo-mq/galgo/sdk/client"
)

// completionTimeout is how long a shell may hang on a broker that does not answer.
const completionTimeout = 3 * time.Second

// Lister returns what a word may be. args are the arguments before it.
type Lister func(ctx context.Context, broker *client.Client, args []string, typed string) ([]string, error)

// Complete completes a word from the broker. It offers nothing if that fails.
func (c *Connection) Complete(list Lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Root().Context(), completionTimeout)
		defer cancel()
		broker, err := c.Open(ctx)
		if err != nil {
			return offer(nil, typed)
		}
		defer broker.Close()
		names, _ := list(ctx, broker, args, typed)
		return offer(names, typed)
	}
}

// CompleteArguments completes each argument with the function in its place, if there is one.
func CompleteArguments(each ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(each) || each[len(args)] == nil {
			return offer(nil, typed)
		}
		return each[len(args)](cmd, args, typed)
	}
}

// CompleteWords offers a fixed list.
func CompleteWords(words ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return offer(words, typed)
	}
}

// CompleteContexts offers the names of the saved contexts.
func CompleteContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	file, err := contexts.Load()
	if err != nil {
		return offer(nil, typed)
	}
	return offer(file.Names(), typed)
}

// offer leaves out names that a shell might run as code, since anyone with a
// right to create them chooses them, and completion scripts evaluate words.
func offer(names []string, typed string) (offered []string, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp
	for _, name := range names {
		if !strings.HasPrefix(name, typed) || !plainWord.MatchString(strings.ReplaceAll(name, " ", "_")) {
			continue
		}
		if offered = append(offered, name); strings.HasSuffix(name, "/") || strings.HasSuffix(name, "=") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
	}
	return offered, directive
}
