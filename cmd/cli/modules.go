package cli

import (
	"fmt"
	"io"
	"reflect"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

func modulesCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "modules [KIND.NAME]",
		Short: "List this build's modules, or show one's settings",
		Example: `  galgo modules
  galgo modules transport.tcp >> galgo.hcl
  galgo modules transport.syslog --plugin ./galgo-transport-syslog`,
		Args: kit.Arguments("[KIND.NAME]"),
	}
	cmd.ValidArgsFunction = kit.CompleteArguments(kit.CompleteWords(idsOf(factories)...))
	asJSON := cmd.Flags().Bool("json", false, "print the modules and their settings as JSON")
	program := cmd.Flags().String("plugin", "", "ask the plugin `PROGRAM` for the settings of its module, KIND.NAME")
	cmd.MarkFlagsMutuallyExclusive("json", "plugin")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flag("plugin").Changed {
			return describeProgram(cmd.OutOrStdout(), *program, args)
		}
		if err := config.CheckFactories(factories...); err != nil {
			return err
		}
		chosen, err := chooseModules(factories, args)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printModulesJSON(cmd.OutOrStdout(), chosen)
		case len(args) == 0:
			return listModules(cmd.OutOrStdout(), chosen)
		}
		var blocks []string
		for _, factory := range chosen {
			blocks = append(blocks, config.Describe(factory))
		}
		_, err = io.WriteString(cmd.OutOrStdout(), strings.Join(blocks, "\n"))
		return err
	}
	return cmd
}

var templateEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

// describeProgram writes the block that runs a plugin program at its defaults.
func describeProgram(out io.Writer, program string, args []string) error {
	kind, name, _ := strings.Cut(strings.Join(args, ""), ".")
	if program == "" || name == "" {
		return kit.Usagef("write KIND.NAME --plugin PROGRAM, such as transport.syslog --plugin ./galgo-transport-syslog")
	}
	factory, err := broker.InspectPlugin(config.Module{Kind: module.Kind(kind), Name: name, Plugin: &config.Plugin{Command: program}})
	if err == nil {
		err = config.CheckFactories(factory)
	}
	if err != nil {
		return err
	}
	open := strings.TrimSuffix(config.Describe(factory), "}\n")
	_, err = fmt.Fprintf(out, "%s\n  plugin {\n    command = %s\n  }\n}\n", open, templateEscaper.Replace(strconv.Quote(program)))
	return err
}

func idsOf(factories []module.Factory) (ids []string) {
	for _, factory := range factories {
		ids = append(ids, factory.ID())
	}
	return ids
}

// chooseModules returns those with the id, name or kind in args, or else all.
func chooseModules(factories []module.Factory, args []string) ([]module.Factory, error) {
	if len(args) == 0 {
		return factories, nil
	}
	var chosen []module.Factory
	for _, factory := range factories {
		if args[0] == factory.ID() || args[0] == factory.Name() || args[0] == string(factory.Kind()) {
			chosen = append(chosen, factory)
		}
	}
	if len(chosen) == 0 {
		return nil, kit.Usagef("this build has no module %q, only %s", args[0], strings.Join(idsOf(factories), ", "))
	}
	return chosen, nil
}

func listModules(out io.Writer, factories []module.Factory) error {
	table := kit.NewTable(out)
	for _, factory := range factories {
		table.Row(factory.ID(), goModuleOf(factory), factory.Summary())
	}
	return table.Flush()
}

func printModulesJSON(out io.Writer, factories []module.Factory) error {
	type entry struct {
		ID      string `json:"id"`
		Summary string `json:"summary"`
		goModule
		Settings module.Settings `json:"settings"`
	}
	entries := []entry{}
	for _, factory := range factories {
		settings, err := module.Describe(factory.Defaults())
		if err != nil {
			return err
		}
		entries = append(entries, entry{factory.ID(), factory.Summary(), goModuleOf(factory), append(module.Settings{}, settings...)})
	}
	return kit.PrintJSON(out, entries)
}

// goModule is where a module's code came from.
type goModule struct {
	Path    string `json:"go_module"`
	Version string `json:"version"`
	// Replacement is the directory or the other Go module that was built in its place.
	Replacement string `json:"replacement,omitempty"`
}

func (m goModule) String() string {
	if m.Replacement != "" {
		return m.Path + " => " + m.Replacement
	}
	return strings.TrimSpace(m.Path + " " + m.Version)
}

// goModuleOf goes by the package of the module's settings.
func goModuleOf(factory module.Factory) goModule {
	build, _ := debug.ReadBuildInfo()
	return findGoModule(build, reflect.TypeOf(factory.Defaults()).Elem().PkgPath())
}

func findGoModule(build *debug.BuildInfo, pkg string) goModule {
	if build == nil {
		return goModule{Path: pkg}
	}
	owner, longest := &build.Main, 0
	for _, candidate := range append([]*debug.Module{&build.Main}, build.Deps...) {
		if strings.HasPrefix(pkg+"/", candidate.Path+"/") && len(candidate.Path) > longest {
			owner, longest = candidate, len(candidate.Path)
		}
	}
	found := goModule{Path: owner.Path, Version: owner.Version}
	if other := owner.Replace; other != nil {
		found.Replacement = strings.TrimSpace(other.Path + " " + strings.TrimSuffix(other.Version, "(devel)"))
	}
	return found
}
