package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/galgo-mq/galgo/internal/sim/surface"
)

func TestSurface(t *testing.T) {
	var facts []string
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		path := cmd.CommandPath()
		facts = append(facts, path)
		for _, alias := range cmd.Aliases {
			facts = append(facts, path+" is also "+alias)
		}
		list := func(flag *pflag.Flag) {
			if flag.Hidden {
				return
			}
			facts = append(facts, path+" --"+flag.Name+" "+flag.Value.Type())
			if flag.Shorthand != "" {
				facts = append(facts, path+" --"+flag.Name+" is also -"+flag.Shorthand)
			}
		}
		cmd.LocalFlags().VisitAll(list)
		cmd.InheritedFlags().VisitAll(list)
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	root := rootCommand(nil)
	root.InitDefaultVersionFlag() // which cobra adds only when it runs
	visit(root)
	surface.Check(t, "cli", facts)
}
