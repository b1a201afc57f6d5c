// Package datacmd holds the `galgo data` commands, which work on the directory
// of a stopped broker.
package datacmd

import (
	"cmp"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Commands returns verify, dump and repair. They need the factories only to
// read a configuration.
func Commands(factories ...module.Factory) []*cobra.Command {
	return []*cobra.Command{verifyCommand(factories), dumpCommand(factories), repairCommand(factories)}
}

// location is how a command finds its data directory, which is as serve does.
type location struct {
	factories             []module.Factory
	dataDir, config, node string
}

// locate gives cmd the flags of a location.
func locate(cmd *cobra.Command, factories []module.Factory) *location {
	l := &location{factories: factories}
	cmd.Flags().StringVar(&l.dataDir, "data-dir", "", "the broker's data `DIR` (default: GALGO_DATA_DIR, or \""+config.Default().DataDir+"\")")
	cmd.Flags().StringVar(&l.config, "config", "", "take the data directory from this HCL `FILE`")
	cmd.Flags().StringVar(&l.node, "node", "", "the broker is the node `NAME` of the cluster's roster")
	return l
}

func (l *location) dir() (string, error) {
	if l.config == "" {
		return l.dirOfNode(cmp.Or(l.dataDir, kit.DataDir()), cmp.Or(l.node, os.Getenv("GALGO_NODE")))
	}
	// Finding the data takes no secret and no plugin program.
	src := config.Sources{File: l.config, Environ: os.Environ(), Offline: true}
	for key, value := range map[string]string{"data_dir": l.dataDir, "node": l.node} {
		if value != "" {
			src.Set = append(src.Set, key+"="+value)
		}
	}
	settings, err := config.Load(src, l.factories...)
	for _, skip := range settings.Skipped {
		if skip.Key == "data_dir" || skip.Key == "node" {
			return "", fmt.Errorf("%s: %s: %s", skip.At, skip.Key, skip.Reason)
		}
	}
	if err != nil {
		return "", err
	}
	return l.dirOfNode(settings.DataDir, settings.Node)
}

// dirOfNode goes down to a node's own directory, if dataDir is that of a cluster.
func (l *location) dirOfNode(dataDir, node string) (string, error) {
	switch nodes := NodesIn(dataDir); {
	case slices.Contains(nodes, node):
		return filepath.Join(dataDir, node), nil
	case l.node != "" || node != "" && len(nodes) > 0:
		return "", fmt.Errorf("%s has no data of a node %q: check --node and --data-dir", dataDir, node)
	case len(nodes) == 1:
		return filepath.Join(dataDir, nodes[0]), nil
	case len(nodes) > 1:
		return "", fmt.Errorf("%s has the data of the nodes %s: say which with --node", dataDir, strings.Join(nodes, ", "))
	}
	return dataDir, nil
}

// NodesIn names the nodes of a cluster that keep their data under dataDir. A
// broker's own directory has none.
func NodesIn(dataDir string) (nodes []string) {
	if core.IsDataDir(vfs.ReadOnlyOS{}, dataDir) {
		return nil
	}
	entries, _ := os.ReadDir(dataDir) // opening it will say what is wrong
	for _, entry := range entries {
		if core.IsNodeDir(vfs.ReadOnlyOS{}, filepath.Join(dataDir, entry.Name())) {
			nodes = append(nodes, entry.Name())
		}
	}
	return nodes
}

// directory is an open data directory, and the logs that a command is about.
type directory struct {
	*core.Offline
	path string
	logs []core.Key
}

// open chooses the named logs, or else all. The caller closes the directory.
func (l *location) open(disk vfs.FS, names []string) (*directory, error) {
	path, err := l.dir()
	if err != nil {
		return nil, err
	}
	offline, err := core.OpenOffline(disk, path)
	if err != nil {
		return nil, err
	}
	d := &directory{Offline: offline, path: path}
	if d.logs, err = d.Logs(); err == nil && len(names) > 0 {
		d.logs, err = d.choose(names)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// eachLog yields the logs, and shows how many are done.
func (d *directory) eachLog(cmd *cobra.Command) iter.Seq[core.Key] {
	return func(yield func(core.Key) bool) {
		var done atomic.Int64
		defer kit.Progress(cmd, func(elapsed time.Duration) string {
			return fmt.Sprintf("checked %d of %s in %.0f s", done.Load(), kit.Count(len(d.logs), "log"), elapsed.Seconds())
		})()
		for _, key := range d.logs {
			if !yield(key) {
				return
			}
			done.Add(1)
		}
	}
}

// name returns what users call a log: the name of its directory.
func (d *directory) name(key core.Key) string { return filepath.Base(d.Dir(key)) }

func (d *directory) choose(names []string) ([]core.Key, error) {
	var chosen []core.Key
	for _, name := range names {
		i := slices.IndexFunc(d.logs, func(key core.Key) bool { return name == d.name(key) || isSameFile(name, d.Dir(key)) })
		if i < 0 {
			return nil, kit.Failf(kit.ExitNotFound, "data directory %s has no log %q: `galgo data dump` lists them", d.path, name)
		}
		if !slices.Contains(chosen, d.logs[i]) {
			chosen = append(chosen, d.logs[i])
		}
	}
	return chosen, nil
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
