package client

import (
	"context"
	"errors"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// ReadBackup returns a verified piece of a partition or, if query is nil, the
// catalog. Package broker/backup makes a whole backup of them.
func (c *Client) ReadBackup(ctx context.Context, query *wire.BackupQuery) (piece wire.BackupPiece, err error) {
	cmd := command{action: "read", code: wire.CommandBackupCatalog, reply: &piece}
	if query != nil {
		cmd.code, cmd.body = wire.CommandBackupPartition, query
	}
	switch err = c.run(ctx, cmd); {
	case err != nil:
	case piece.Failure != "":
		err = rejected(cmd.action, errors.New(piece.Failure))
	case len(piece.Data) > 0 && wire.Checksum(piece.Data) != piece.Checksum:
		err = rejected(cmd.action, errors.New("the broker's reply fails its checksum"))
	}
	return piece, err
}
