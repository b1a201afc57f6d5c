package plugin

import (
	"context"
	"errors"
	"io"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

type objectStore struct {
	pluginv1.UnimplementedObjectStoreServer
	runner *runner
}

func (o objectStore) PutObject(call pluginv1.ObjectStore_PutObjectServer) error {
	first, err := call.Recv()
	if err != nil {
		return err
	}
	response, err := serve(o.runner, func(store module.ObjectStore) (*pluginv1.PutObjectResponse, error) {
		return &pluginv1.PutObjectResponse{}, store.Put(call.Context(), first.Key, &upload{call: call}, first.Size)
	})
	if err != nil {
		return err
	}
	return call.SendAndClose(response)
}

// upload reads the pieces of an object as they come.
type upload struct {
	call  pluginv1.ObjectStore_PutObjectServer
	piece []byte
}

func (u *upload) Read(into []byte) (int, error) {
	for len(u.piece) == 0 {
		next, err := u.call.Recv()
		if err != nil {
			return 0, bridge.DecodeError(err)
		}
		u.piece = next.Data
	}
	n := copy(into, u.piece)
	u.piece = u.piece[n:]
	return n, nil
}

func (o objectStore) GetObject(r *pluginv1.GetObjectRequest, call pluginv1.ObjectStore_GetObjectServer) error {
	_, err := serve(o.runner, func(store module.ObjectStore) (*struct{}, error) {
		body, err := store.Get(call.Context(), r.Key, r.Offset, r.Length)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		for {
			// gRPC may keep a message after Send, so each piece is new.
			piece, filled := make([]byte, min(max(r.Length, 1), bridge.PieceSize)), 0
			for filled < len(piece) && err == nil {
				var n int
				n, err = body.Read(piece[filled:])
				filled += n
			}
			if sendErr := call.Send(&pluginv1.GetObjectResponse{Data: piece[:filled]}); sendErr != nil || errors.Is(err, io.EOF) {
				return nil, sendErr
			} else if err != nil {
				return nil, err
			}
		}
	})
	return err
}

func (o objectStore) ListObjects(ctx context.Context, r *pluginv1.ListObjectsRequest) (*pluginv1.ListObjectsResponse, error) {
	return serve(o.runner, func(store module.ObjectStore) (*pluginv1.ListObjectsResponse, error) {
		objects, err := store.List(ctx, r.Prefix, r.After, int(r.Limit))
		return &pluginv1.ListObjectsResponse{Objects: bridge.Map(objects, bridge.EncodeObject)}, err
	})
}

func (o objectStore) DeleteObject(ctx context.Context, r *pluginv1.DeleteObjectRequest) (*pluginv1.DeleteObjectResponse, error) {
	return serve(o.runner, func(store module.ObjectStore) (*pluginv1.DeleteObjectResponse, error) {
		return &pluginv1.DeleteObjectResponse{}, store.Delete(ctx, r.Key)
	})
}
