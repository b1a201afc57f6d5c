package vfs_test

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/internal/vfs"
)

func TestASyncReportsTheSystemsError(t *testing.T) {
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	defer in.Close()
	if err := vfs.SyncData(in); !errors.Is(err, syscall.EINVAL) {
		t.Errorf("a sync of a pipe gave %v", err)
	}
}
