package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

// settingsFlags are those of a command that starts a broker.
type settingsFlags struct {
	cmd                 *cobra.Command
	file, dataDir, node string
	offline             bool
	set                 []string
}

func addSettingsFlags(cmd *cobra.Command) *settingsFlags {
	f := &settingsFlags{cmd: cmd}
	cmd.Flags().StringVar(&f.file, "config", "", "read settings from this HCL `FILE`, or directory of them")
	f.addOverrides()
	return f
}

// addOverrides adds all flags but --config.
func (f *settingsFlags) addOverrides() {
	cmd := f.cmd
	cmd.Flags().StringVar(&f.dataDir, "data-dir", "", "the broker keeps its data in `DIR` (default \""+config.Default().DataDir+"\")")
	cmd.Flags().StringVar(&f.node, "node", "", "this broker is the node `NAME` of the cluster's roster")
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "override one setting, as `KEY=VALUE`; may be repeated")
}

func (f *settingsFlags) addOffline() {
	f.cmd.Flags().BoolVar(&f.offline, "offline", false, "run no plugin program, go without missing variables and files, and name what that skips")
}

// takeFile accepts the configuration as an argument, in place of --config.
func (f *settingsFlags) takeFile(path string) error {
	if path == "" {
		return kit.Usagef("FILE is empty")
	}
	if f.file != "" {
		return kit.Usagef("give FILE or --config, not both")
	}
	f.file = path
	return nil
}

func (f *settingsFlags) load(factories []module.Factory) (config.Config, error) {
	return config.Load(f.sources(), factories...)
}

// sources returns where every command takes a broker's settings from.
func (f *settingsFlags) sources() config.Sources {
	src := config.Sources{File: f.file, Environ: os.Environ(), Set: slices.Clone(f.set), Offline: f.offline, Plugins: broker.InspectPlugin}
	if f.dataDir != "" {
		src.Set = append(src.Set, "data_dir="+f.dataDir)
	}
	if f.node != "" {
		src.Set = append(src.Set, "node="+f.node)
	}
	return src
}
