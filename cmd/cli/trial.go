package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

func trialCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trial",
		Short: "Run a cluster of three nodes on this machine",
		Long: `Run three nodes on loopback, each as a process of its own, until Ctrl-C.
The first run writes their one configuration file, which you may edit.
Kill a node to see a failover: it is started again ` + trialRestartPause.String() + ` later.`,
		Example: `  galgo cluster trial                # then, in another terminal:
  galgo cluster status
  galgo topic create demo/greetings --partitions 6`,
		Args: kit.Arguments(),
	}
	dir := cmd.Flags().String("data-dir", "galgo-trial", "keep the configuration and the nodes' data in `DIR`")
	file := cmd.Flags().String("config", "", "run every node of the roster in this `FILE` instead")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !slices.ContainsFunc(factories, func(f module.Factory) bool { return f.Kind() == module.KindCluster }) {
			return errors.New("this build has no cluster module")
		}
		flags := &settingsFlags{cmd: cmd, file: *file}
		if *file == "" || cmd.Flag("data-dir").Changed {
			flags.dataDir = *dir
		}
		if *file == "" {
			flags.file = filepath.Join(*dir, "galgo.hcl")
			if err := writeTrialFile(flags.file); err != nil {
				return err
			}
		}
		settings, err := flags.load(factories)
		if err != nil {
			return err
		}
		names, err := nodeNames(settings)
		if err != nil {
			return fmt.Errorf("%s: %w", flags.file, err)
		}
		return runTrial(cmd, names, "serve", "--config", flags.file, "--data-dir", settings.DataDir, "--set", "log_format=text")
	}
	return cmd
}

func trialFile(secret string) string {
	text := fmt.Sprintf("# Written by `galgo cluster trial`, which keeps your changes.\n\ncluster \"raft\" {\n  secret = %q\n\n", secret)
	for i, name := range []string{"a", "b", "c"} {
		step := 100 * i
		text += fmt.Sprintf("  node %q {\n    host  = \"127.0.0.1\"\n    ports = { peer = %d, tcp = %d, quic = %d, ws = %d, http = %d }\n  }\n",
			name, 9090+step, 8090+step, 8080+step, 8092+step, 3000+step)
	}
	return text + "}\n"
}

// writeTrialFile leaves one that exists alone.
func writeTrialFile(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(trialFile(rand.Text())), 0o600)
}

// nodeNames reads the roster as settings, so that the commands link no cluster module.
func nodeNames(settings config.Config) (names []string, _ error) {
	for _, configured := range settings.Modules {
		if configured.Kind != module.KindCluster {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(module.ValuesOf(configured.Settings))) {
			if parts := strings.Split(key, "."); len(parts) == 2 && parts[0] == "node" {
				names = append(names, parts[1])
			}
		}
	}
	if len(names) == 0 {
		return nil, errors.New("there is no cluster block with a roster")
	}
	return names, nil
}

func runTrial(cmd *cobra.Command, names []string, serve ...string) error {
	ctx, release := kit.Interruptible(cmd, syscall.SIGHUP)
	defer release()
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()

	var (
		mu       sync.Mutex // guards the terminal too
		starting = len(names)
		failures = make([]error, len(names))
		running  sync.WaitGroup
	)
	for i, name := range names {
		node := &trialNode{name: name, args: append(slices.Clone(serve), "--node", name)}
		node.say = func(line string) {
			mu.Lock()
			defer mu.Unlock()
			cmd.PrintErrf("%s | %s\n", name, line)
		}
		node.ready = sync.OnceFunc(func() {
			mu.Lock()
			defer mu.Unlock()
			if starting--; starting == 0 {
				cmd.PrintErrln("the cluster is up: try `galgo cluster status` in another terminal; Ctrl-C stops it")
			}
		})
		running.Go(func() {
			// A first start waits for every node, so one that cannot start ends the trial.
			if failures[i] = node.keepRunning(ctx); failures[i] != nil {
				abandon()
			}
		})
	}
	running.Wait()
	return errors.Join(failures...)
}
