package cli

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/cmd/cli/internal/localauth"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// stopTimeout bounds the wait for requests that are under way.
const stopTimeout = 30 * time.Second

func serveCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a broker",
		Long: `Run a broker until SIGINT or SIGTERM. A second signal ends it at once.

Flags beat GALGO_* variables, which beat the file, which beats the defaults.`,
		Example: `  galgo serve
  galgo serve --config galgo.hcl
  galgo serve --data-dir /var/lib/galgo --set transport.tcp.listen=0.0.0.0:8090`,
		Args: arguments(),
	}
	flags := addSettingsFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := flags.load(factories)
		if err != nil {
			return err
		}
		return serve(cmd, settings, factories)
	}
	return cmd
}

func serve(cmd *cobra.Command, settings config.Config, factories []module.Factory) error {
	ctx, release := interruptible(cmd)
	defer release()
	b, err := broker.New(settings, factories...)
	if err != nil {
		return err
	}
	if err := b.Start(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	withdraw := announce(cmd, b.Status(), schemesOf(factories))
	<-ctx.Done()
	withdraw()

	cmd.PrintErrln("stopping")
	stopCtx, cancel := context.WithTimeout(cmd.Context(), stopTimeout)
	defer cancel()
	return b.Stop(stopCtx)
}

// announce says where the broker listens: first to this user's client
// commands, and then to whoever waits to run them.
func announce(cmd *cobra.Command, status wire.NodeStatus, clientSchemes []string) (withdraw func()) {
	var withdrawals []func()
	var urls []string
	for _, instance := range status.Modules {
		urls = append(urls, instance.Listening...)
	}
	for _, url := range urls {
		scheme, hostPort, _ := localauth.SplitAddr(url)
		addr, err := netip.ParseAddrPort(hostPort)
		if err != nil || !slices.Contains(clientSchemes, scheme) {
			continue
		}
		withdraw, err := localauth.Announce(scheme, addr, status.DataDir)
		if err != nil {
			cmd.PrintErrf("client commands need GALGO_DATA_DIR=%s to find a generated password (%v)\n", status.DataDir, err)
			break
		}
		withdrawals = append(withdrawals, withdraw)
	}
	for _, url := range urls {
		cmd.PrintErrln("listening on", url)
	}
	return func() {
		for _, withdraw := range withdrawals {
			withdraw()
		}
	}
}
