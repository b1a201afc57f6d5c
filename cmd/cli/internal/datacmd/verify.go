package datacmd

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/module"
)

func verifyCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [LOG]...",
		Short: "Check every stored byte",
		Long: `Check every record, index and checkpoint of a stopped broker, and change nothing.
A LOG is "catalog", or the name of a directory under DIR/partitions; the default is all.

The exit status is 1 if anything is damaged. A torn tail, which a crash leaves, is not damage.`,
		Example: "  galgo data verify --data-dir /var/lib/galgo",
	}
	where := locate(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		d, err := where.open(vfs.ReadOnlyOS{}, args)
		if err != nil {
			return err
		}
		defer d.Close()
		return verify(cmd, d)
	}
	return cmd
}

func verify(cmd *cobra.Command, d *directory) error {
	var failures []error
	damaged := 0
	for key := range d.eachLog(cmd) {
		audit, err := d.Verify(key)
		if err != nil {
			failures = append(failures, unreadable(d.name(key), err))
			continue
		}
		if audit.Damaged() && d.IsReplica(key) {
			failures = append(failures, errors.New(d.refill(key)))
		} else if audit.Damaged() {
			damaged++
		}
		lines := []string{summary(d.name(key), key, audit)}
		for i := range audit.Findings {
			lines = append(lines, describe(&audit.Findings[i]))
		}
		if err := report(cmd.OutOrStdout(), lines); err != nil {
			return err
		}
	}
	if damaged > 0 {
		failures = append(failures, fmt.Errorf("found damage in %d of %s: `galgo data repair` says what a repair would give up", damaged, kit.Count(len(d.logs), "log")))
	}
	if len(failures) == 0 {
		cmd.PrintErrln("no damage in", kit.Count(len(d.logs), "log"))
	}
	return errors.Join(failures...)
}

func unreadable(name string, err error) error {
	return fmt.Errorf("cannot read all of %s: %w", name, err)
}

func summary(name string, key core.Key, audit *core.Audit) string {
	verdict := "ok"
	if audit.Damaged() {
		verdict = "DAMAGED"
	}
	line := fmt.Sprintf("%s: %s, %s", name, verdict, kit.Count(audit.Records, "sound record"))
	if key == (core.Key{}) {
		return line
	}
	line = fmt.Sprintf("%s, %s, next offset %d", line, kit.Count(audit.Messages, "message"), audit.Next)
	if n := len(audit.Remote); n > 0 {
		line += fmt.Sprintf("; %s in the object store, with offsets %d to %d, not read",
			kit.Count(uint64(n), "segment"), audit.Remote[0].After.Offset, audit.Remote[n-1].End.Offset-1)
	}
	return line
}

// report writes a heading and its lines. Its error hides the cause's type, as
// a closed pipe must not pass for success when the exit status is the verdict.
func report(out io.Writer, lines []string) error {
	if _, err := fmt.Fprintln(out, strings.Join(lines, "\n  ")); err != nil {
		return errors.New("stopped before the end: " + err.Error())
	}
	return nil
}
