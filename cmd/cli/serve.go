package cli

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

// stopTimeout bounds the wait for requests that are under way.
const stopTimeout = 30 * time.Second

func serveCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a broker",
		Long: `Run a broker until SIGINT or SIGTERM. A second signal ends it at once.
SIGHUP makes it read its settings again.

Flags beat GALGO_* variables, which beat the file, which beats the defaults.`,
		Example: `  galgo serve
  galgo serve --config galgo.hcl
  galgo serve --data-dir /var/lib/galgo --set transport.tcp.listen=0.0.0.0:8090`,
		Args: kit.Arguments(),
	}
	flags := addSettingsFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A reload that is asked for during the start follows it.
		hangups, release := kit.CatchHangups()
		defer release()
		settings, err := flags.load(factories)
		if err != nil {
			return err
		}
		if settings.LogFormat == "json" {
			logAsJSON(cmd)
		}
		return serve(cmd, settings, factories, reloadable(flags, factories), hangups)
	}
	return cmd
}

func serve(cmd *cobra.Command, settings config.Config, factories []module.Factory, load func() (config.Config, error), hangups <-chan os.Signal) error {
	ctx, release := kit.Interruptible(cmd)
	defer release()
	heedMemoryLimit()
	b, err := broker.New(settings, factories...)
	if err != nil {
		return err
	}
	console := newConsoleFinder(settings)
	listeners := newAnnouncer(cmd, b.Status, kit.Schemes(factories), console)
	b.AllowReload(console.following(load), listeners.update)
	if err := b.Start(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	if blocks := settings.Resources; len(blocks.Streams)+len(blocks.Users)+len(blocks.Skipped) > 0 {
		cmd.PrintErrln("the stream, topic and user blocks take effect only through `galgo apply`")
	}
	listeners.update()
	for ctx.Err() == nil {
		select {
		case <-hangups:
			_, _ = b.Reread(ctx) // the broker logs the outcome
		case <-ctx.Done():
		}
	}
	listeners.close()

	cmd.PrintErrln("stopping")
	stopCtx, cancel := context.WithTimeout(cmd.Context(), stopTimeout)
	defer cancel()
	return b.Stop(stopCtx)
}

// heedMemoryLimit gives Go three quarters of the cgroup's limit, unless GOMEMLIMIT
// is set. The broker's budgets follow from that. The rest is left to socket
// buffers, dirty pages and plugins, which the cgroup counts too.
func heedMemoryLimit() {
	if limit, err := memlimit.FromCgroup(); err == nil && limit < math.MaxInt64 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(limit / 4 * 3))
	}
}

// reloadable refuses a pipe, which would be empty the second time and so stand
// for the defaults.
func reloadable(flags *settingsFlags, factories []module.Factory) func() (config.Config, error) {
	return func() (config.Config, error) {
		if info, err := os.Stat(flags.file); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			return config.Config{}, fmt.Errorf("%s is not a regular file, so it cannot be read again", flags.file)
		}
		return flags.load(factories)
	}
}
