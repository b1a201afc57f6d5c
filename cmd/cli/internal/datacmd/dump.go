package datacmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/module"
)

func dumpCommand(factories []module.Factory) *cobra.Command {
	var dump dumper
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "dump [LOG]",
		Short: "Print the records of a partition or of the catalog",
		Long: `Print the records of one log of a stopped broker, and change nothing.
LOG is "catalog", or the name of a directory under DIR/partitions. Without it, the logs are listed.

Payloads and catalog commands, which may hold password hashes, are printed only with --bodies.
Damage is shown in its place, and makes the exit status 1.`,
		Example: `  galgo data dump
  galgo data dump s1-t1-p0-i4 --from 1000 --limit 10 --bodies
  galgo data dump catalog --json`,
		Args: kit.Arguments("[LOG]"),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object on each line")
	cmd.Flags().BoolVar(&dump.bodies, "bodies", false, "print messages and catalog commands too")
	cmd.Flags().Uint64Var(&dump.from, "from", 0, "start at the record that holds `OFFSET`")
	cmd.Flags().Uint64Var(&dump.limit, "limit", 0, "stop after `N` records")
	where := locate(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		d, err := where.open(vfs.ReadOnlyOS{}, args)
		if err != nil {
			return err
		}
		defer d.Close()
		out := bufio.NewWriter(cmd.OutOrStdout())
		if dump.printer = (textPrinter{out}); asJSON {
			dump.printer = jsonPrinter{out}
		}
		if len(args) == 0 {
			err = dump.list(d)
		} else {
			err = dump.run(d, d.logs[0])
		}
		return cmp.Or(out.Flush(), err)
	}
	return cmd
}

// printer prints in one format.
type printer interface {
	log(name string, key core.Key) error
	record(e *entry) error
	finding(found *core.Finding) error
}

type dumper struct {
	printer     printer
	bodies      bool
	from, limit uint64

	printed uint64
	damaged bool
}

var errEnough = errors.New("the limit is reached")

func (d *dumper) list(dir *directory) error {
	for _, key := range dir.logs {
		if err := d.printer.log(dir.name(key), key); err != nil {
			return err
		}
	}
	return nil
}

func (d *dumper) run(dir *directory, key core.Key) error {
	if key == (core.Key{}) && d.from > 0 {
		return kit.Usagef("the catalog has no offsets: leave --from out")
	}
	if err := dir.Dump(key, d.from, d.onRecord, d.onFinding); err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if d.damaged && dir.IsReplica(key) {
		return errors.New(dir.refill(key))
	} else if d.damaged {
		return fmt.Errorf("%s is damaged: `galgo data repair` says what a repair would give up", dir.name(key))
	}
	return nil
}

// isEarly says whether the offsets from one up to another are all before --from.
func (d *dumper) isEarly(from, to uint64) bool { return from < d.from && to <= d.from }

func (d *dumper) onRecord(file string, pos int64, r *core.Record) error {
	if d.isEarly(r.Offset, r.Offset+uint64(r.Messages)) {
		return nil
	}
	e, err := newEntry(file, pos, r, d.bodies)
	if err != nil {
		return fmt.Errorf("record %d in %s: %w", r.Index, file, err)
	}
	if err := d.printer.record(e); err != nil {
		return err
	}
	if d.printed++; d.printed == d.limit {
		return errEnough
	}
	return nil
}

func (d *dumper) onFinding(found core.Finding) error {
	if found.FirstRecord > 0 && d.isEarly(found.From, found.To) {
		return nil
	}
	d.damaged = d.damaged || !found.Harmless
	return d.printer.finding(&found)
}
