package s3

import (
	"context"
	"time"

	"github.com/minio/minio-go/v7"
)

// collect aborts the uploads of brokers that died. Their parts are billed, but no
// listing of objects shows them.
func (s *store) collect(ctx context.Context) error {
	var afterKey, afterID string
	for {
		page, err := s.client.ListMultipartUploads(ctx, s.bucket, s.prefix, afterKey, afterID, "", maxPage)
		if err != nil && !isGone(err) {
			return s.explain(ctx, "listing the uploads in", "", err)
		}
		for _, upload := range page.Uploads {
			if key, ours := s.ownKey(upload.Key); ours {
				if err := s.abortIfAbandoned(ctx, upload); err != nil && !isGone(err) {
					return s.explain(ctx, "collecting an upload of", key, err)
				}
			}
		}
		if !page.IsTruncated || page.NextKeyMarker == afterKey && page.NextUploadIDMarker == afterID {
			return nil
		}
		afterKey, afterID = page.NextKeyMarker, page.NextUploadIDMarker
	}
}

func (s *store) abortIfAbandoned(ctx context.Context, upload minio.ObjectMultipartInfo) error {
	begun := upload.Initiated
	if begun.IsZero() { // SeaweedFS dates only the parts
		page, err := s.client.ListObjectParts(ctx, s.bucket, upload.Key, upload.UploadID, 0, 1)
		if err != nil || len(page.ObjectParts) == 0 {
			return err
		}
		begun = page.ObjectParts[0].LastModified
	}
	if begun.IsZero() || time.Since(begun) < abandonedAfter {
		return nil
	}
	s.host.Logger().Info("removing an abandoned upload", "key", upload.Key, "begun", begun)
	return s.client.AbortMultipartUpload(ctx, s.bucket, upload.Key, upload.UploadID)
}

// isGone says whether another broker has been quicker.
func isGone(err error) bool { return minio.ToErrorResponse(err).Code == minio.NoSuchUpload }
