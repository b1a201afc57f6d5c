package vfs_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// What is shown on the disk in memory holds only if the real one acts alike.
func TestTheRealDiskAndTheOneInMemoryKeepOneContract(t *testing.T) {
	for name, c := range map[string]struct {
		disk vfs.FS
		root string
	}{"real": {vfs.OS{}, t.TempDir()}, "memory": {memfs.New(), "/"}} {
		t.Run(name, func(t *testing.T) {
			disk, dir := c.disk, filepath.Join(c.root, "dir")
			at := func(name string) string { return filepath.Join(dir, name) }
			expect := func(what string, got, want error) {
				t.Helper()
				if !errors.Is(got, want) {
					t.Fatalf("%s: %v, want %v", what, got, want)
				}
			}
			_, err := disk.List(dir)
			expect("listing no directory", err, fs.ErrNotExist)
			expect("making one twice", errors.Join(disk.Mkdir(dir), disk.Mkdir(dir)), nil)
			_, err = disk.Open(at("b"))
			expect("opening no file", err, fs.ErrNotExist)

			expect("writing", errors.Join(vfs.WriteFile(disk, at("b"), []byte("longer")), vfs.WriteFile(disk, at("b"), []byte("old"))), nil)
			_, err = vfs.ReadFile(disk, at("b"), 2)
			expect("reading past a limit", err, vfs.ErrTooLarge)
			old, err := disk.Open(at("b"))
			expect("opening", err, nil)
			expect("replacing", vfs.ReplaceFile(disk, at("b"), []byte("new")), nil)
			expect("extending", old.Truncate(4), nil)
			kept := make([]byte, 10)
			n, _ := old.ReadAt(kept, 0)
			if now, err := vfs.ReadFile(disk, at("b"), 3); string(kept[:n]) != "old\x00" || string(now) != "new" {
				t.Errorf("the open file has %q, and its name %q (%v)", kept[:n], now, err)
			}

			lock, err := disk.Lock(at("a"))
			expect("locking", err, nil)
			_, err = disk.Lock(at("a"))
			expect("locking twice", err, vfs.ErrLocked)
			expect("closing", errors.Join(lock.Close(), old.Close()), nil)
			lock, err = disk.Lock(at("a"))
			expect("locking again", err, nil)
			defer lock.Close()

			if names, err := disk.List(dir); !slices.Equal(names, []string{"a", "b"}) {
				t.Errorf("listed %q, %v", names, err)
			}
			expect("removing a tree twice", errors.Join(disk.Remove(dir), disk.Remove(dir)), nil)
			expect("syncing no directory", disk.SyncDir(dir), fs.ErrNotExist)
		})
	}
}
