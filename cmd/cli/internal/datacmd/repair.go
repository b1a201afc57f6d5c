package datacmd

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/module"
)

func repairCommand(factories []module.Factory) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "repair [LOG]...",
		Short: "Give up damaged records, so that the rest is served",
		Long: `Say what a repair of a stopped broker's data would give up. With --yes, do it.
A LOG is "catalog", or the name of a directory under DIR/partitions; the default is all.

No offset moves. The original of each file that changes is kept under DIR/damaged.
On a node of a cluster, only partitions with one replica are repaired; the other nodes refill the rest.
It is safe to interrupt a repair and to run it again. The exit status is 1 while damage remains.`,
		Example: `  galgo data repair
  galgo data repair --yes`,
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "make the changes")
	where := locate(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var disk vfs.FS = vfs.ReadOnlyOS{}
		if yes {
			disk = vfs.OS{}
			dir, err := where.dir()
			if err == nil {
				err = CheckOwner(dir)
			}
			if err != nil {
				return err
			}
		}
		d, err := where.open(disk, args)
		if err != nil {
			return err
		}
		defer d.Close()
		return (&repairer{cmd: cmd, directory: d, yes: yes, named: len(args) > 0}).run()
	}
	return cmd
}

// CheckOwner keeps a command under sudo from writing private files that the
// broker's own user could not open. It also fails unless dataDir is a stopped broker's.
func CheckOwner(dataDir string) error {
	offline, err := core.OpenOffline(vfs.ReadOnlyOS{}, dataDir)
	if err != nil {
		return err
	}
	defer offline.Close()
	// The data directory itself may be a volume that someone else owns.
	info, err := os.Stat(offline.Dir(core.Key{}))
	if err != nil {
		return nil // the command will say what is wrong with the catalog
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("the data in %s belongs to user %d: run this as that user, or the broker could not open the new files", dataDir, stat.Uid)
	}
	return nil
}

type repairer struct {
	*directory
	cmd *cobra.Command
	// named says that the user chose the logs.
	yes, named bool

	planned, repaired int
}

func (r *repairer) run() error {
	var failures []error
	for key := range r.eachLog(r.cmd) {
		failures = append(failures, r.repair(key))
	}
	if r.repaired > 0 {
		r.cmd.PrintErrf("repaired %s; the original files are in %s\n", kit.Count(r.repaired, "log"), r.Originals())
	}
	if r.planned > 0 {
		failures = append(failures, fmt.Errorf("nothing was changed: add --yes to repair %s", kit.Count(r.planned, "log")))
	}
	err := errors.Join(failures...)
	if err == nil && r.repaired == 0 {
		r.cmd.PrintErrln("nothing to repair in", kit.Count(len(r.logs), "log"))
	}
	return err
}

func (r *repairer) repair(key core.Key) error {
	name := r.name(key)
	audit, err := r.Verify(key)
	if err != nil {
		return unreadable(name, err)
	}
	if !audit.Damaged() {
		return nil
	}
	if r.IsReplica(key) {
		return errors.New(r.refill(key))
	}
	if err := report(r.cmd.OutOrStdout(), plan(name, key, audit)); err != nil {
		return err
	}
	switch {
	case audit.Unrepairable != "":
		return unrepairable(name, key, audit)
	case audit.RollsBack && !r.named:
		return errors.New("the catalog is taken back only if you name it: `galgo data repair catalog --yes`")
	case !r.yes:
		r.planned++
		return nil
	}
	if err := r.Repair(audit); err != nil {
		return fmt.Errorf("the repair of %s stopped, and is safe to run again: %w", name, err)
	}
	if audit, err = r.Verify(key); err != nil {
		return unreadable(name, err)
	}
	if audit.Damaged() {
		return fmt.Errorf("%s is still damaged after its repair: check the disk, and run `galgo data verify`", name)
	}
	r.repaired++
	return nil
}

// refill says what to do with a damaged replica, in place of a repair.
func (d *directory) refill(key core.Key) string {
	return fmt.Sprintf("%s is damaged, and is a replica, which is refilled and never repaired: check that `galgo cluster status` shows the other nodes up, move %s out of the data directory, and start this node",
		d.name(key), d.Dir(key))
}

func unrepairable(name string, key core.Key, audit *core.Audit) error {
	otherwise := "purge or delete its topic"
	if key == (core.Key{}) {
		otherwise = "start afresh in another data directory, and read the partitions here with `galgo data dump --bodies`"
	}
	return fmt.Errorf("%s cannot be repaired, as %s: restore it from a copy, or %s", name, audit.Unrepairable, otherwise)
}

var rollBackWarning = []string{
	"With the catalog taken back:",
	"- a topic that was created or purged since has its partitions moved to unknown/ at the next start, and not served;",
	"- a topic that was deleted since comes back, perhaps empty;",
	"- older users, passwords, tokens and permissions are valid again;",
	"- older retention settings hold again, and may delete messages once the broker starts: copy the directory first.",
	"`galgo data dump catalog --bodies` shows the sound commands that would go.",
}

func plan(name string, key core.Key, audit *core.Audit) []string {
	lines := []string{summary(name, key, audit)}
	for i := range audit.Findings {
		if found := &audit.Findings[i]; !found.Harmless {
			lines = append(lines, describe(found))
			if audit.Unrepairable == "" {
				lines = append(lines, "  A repair "+found.Repair+".")
			}
		}
	}
	if audit.RollsBack && audit.Unrepairable == "" {
		lines = append(lines, rollBackWarning...)
	}
	return lines
}
