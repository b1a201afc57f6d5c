package dispatch

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/broker/internal/tiering"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The broker remembers nothing of a backup, so any node can answer its next request.

const (
	// backupPiece is how much of a segment one reply holds.
	backupPiece = 4 << 20
	// maxBackupState bounds a checkpoint and the compressed catalog, which go whole.
	maxBackupState = wire.MaxRequestSize - 1<<20
)

// toBackUp asks for each right that a backup would stand in for, as it has every
// message and every password's hash.
func toBackUp(r *Request, _ wire.Body) wire.Rights {
	for _, right := range [...]wire.Rights{wire.ManageUsers, wire.PollMessages} {
		if !r.holds(right, catalog.Target{}) {
			return right
		}
	}
	return wire.ManageServers
}

func backupCatalog(r *Request) error {
	r.yield()
	r.takePlace(nil, r.client.loaded)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(r.caller.Catalog.Export())
	if err := errors.Join(err, packer.Close()); err != nil {
		return err
	}
	r.client.Logger.Info("a backup read the catalog", "user", r.session.Principal().Name)
	return r.respond(new(pieceOf(packed.Bytes())))
}

func pieceOf(data []byte) wire.BackupPiece {
	if len(data) > maxBackupState {
		return wire.BackupPiece{Failure: fmt.Sprintf("its state takes %d bytes, and a backup can carry %d", len(data), maxBackupState)}
	}
	return wire.BackupPiece{Data: data, Checksum: wire.Checksum(data)}
}

func keyOfBackup(q *wire.BackupQuery) core.Key {
	return core.Key{Stream: q.Stream, Topic: q.Topic, Partition: q.Partition, Incarnation: q.Incarnation}
}

func backupPartition(r *Request, q *wire.BackupQuery) (err error) {
	key := keyOfBackup(q)
	switch {
	case key.Incarnation == 0:
		return wire.StatusInvalidCommand
	case r.view.Incarnation(key) != key.Incarnation:
		return r.respond(&wire.BackupPiece{Gone: true})
	}
	r.yield()
	r.takePlace(nil, r.client.loaded)
	var piece wire.BackupPiece
	if node := r.caller.Cluster; node == nil {
		piece, err = r.readPiece(q)
	} else {
		err = node.AtLeader(r.life, cluster.Errand{Key: key, Effect: cluster.Reads}, func(leader string) (err error) {
			if leader == node.Name {
				piece, err = r.readPiece(q)
				return err
			}
			var data []byte
			call := relay.Call[*wire.BackupQuery]{Method: cluster.MethodBackup, Fields: q, Bulk: true, Into: &data}
			piece, err = cluster.Ask[wire.BackupPiece](r.life, node, leader, tiering.ColdTimeout, call)
			piece.Data = data
			return err
		})
	}
	switch {
	case isAny(err, wire.StatusWrongIncarnation):
		return wire.StatusNotAccepted // the next try finds it gone
	case err != nil:
		return err
	}
	return r.respond(&piece)
}

// serveBackup answers a node that has checked the client's rights.
func (d *Dispatcher) serveBackup(ctx context.Context, call *relay.Incoming, q *wire.BackupQuery) (wire.BackupPiece, error) {
	if d.Early.Load() {
		return wire.BackupPiece{}, wire.StatusNotPrimary // its object store has not started
	}
	piece, err := newClient(d, 0, Origin{}).NewRequest(ctx, nil).readPiece(q)
	call.Reply = []core.Part{{Bytes: piece.Data}}
	return piece, err
}

// readPiece runs on the partition's leader. Its error is a status.
func (r *Request) readPiece(q *wire.BackupQuery) (wire.BackupPiece, error) {
	key := keyOfBackup(q)
	if q.Segment == 0 {
		var export core.Export
		export.Key = key
		err := r.caller.Do(&export, &export.Call)
		return pieceOf(export.Checkpoint), err
	}
	plan, err := r.caller.Plan(key, core.Consumer{})
	if err != nil {
		return wire.BackupPiece{}, err
	}
	if q.End.Offset <= plan.Start {
		return wire.BackupPiece{Trimmed: true}, nil
	}
	ctx, cancel := context.WithTimeout(r.life, tiering.ColdTimeout)
	defer cancel()
	excerpt := core.Excerpt{First: q.Segment, At: core.Point(q.At), End: core.Point(q.End), Skip: q.Skip}
	data, next, err := plan.View.Passing().Copy(excerpt, backupPiece, r.client.Tiers.Reader(ctx, r.yield))
	switch damage, damaged := errors.AsType[*core.Damage](err); {
	case err == nil:
		piece := pieceOf(data)
		piece.Next = wire.LogPoint(next)
		return piece, nil
	case errors.Is(err, core.ErrGone), errors.Is(err, core.ErrNoDescriptor), errors.Is(err, tiering.ErrUnavailable),
		r.wasTrimmed(&source{plan: *plan}), damaged && r.mend(key, damage):
		return wire.BackupPiece{}, wire.StatusNotAccepted
	}
	return wire.BackupPiece{Failure: err.Error()}, nil
}
