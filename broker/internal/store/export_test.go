package store

import (
	"testing"

	"github.com/galgo-mq/galgo/internal/vfs"
)

// SetDisk comes before the test starts a broker.
func SetDisk(t *testing.T, to vfs.FS) {
	disk = to
	t.Cleanup(func() { disk = vfs.OS{} })
}
