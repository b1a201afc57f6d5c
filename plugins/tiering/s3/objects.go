package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/galgo-mq/galgo/plugins/tiering/internal/keys"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// maxPage is the most keys that S3 lists in one reply. It may give fewer.
	maxPage = 1000
	// beyondAnyObject keeps the end of a range from overflowing, here or at the store.
	beyondAnyObject = 1 << 50
)

func (s *store) Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if err := keys.CheckRange(key, offset, length); err != nil {
		return nil, err
	}
	offset, length = min(offset, beyondAnyObject), min(length, beyondAnyObject)
	var options minio.GetObjectOptions
	// HTTP has no empty range, and a missing object must still be reported.
	options.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+max(length, 1)-1))
	body, info, header, err := s.client.GetObject(ctx, s.bucket, s.prefix+key, options)
	switch refusal := minio.ToErrorResponse(err); {
	case refusal.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return http.NoBody, nil
	case refusal.Code == minio.NoSuchKey:
		return nil, s.explain(ctx, "reading", key, module.ErrNoObject)
	case err != nil:
		return nil, s.explain(ctx, "reading", key, err)
	}
	rest, err := restOfObject(header.Get("Content-Range"), info.Size, offset)
	if err != nil {
		body.Close()
		return nil, s.explain(ctx, "reading", key, err)
	}
	return &download{ctx: ctx, store: s, key: key, body: body, left: min(length, rest)}, nil
}

// restOfObject returns the bytes from offset to the object's end, given the
// headers of a reply, if that starts at offset.
func restOfObject(contentRange string, contentLength, offset int64) (int64, error) {
	first, last, size := int64(0), int64(0), contentLength
	if contentRange != "" {
		if _, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &size); err != nil {
			size = -1
		}
	}
	switch {
	case size < 0:
		return 0, errors.New("the store did not say how long the object is")
	case offset >= size:
		return 0, nil
	case first != offset:
		return 0, fmt.Errorf("the store answered from byte %d, not %d", first, offset)
	}
	return size - offset, nil
}

// download gives exactly the bytes that are due, or an error.
type download struct {
	ctx   context.Context
	store *store
	key   string
	body  io.ReadCloser
	left  int64
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.left == 0 {
		return 0, io.EOF
	}
	if err = d.ctx.Err(); err == nil {
		n, err = d.body.Read(p[:min(int64(len(p)), d.left)])
	}
	if d.left -= int64(n); d.left == 0 {
		return n, nil
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, d.store.explain(d.ctx, "reading", d.key, err)
}

func (d *download) Close() error { return d.body.Close() }

func (s *store) listOptions(prefix, after string, limit int) minio.ListObjectsOptions {
	options := minio.ListObjectsOptions{Prefix: s.prefix + prefix, Recursive: true, MaxKeys: min(limit, maxPage), FetchOwner: new(false)}
	if after != "" {
		options.StartAfter = s.prefix + after
	}
	return options
}

func (s *store) List(ctx context.Context, prefix, after string, limit int) (objects []module.Object, _ error) {
	if limit <= 0 {
		return nil, ctx.Err()
	}
	// SeaweedFS drops keys from the later pages of a prefix that ends within a name.
	// So the store lists the whole directory, from just before the prefix.
	dir, name := path.Split(prefix)
	if len(name) > 1 {
		after = max(after, prefix[:len(prefix)-1])
	}
	for object := range s.client.ListObjectsIter(ctx, s.bucket, s.listOptions(dir, after, limit)) {
		if object.Err != nil {
			return nil, s.explain(ctx, "listing", prefix, object.Err)
		}
		key, ours := s.ownKey(object.Key)
		if !ours {
			continue
		}
		// A caller that pages on from the last key would otherwise miss objects, or never end.
		if key <= after {
			return nil, s.explain(ctx, "listing", prefix, fmt.Errorf("the store gave %s after %s, which is not in byte order", key, after))
		}
		if after = key; key < prefix {
			continue
		} else if !strings.HasPrefix(key, prefix) {
			break
		}
		if objects = append(objects, module.Object{Key: key, Size: object.Size, Modified: object.LastModified}); len(objects) == limit {
			return objects, nil
		}
	}
	// minio-go ends a listing without a word when its context does.
	if ctx.Err() != nil {
		return nil, s.explain(ctx, "listing", prefix, ctx.Err())
	}
	return objects, nil
}

// ownKey rejects what others have put under our prefix, such as folder markers.
func (s *store) ownKey(name string) (key string, ours bool) {
	key, ours = strings.CutPrefix(name, s.prefix)
	return key, ours && keys.Check(key) == nil
}

func (s *store) Delete(ctx context.Context, key string) error {
	if err := keys.Check(key); err != nil {
		return err
	}
	err := s.client.RemoveObject(ctx, s.bucket, s.prefix+key, minio.RemoveObjectOptions{})
	// Amazon confirms the deletion of a missing key, but not every store does.
	if refusal := minio.ToErrorResponse(err); refusal.Code == minio.NoSuchKey {
		return nil
	}
	return s.explain(ctx, "deleting", key, err)
}
