package kit

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	connectionFlag = "connection"
	helpWidth      = 110
)

// markConnectionFlags lets help keep them apart from a command's own.
func markConnectionFlags(cmd *cobra.Command) {
	for _, name := range []string{"context", "addr", "user", "password", "token", "tls-ca", "tls-cert", "tls-key", "tls-server-name"} {
		_ = cmd.Flags().SetAnnotation(name, connectionFlag, nil)
	}
}

// Usage prints the part of a help page that follows the description.
func Usage(cmd *cobra.Command) error {
	var page strings.Builder
	section := func(title, body string) {
		if body = strings.TrimRight(body, " \n"); body != "" {
			page.WriteString("\n" + title + ":\n" + body + "\n")
		}
	}
	if cmd.HasAvailableSubCommands() {
		section("Usage", "  "+cmd.CommandPath()+" COMMAND")
	} else {
		section("Usage", "  "+cmd.UseLine())
	}
	section("Aliases", "  "+strings.Join(cmd.Aliases, ", "))
	section("Examples", cmd.Example)
	for _, group := range cmd.Groups() {
		section(group.Title, listCommands(cmd, group.ID))
	}
	if len(cmd.Groups()) > 0 {
		section("Other commands", listCommands(cmd, ""))
	} else {
		section("Commands", listCommands(cmd, ""))
	}
	own, shared := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, isShared := flag.Annotations[connectionFlag]; isShared {
			shared.AddFlag(flag)
		} else if flag.Name != "help" {
			own.AddFlag(flag)
		}
	})
	section("Flags", own.FlagUsagesWrapped(helpWidth))
	section("Reaching the broker", shared.FlagUsagesWrapped(helpWidth))
	if cmd.HasAvailableSubCommands() {
		page.WriteString("\n`" + cmd.CommandPath() + " COMMAND --help` says more about each.\n")
	}
	_, err := cmd.OutOrStderr().Write([]byte(page.String()[1:]))
	return err
}

func listCommands(parent *cobra.Command, groupID string) string {
	var list strings.Builder
	for _, cmd := range parent.Commands() {
		if cmd.GroupID == groupID && cmd.IsAvailableCommand() {
			list.WriteString("  " + cmd.Name() + strings.Repeat(" ", cmd.NamePadding()+1-len(cmd.Name())) + cmd.Short + "\n")
		}
	}
	return list.String()
}
