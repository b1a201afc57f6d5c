package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

// settingsFlags are those of a command that starts a broker.
type settingsFlags struct {
	cmd           *cobra.Command
	file, dataDir string
	set           []string
}

func addSettingsFlags(cmd *cobra.Command) *settingsFlags {
	f := &settingsFlags{cmd: cmd}
	cmd.Flags().StringVar(&f.file, "config", "", "read settings from this HCL `FILE`")
	cmd.Flags().StringVar(&f.dataDir, "data-dir", "", "the broker keeps its data in `DIR` (default \""+config.Default().DataDir+"\")")
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "override one setting, as `KEY=VALUE`; may be repeated")
	return f
}

func (f *settingsFlags) load(factories []module.Factory) (config.Config, error) {
	for _, name := range []string{"config", "data-dir"} {
		// An unset shell variable must not quietly start another broker.
		if flag := f.cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return config.Config{}, usagef("--%s is empty", name)
		}
	}
	sources := config.Sources{File: f.file, Environ: os.Environ(), Set: slices.Clone(f.set)}
	if f.dataDir != "" {
		sources.Set = append(sources.Set, "data_dir="+f.dataDir)
	}
	return config.Load(sources, factories...)
}
