package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/build"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
)

func buildCommand() *cobra.Command {
	var (
		request build.Request
		withs   []string
	)
	cmd := &cobra.Command{
		Use:   "build [--with PACKAGE[@VERSION][=DIR]]... [--without KIND.NAME]... -o FILE",
		Short: "Build a Galgo with other modules",
		Long: `Build a Galgo with other modules, using the Go toolchain on the PATH.

It starts from the standard modules. A package adds one for each exported
function that takes nothing and returns a module.Factory.

Galgo's source is the first of: --with github.com/galgo-mq/galgo=DIR (or
@VERSION), $GALGO_SOURCE, a checkout around the working directory, and this
program's own released version.`,
		Example: `  galgo build --without transport.quic -o galgo-small
  galgo build --with example.com/mqtt@v1.2.0 -o galgo-mqtt
  galgo build --with example.com/mine=./mine --keep ./my-galgo`,
		DisableFlagsInUseLine: true,
		Args:                  kit.Arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if request.Output == "" && request.Keep == "" {
				return kit.Usagef("name the binary to make with -o FILE")
			}
			for _, text := range withs {
				with, err := build.ParseWith(text)
				if err != nil {
					return kit.Usagef("--with %s: %w", text, err)
				}
				request.With = append(request.With, with)
			}
			ctx, release := kit.Interruptible(cmd)
			defer release()
			request.Progress = cmd.ErrOrStderr()
			ids, err := build.Run(ctx, request)
			if err != nil {
				return kit.OrInterrupted(ctx, err)
			}
			cmd.PrintErrln("modules:", strings.Join(ids, ", "))
			if request.Keep != "" {
				cmd.PrintErrln("wrote main.go, go.mod and go.sum to", request.Keep)
			}
			if request.Output != "" {
				cmd.PrintErrln("built", request.Output)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&withs, "with", nil, "add the modules of a Go `PACKAGE[@VERSION][=DIR]`")
	flags.StringSliceVar(&request.Without, "without", nil, "leave out the module `KIND.NAME`")
	flags.StringVarP(&request.Output, "output", "o", "", "write the binary to `FILE`")
	flags.StringVar(&request.Keep, "keep", "", "write the main and its go.mod to `DIR`; -o is then optional")
	return cmd
}
