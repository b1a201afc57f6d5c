package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/internal/release"
)

// programVersion is what `galgo version --json` prints.
type programVersion struct {
	Version string `json:"version"`
	Go      string `json:"go"`
	OS      string `json:"os"`
	Arch    string `json:"arch"`
}

func thisVersion() programVersion {
	return programVersion{release.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH}
}

func (v programVersion) String() string {
	return fmt.Sprintf("%s (%s, %s/%s)", v.Version, v.Go, v.OS, v.Arch)
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print this program's version",
		Long: `Print this program's version, and the Go and the system that it was built with and for.
For a running broker's version, see galgo status or galgo cluster status.`,
		Example: `  galgo version
  galgo version --json`,
		Args: kit.Arguments(),
	}
	asJSON := cmd.Flags().Bool("json", false, "print it as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asJSON {
			return kit.PrintJSON(cmd.OutOrStdout(), thisVersion())
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "galgo version", thisVersion())
		return err
	}
	return cmd
}
