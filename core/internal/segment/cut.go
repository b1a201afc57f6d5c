package segment

import (
	"errors"

	"github.com/galgo-mq/galgo/internal/vfs"
)

// Dropped records must be gone for good before others take their places, or a
// power cut could bring them back behind those. A cut that is interrupted must
// therefore leave something for the next Open to see, so that it cuts again.

// cutFile drops what follows pos. One stray byte stays until that is durable.
func cutFile(file vfs.File, pos int64) error {
	for _, size := range [...]int64{pos + 1, pos} {
		if err := file.Truncate(size); err != nil {
			return err
		}
		if err := file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// discardSegment drops a whole segment. Its name stays until it is durably empty.
func discardSegment(disk vfs.FS, dir string, first uint64) error {
	emptied, err := disk.Create(segmentPath(dir, first, logSuffix))
	if err != nil {
		return err
	}
	if err := errors.Join(emptied.Sync(), emptied.Close()); err != nil {
		return err
	}
	return removeSegment(disk, dir, first)
}
