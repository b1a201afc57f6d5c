package memfs_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/vfs"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func read(disk vfs.FS, path string) string {
	content, err := vfs.ReadFile(disk, path, 1<<20)
	if errors.Is(err, fs.ErrNotExist) {
		return "missing"
	}
	return string(content)
}

func write(file vfs.File, text string, offset int64) error {
	_, err := file.WriteAt([]byte(text), offset)
	return err
}

// outcomes lists what many power cuts leave, as describe sees it.
func outcomes(disk *memfs.FS, describe func(*memfs.FS) string) []string {
	seen := map[string]bool{}
	for seed := range uint64(500) {
		seen[describe(disk.PowerCut(rand.New(rand.NewPCG(seed, 0))))] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func TestAgreesWithTheRealFileSystem(t *testing.T) {
	transcript := func(disk vfs.FS, root string) (lines []string) {
		note := func(result string, err error) {
			lines = append(lines, fmt.Sprint(result, err != nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, io.EOF), errors.Is(err, vfs.ErrLocked)))
		}
		note("orphan", disk.Mkdir(root+"/a/b"))
		note("mkdir", disk.Mkdir(root+"/a"))
		note("again", disk.Mkdir(root+"/a"))
		_, err := disk.Open(root + "/a/f")
		note("open", err)
		file, err := disk.Create(root + "/a/f")
		must(t, err, write(file, "hello", 2), file.Truncate(5), file.Truncate(6))
		note("rename", disk.Rename(root+"/a", root+"/b"))
		note("into itself", disk.Rename(root+"/b", root+"/b/c"))
		note("missing", disk.Rename(root+"/a", root+"/c"))
		names, err := disk.List(root + "/b")
		note(fmt.Sprint(names), err)
		note("remove", disk.Remove(root+"/b"))
		note("gone", disk.Remove(root+"/b/f"))
		note("sync", disk.SyncDir(root+"/b"))
		into := make([]byte, 9)
		n, err := file.ReadAt(into, 1)
		note(string(into[:n]), err)
		note("close", file.Close())
		note("closed", write(file, "x", 0))
		for range 2 {
			lock, err := disk.Lock(root + "/lock")
			must(t, err)
			_, err = disk.Lock(root + "/lock")
			note("lock", err)
			must(t, lock.Close())
		}
		return lines
	}
	if got, want := transcript(memfs.New(), ""), transcript(vfs.OS{}, t.TempDir()); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestPowerCutTearsOnlyUnsyncedSectors(t *testing.T) {
	disk := memfs.New()
	must(t, vfs.ReplaceFile(disk, "/f", []byte(strings.Repeat("a", 512))))
	file, err := disk.Open("/f")
	must(t, err, write(file, strings.Repeat("b", 1024), 512))
	sectors := strings.NewReplacer(strings.Repeat("a", 512), "a", strings.Repeat("b", 512), "b", string(make([]byte, 512)), "0")
	describe := func(cut *memfs.FS) string { return sectors.Replace(read(cut, "/f")) }
	if got, want := outcomes(disk, describe), []string{"a", "a00", "a0b", "ab", "ab0", "abb"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := describe(disk.PowerCut(nil)); got != "a" {
		t.Errorf("with no rng: %q", got)
	}
	for seed := range uint64(20) {
		cut := func() string { return describe(disk.PowerCut(rand.New(rand.NewPCG(seed, 0)))) }
		if first, second := cut(), cut(); first != second {
			t.Errorf("seed %d does not repeat", seed)
		}
	}
}

func TestUnsyncedNamesHoldOrNot(t *testing.T) {
	disk := memfs.New()
	must(t, disk.Mkdir("/d"), vfs.ReplaceFile(disk, "/d/x", []byte("x")), vfs.ReplaceFile(disk, "/a", []byte("new")), vfs.ReplaceFile(disk, "/b", []byte("old")))
	must(t, disk.Rename("/a", "/b"), disk.Remove("/d"))
	describe := func(cut *memfs.FS) string {
		names, _ := cut.List("/")
		return fmt.Sprint(names, " ", read(cut, "/b"), " ", read(cut, "/d/x"))
	}
	want := []string{"[a b d] old missing", "[a b d] old x", "[a b] old missing", "[b d] new missing", "[b d] new x", "[b] new missing"}
	if got := outcomes(disk, describe); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	must(t, disk.SyncDir("/"))
	if got := outcomes(disk, describe); !slices.Equal(got, want[5:]) {
		t.Errorf("after a sync: %q", got)
	}
}

func TestFailedWritesAndSyncs(t *testing.T) {
	disk := memfs.New()
	must(t, vfs.ReplaceFile(disk, "/f", []byte("0123456789")))
	file, err := disk.Open("/f")
	must(t, err, file.Truncate(6))
	broken := errors.New("broken")
	disk.SetFault(func(memfs.Op) error {
		disk.PowerCut(nil)
		return broken
	})
	if !errors.Is(write(file, "abcd", 0), broken) || !errors.Is(file.Sync(), broken) {
		t.Fatal("the fault was ignored")
	}
	disk.SetFault(nil)
	must(t, file.Sync())
	if live, cut := read(disk, "/f"), read(disk.PowerCut(nil), "/f"); live != "ab2345" || cut != "012345" {
		t.Errorf("reads %q, and %q after a power cut", live, cut)
	}
}

func TestKillKeepsContentUnsynced(t *testing.T) {
	disk := memfs.New()
	_, err := disk.Lock("/lock")
	must(t, err, vfs.WriteFile(disk, "/f", []byte("x")))
	disk.SetFreeSpace(7)
	next := disk.Kill()
	if free, _ := next.FreeSpace("/"); free != 7 || read(next, "/f") != "x" || read(next.PowerCut(nil), "/f") != "missing" {
		t.Error("a kill changed the disk")
	}
	_, lockErr := next.Lock("/lock")
	file, err := next.Open("/f")
	must(t, lockErr, err, file.Sync(), next.SyncDir("/"))
	if read(next.PowerCut(nil), "/f") != "x" || read(disk.PowerCut(nil), "/f") != "missing" {
		t.Error("a sync must reach the copy alone")
	}
	if disk.OpenFiles() != 0 || next.OpenFiles() != 1 {
		t.Errorf("%d and %d open files", disk.OpenFiles(), next.OpenFiles())
	}
}
