package cli

import (
	"io"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
)

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a script that lets a shell complete galgo's commands",
		Long: `Print a script that lets a shell complete commands, flags, and the names of the
broker's streams, topics, groups and users. Bash needs the bash-completion package.`,
		Example: `  galgo completion bash > ~/.local/share/bash-completion/completions/galgo
  galgo completion zsh > "${fpath[1]}/_galgo"
  galgo completion fish > ~/.config/fish/completions/galgo.fish`,
		Args:              kit.Arguments("the shell: bash, zsh, fish or powershell"),
		ValidArgsFunction: kit.CompleteArguments(kit.CompleteWords("bash", "zsh", "fish", "powershell")),
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			generate := map[string]func(io.Writer) error{
				"bash":       func(out io.Writer) error { return root.GenBashCompletionV2(out, true) },
				"zsh":        root.GenZshCompletion,
				"fish":       func(out io.Writer) error { return root.GenFishCompletion(out, true) },
				"powershell": root.GenPowerShellCompletionWithDesc,
			}[args[0]]
			if generate == nil {
				return kit.Usagef("there is a script for bash, zsh, fish and powershell, not for %q", args[0])
			}
			return generate(cmd.OutOrStdout())
		},
	}
}

var takesPath = regexp.MustCompile(`^\S+ \[?(FILE|DIR|LOG)\b`)

// offerFilesOnlyForPaths undoes a shell's default, which is to offer files for any argument.
func offerFilesOnlyForPaths(cmd *cobra.Command) {
	if cmd.ValidArgsFunction == nil && cmd.ValidArgs == nil && !takesPath.MatchString(cmd.Use) {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range cmd.Commands() {
		offerFilesOnlyForPaths(child)
	}
}
