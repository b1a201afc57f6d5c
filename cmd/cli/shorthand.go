package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Short names for what package kit has.
var (
	usagef         = kit.Usagef
	commandGroup   = kit.Group
	arguments      = kit.Arguments
	execute        = kit.Execute
	count          = kit.Count[int64]
	interruptible  = kit.Interruptible
	orInterrupted  = kit.OrInterrupted
	catchHangups   = kit.CatchHangups
	schemesOf      = kit.Schemes
	errInterrupted = kit.ErrInterrupted
)

const exitFailure = kit.ExitFailure

type connection struct{ *kit.Connection }

func addConnectionFlags(cmd *cobra.Command, factories []module.Factory) *connection {
	return &connection{kit.AddConnection(cmd, factories)}
}

func (c *connection) open(ctx context.Context, more ...client.Option) (*client.Client, error) {
	return c.Open(ctx, more...)
}
