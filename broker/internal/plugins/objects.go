package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/secrets"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type objectStore struct{ *supervisor }

// transfer is a call that may take long, but not stand still.
type transfer struct {
	client pluginv1.ObjectStoreClient
	hide   secrets.Hider
	ctx    context.Context
	cancel context.CancelCauseFunc
	stall  *time.Timer
}

func (o objectStore) beginTransfer(ctx context.Context) (*transfer, error) {
	r, err := o.serving()
	if err != nil {
		return nil, err
	}
	t := &transfer{client: pluginv1.NewObjectStoreClient(r.conn), hide: r.log.hide}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	limit := limits.Transfer
	t.stall = time.AfterFunc(limit, func() { t.cancel(fmt.Errorf("%v made no progress for %v", o.program, limit)) })
	return t, nil
}

func (t *transfer) explain(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(t.ctx), t.hide.In(bridge.DecodeError(err)))
}

func (t *transfer) Close() error {
	t.stall.Stop()
	t.cancel(errors.New("the transfer is closed"))
	return nil
}

func (o objectStore) Put(ctx context.Context, key string, body io.Reader, size int64) error {
	t, err := o.beginTransfer(ctx)
	if err != nil {
		return err
	}
	defer t.Close()
	call, err := t.client.PutObject(t.ctx)
	if err != nil {
		return t.explain(err)
	}
	var bodyErr error
	err = call.Send(&pluginv1.PutObjectRequest{Key: key, Size: size})
	for left := size; left > 0 && err == nil; {
		piece := make([]byte, min(left, bridge.PieceSize)) // gRPC may keep a message after Send
		if _, bodyErr = io.ReadFull(cancellable{t.ctx, body}, piece); bodyErr != nil {
			break
		}
		left -= int64(len(piece))
		err = call.Send(&pluginv1.PutObjectRequest{Data: piece})
		t.stall.Reset(limits.Transfer)
	}
	// This also tells why a Send failed, and waits for the store to drop a short object.
	_, err = call.CloseAndRecv()
	if bodyErr != nil {
		return fmt.Errorf("reading the %d bytes of %s: %w", size, key, bodyErr)
	}
	return t.explain(err)
}

// cancellable ends a body that trickles.
type cancellable struct {
	ctx  context.Context
	body io.Reader
}

func (c cancellable) Read(into []byte) (int, error) {
	if err := context.Cause(c.ctx); err != nil {
		return 0, err
	}
	return c.body.Read(into)
}

func (o objectStore) Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	t, err := o.beginTransfer(ctx)
	if err != nil {
		return nil, err
	}
	d := &download{transfer: t}
	if d.call, err = t.client.GetObject(t.ctx, &pluginv1.GetObjectRequest{Key: key, Offset: offset, Length: length}); err != nil {
		d.err = t.explain(err)
	} else {
		d.receive() // a missing object shows here
	}
	if d.err != nil && !errors.Is(d.err, io.EOF) {
		t.Close()
		return nil, d.err
	}
	return d, nil
}

type download struct {
	*transfer
	call  pluginv1.ObjectStore_GetObjectClient
	piece []byte
	err   error
}

// receive times only the plugin, as the reader may pause for as long as it likes.
func (d *download) receive() {
	d.stall.Reset(limits.Transfer)
	defer d.stall.Stop()
	next, err := d.call.Recv()
	d.piece, d.err = next.GetData(), d.explain(err)
}

func (d *download) Read(into []byte) (int, error) {
	if err := context.Cause(d.ctx); err != nil {
		return 0, err
	}
	for len(d.piece) == 0 {
		if d.err != nil {
			return 0, d.err
		}
		d.receive()
	}
	n := copy(into, d.piece)
	d.piece = d.piece[n:]
	return n, nil
}

func (o objectStore) List(ctx context.Context, prefix, after string, limit int) ([]module.Object, error) {
	response, err := call(ctx, o.supervisor, limits.Transfer, wire.StatusNotAccepted, func(ctx context.Context, r *run) (*pluginv1.ListObjectsResponse, error) {
		return pluginv1.NewObjectStoreClient(r.conn).ListObjects(ctx, &pluginv1.ListObjectsRequest{Prefix: prefix, After: after, Limit: int64(limit)})
	})
	return bridge.Map(response.GetObjects(), bridge.DecodeObject), err
}

func (o objectStore) Delete(ctx context.Context, key string) error {
	_, err := call(ctx, o.supervisor, limits.Transfer, wire.StatusOutcomeUnknown, func(ctx context.Context, r *run) (*pluginv1.DeleteObjectResponse, error) {
		return pluginv1.NewObjectStoreClient(r.conn).DeleteObject(ctx, &pluginv1.DeleteObjectRequest{Key: key})
	})
	return err
}
