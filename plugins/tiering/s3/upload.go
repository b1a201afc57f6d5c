package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/galgo-mq/galgo/plugins/tiering/internal/keys"
)

const (
	// S3 takes up to 10,000 parts, each but the last of at least 5 MiB.
	partSize, maxParts = 8 << 20, 10_000
	// partsAtOnce bounds a Put's memory. A part stays there so that it can be sent again.
	partsAtOnce = 2

	// No broker is still at an upload after abandonedAfter, since each gives up at maxUploadTime.
	maxUploadTime, abandonedAfter = 12 * time.Hour, 24 * time.Hour
	abortTimeout                  = 2 * time.Second
)

// putOptions leave integrity to a signed Content-MD5, which every store knows,
// rather than to signed chunks, which not all do.
var putOptions = minio.PutObjectOptions{DisableContentSha256: true}

func (s *store) Put(ctx context.Context, key string, body io.Reader, size int64) error {
	if err := keys.CheckRange(key, 0, size); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, maxUploadTime)
	defer cancel()
	var err error
	switch {
	case size <= partSize:
		err = s.putWhole(ctx, s.prefix+key, body, size)
	case size <= partSize*maxParts:
		err = s.putInParts(ctx, s.prefix+key, body, size)
	default:
		err = fmt.Errorf("%d bytes are more than %d parts of %d", size, maxParts, partSize)
	}
	return s.explain(ctx, "storing", key, err)
}

func (s *store) putWhole(ctx context.Context, name string, body io.Reader, size int64) error {
	content := make([]byte, size)
	if err := fill(ctx, content, body); err != nil {
		return err
	}
	_, err := s.client.PutObject(ctx, s.bucket, name, bytes.NewReader(content), size, digest(content), "", putOptions)
	return err
}

func (s *store) putInParts(ctx context.Context, name string, body io.Reader, size int64) error {
	id, err := s.client.NewMultipartUpload(ctx, s.bucket, name, putOptions)
	if err != nil {
		return err
	}
	parts, err := s.sendParts(ctx, name, id, body, size)
	if err == nil {
		_, err = s.client.CompleteMultipartUpload(ctx, s.bucket, name, id, parts, putOptions)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		_ = s.client.AbortMultipartUpload(ctx, s.bucket, name, id) // or collect will
	}
	return err
}

func (s *store) sendParts(ctx context.Context, name, id string, body io.Reader, size int64) ([]minio.CompletePart, error) {
	parts := make([]minio.CompletePart, (size+partSize-1)/partSize)
	free := make(chan []byte, partsAtOnce)
	for range partsAtOnce {
		free <- make([]byte, partSize)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for i := range parts {
			content := (<-free)[:min(partSize, size-int64(i)*partSize)]
			if err := fill(ctx, content, body); err != nil {
				return err
			}
			group.Go(func() error {
				defer func() { free <- content }()
				sent, err := s.client.PutObjectPart(ctx, s.bucket, name, id, i+1, bytes.NewReader(content), int64(len(content)),
					minio.PutObjectPartOptions{Md5Base64: digest(content), DisableContentSha256: true})
				parts[i] = minio.CompletePart{PartNumber: i + 1, ETag: sent.ETag}
				return err
			})
		}
		return nil
	})
	return parts, group.Wait()
}

// fill is io.ReadFull that ends with ctx, and for which any early end is unexpected.
func fill(ctx context.Context, content []byte, body io.Reader) error {
	for len(content) > 0 && ctx.Err() == nil {
		n, err := body.Read(content)
		if content = content[n:]; len(content) > 0 && errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if len(content) > 0 && err != nil {
			return err
		}
	}
	return ctx.Err()
}

func digest(content []byte) string {
	sum := md5.Sum(content)
	return base64.StdEncoding.EncodeToString(sum[:])
}
