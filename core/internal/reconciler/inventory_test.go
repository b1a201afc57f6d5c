package reconciler_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
)

func TestUnknownDirectoriesAreSetAsideAndReported(t *testing.T) {
	const stranger = "s1-t7-p0-i1"
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	disk := memfs.New()
	node, err := rig.Open(rig.Options{FS: disk})
	check(err)
	_, err = node.Create(1, 1)
	check(err)
	for _, content := range []string{"first", "second"} {
		check(node.Close())
		check(disk.Mkdir("/data/partitions/" + stranger))
		check(vfs.WriteFile(disk, "/data/partitions/"+stranger+"/file", []byte(content)))
		node, err = rig.Open(rig.Options{FS: disk})
		check(err)
	}

	for dir, want := range map[string]string{stranger: "first", stranger + ".2": "second"} {
		if got, err := vfs.ReadFile(disk, "/data/unknown/"+dir+"/file", 100); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", dir, got, err, want)
		}
		if !slices.ContainsFunc(node.Kernel.Problems(), func(line string) bool { return strings.Contains(line, dir+" was set aside") }) {
			t.Errorf("%s is not among the problems %q", dir, node.Kernel.Problems())
		}
	}
	if left, _ := disk.List("/data/partitions"); !slices.Equal(left, []string{"s1-t1-p0-i1"}) {
		t.Errorf("the partitions are %q", left)
	}
}
