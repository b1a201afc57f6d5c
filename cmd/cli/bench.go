package cli

import (
	"context"
	"math"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/bench"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/internal/bench/floor"
	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/internal/bench/rig"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

// benchFlags are what the user asks of a benchmark.
type benchFlags struct {
	*kit.Connection
	plan          bench.Plan
	load          load.Shape
	size, volume  string
	noPin, plugin bool
	schemes       []string
	factories     []module.Factory
}

func benchCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure throughput and latency",
		Long: `Measure writes and reads, against --addr or a broker started for the purpose.

Without --batch or --size it runs two loads: batches of 1000 x 1000 B, and one
100 B message at a time. Each client has a connection and a partition to itself,
and waits for each reply. A round writes until --duration or --volume is reached
and reads it all back. The figures are medians over the rounds.

The floor is a bare server that only reads each frame, hashes it, writes it to a
file and replies, or answers a read straight from that file.`,
		Example: `  galgo bench --floor
  galgo bench --batch 10 --size 100 --clients 16 --durability persisted
  galgo bench --transport all --batch 1000 --size 1000
  galgo bench --transport tls,tcp --plugin
  galgo bench --addr broker.internal:8090 --volume 100MB`,
		Args: kit.Arguments(),
	}
	f := &benchFlags{Connection: kit.AddConnection(cmd, factories), factories: factories}
	flags := cmd.Flags()
	flags.Lookup("addr").Usage = "measure the running broker at `[SCHEME://]HOST:PORT`, in a stream that is then deleted; $GALGO_ADDR is not read"
	flags.BoolVar(&f.plan.Floor, "floor", false, "also run each load against the floor, and print the ratios")
	flags.StringSliceVar(&f.schemes, "transport", nil, "reach the broker by each of these `SCHEMES` in turn, or all (default tcp)")
	flags.BoolVar(&f.plugin, "plugin", false, "also run each transport as a plugin process, and print the ratios")
	flags.IntVar(&f.load.Batch, "batch", 1000, "put `N` messages in each request")
	flags.StringVar(&f.size, "size", "1000", "give each payload this many `BYTES`")
	flags.IntVar(&f.load.Clients, "clients", 1, "run `N` clients at once")
	flags.StringVar(&f.load.Durability, "durability", "replicated", "acknowledge writes in this `MODE`: replicated or persisted")
	flags.IntVar(&f.plan.Rounds, "rounds", 5, "measure `N` rounds, after one to warm up")
	flags.DurationVar(&f.plan.Duration, "duration", 2*time.Second, "end a round's writing after this `TIME`")
	flags.StringVar(&f.volume, "volume", "1GB", "end a round's writing after this many `BYTES`, which bounds disk use")
	flags.StringVar(&f.plan.Dir, "dir", "", "keep the servers' temporary data under `DIR` (default $TMPDIR)")
	flags.BoolVar(&f.noPin, "no-pin", false, "let the servers and the client share all CPUs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.completePlan(flags.Changed("batch") || flags.Changed("size")); err != nil {
			return err
		}
		if serverCPUs, clientCPUs := rig.SplitCPUs(); serverCPUs != nil && f.Addr == "" && !f.noPin {
			f.plan.ServerCPUs, f.plan.ClientCPUs = serverCPUs, clientCPUs
			if err := rig.PinSelf(clientCPUs); err != nil {
				return err
			}
		}
		ctx, release := kit.Interruptible(cmd, syscall.SIGHUP)
		defer release()
		return kit.OrInterrupted(ctx, bench.Run(ctx, f.plan, cmd.OutOrStdout(), cmd.ErrOrStderr()))
	}
	cmd.AddCommand(floorCommand())
	return cmd
}

func (f *benchFlags) completePlan(customLoad bool) error {
	size, err := parseBytes("size", f.size)
	if err != nil {
		return err
	}
	if f.plan.Volume, err = parseBytes("volume", f.volume); err != nil {
		return err
	}
	if err := arg.CheckDurability(f.load.Durability); err != nil {
		return err
	}
	f.load.Size, f.load.Partitions = int(min(size, math.MaxInt32)), f.load.Clients
	f.plan.Loads = []load.Shape{f.load}
	if single := f.load; !customLoad {
		single.Batch, single.Size = 1, 100
		f.plan.Loads = append(f.plan.Loads, single)
	}
	if f.Named != "" && f.Addr == "" {
		return kit.Usagef("--context gives only the login here: name the broker to load with --addr")
	}
	if f.Addr != "" {
		f.plan.Addr = f.Addr
		f.plan.Connect = func(ctx context.Context) (*client.Client, error) { return f.Open(ctx) }
	}
	if err := f.planTransports(); err != nil {
		return err
	}
	if err := f.plan.Validate(); err != nil {
		return kit.Usagef("%w", err)
	}
	return nil
}

// planTransports puts tcp last, where it is what the others are compared with.
func (f *benchFlags) planTransports() error {
	known := kit.Schemes(f.factories)
	hasHTTP := slices.ContainsFunc(f.factories, func(factory module.Factory) bool { return factory.ID() == "transport."+bench.HTTP })
	if hasHTTP {
		known = append(known, bench.HTTP)
	}
	if f.Addr != "" && len(f.schemes) > 0 {
		return kit.Usagef("with --addr, its scheme is the transport: leave out --transport")
	}
	if f.Addr != "" && f.plugin {
		return kit.Usagef("--plugin needs a broker that bench starts: leave out --addr")
	}
	for _, scheme := range f.schemes {
		if scheme != "all" && !slices.Contains(known, scheme) {
			return kit.Usagef("--transport takes all, or some of %s, not %q", strings.Join(known, ", "), scheme)
		}
	}
	add := func(name string, transport client.Transport) {
		for _, scheme := range strings.Fields(transport.Scheme + " " + transport.TLSScheme) {
			if slices.Contains(f.schemes, scheme) || slices.Contains(f.schemes, "all") || len(f.schemes) == 0 && scheme == "tcp" {
				listener := bench.Listener{Module: name, Scheme: scheme, TLS: scheme == transport.TLSScheme}
				if child := listener; f.plugin {
					child.Plugin = true
					f.plan.Listeners = append(f.plan.Listeners, child)
				}
				f.plan.Listeners = append(f.plan.Listeners, listener)
			}
		}
	}
	add("tcp", client.Transport{TLSScheme: "tls"})
	for _, factory := range f.factories {
		for _, transport := range factory.Clients() {
			add(factory.Name(), transport)
		}
	}
	if hasHTTP {
		add(bench.HTTP, client.Transport{Scheme: bench.HTTP})
	}
	add("tcp", client.Transport{Scheme: "tcp"})
	f.plan.Transports = f.Transports
	return nil
}

func parseBytes(flag, text string) (int64, error) {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return 0, kit.Usagef("--%s is a number of bytes, such as 1000 or 64KiB, not %q", flag, text)
	}
	return int64(bytes), nil
}

// floorCommand is how bench starts the floor.
func floorCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "floor-server DIR",
		Hidden: true,
		Args:   kit.Arguments("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return floor.Run(args[0], cmd.ErrOrStderr())
		},
	}
}
