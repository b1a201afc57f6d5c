package core_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// storageNode is a kernel with topic 1, whose failures end the test.
type storageNode struct {
	*rig.Node
	t testing.TB
	// key is partition 0. sent holds what was acknowledged there, by offset.
	key  core.Key
	sent []string
}

// storageStart opens a kernel, on a new disk unless it is given one, and creates
// a topic of two partitions.
func storageStart(t testing.TB, options rig.Options) *storageNode {
	t.Helper()
	if options.FS == nil {
		options.FS = memfs.New()
	}
	node, err := rig.Open(options)
	n := &storageNode{Node: node, t: t}
	n.check(err)
	n.key, err = n.Create(1, 2)
	n.check(err)
	return n
}

func (n *storageNode) check(err error) {
	if err != nil {
		n.t.Helper()
		n.t.Fatal(err)
	}
}

func (n *storageNode) disk() *memfs.FS { return n.FS.(*memfs.FS) }

// optionsOn returns the options for a new process on a disk.
func (n *storageNode) optionsOn(disk vfs.FS) rig.Options {
	options := n.Options
	options.FS, options.Clock, options.Executor = disk, nil, nil
	return options
}

// on returns a new process on a disk, which expects the same messages.
func (n *storageNode) on(disk vfs.FS) *storageNode {
	n.t.Helper()
	node, err := rig.Open(n.optionsOn(disk))
	n.check(err)
	return &storageNode{Node: node, t: n.t, key: n.key, sent: slices.Clone(n.sent)}
}

// next returns a send of messages that name the offsets they should get.
func (n *storageNode) next(count, size int) (*core.Append, []string) {
	payloads := make([]string, count)
	for i := range payloads {
		payloads[i] = fmt.Sprintf("<%d>%s", len(n.sent)+i, strings.Repeat(".", size))
	}
	return rig.Append(n.key, payloads...), payloads
}

func (n *storageNode) send(count, size int, sync bool) {
	n.t.Helper()
	send, payloads := n.next(count, size)
	send.Sync = sync
	offset, err := n.Append(send)
	if err != nil || offset != uint64(len(n.sent)) {
		n.t.Fatalf("a send got offset %d and %v, want %d", offset, err, len(n.sent))
	}
	n.sent = append(n.sent, payloads...)
}

// expectFrom fails unless the partition holds just what was sent from start on.
func (n *storageNode) expectFrom(start int) {
	n.t.Helper()
	got, err := n.PollAll(n.key)
	n.check(err)
	if len(got) != len(n.sent)-start {
		n.t.Fatalf("the partition holds %d messages, want those from %d up to %d", len(got), start, len(n.sent))
	}
	for i, m := range got {
		if m.Offset != uint64(start+i) || m.Payload != n.sent[start+i] {
			n.t.Fatalf("found %.20q at offset %d, want %.20q at %d", m.Payload, m.Offset, n.sent[start+i], start+i)
		}
	}
}

// files returns the paths in a directory that have a suffix, in order.
func (n *storageNode) files(dir, suffix string) (paths []string) {
	n.t.Helper()
	names, err := n.FS.List(dir)
	n.check(err)
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func (n *storageNode) segments() []string { return n.files(n.PartitionDir(n.key), ".log") }

func (n *storageNode) content(path string) []byte {
	n.t.Helper()
	content, err := vfs.ReadFile(n.FS, path, math.MaxInt32)
	n.check(err)
	return content
}

// storageImage returns the content of every file under a path.
func storageImage(disk vfs.FS, path string) map[string]string {
	image := map[string]string{}
	var walk func(string)
	walk = func(path string) {
		if content, err := vfs.ReadFile(disk, path, math.MaxInt32); err == nil {
			image[path] = string(content)
		}
		names, _ := disk.List(path) // a file has none
		for _, name := range names {
			walk(filepath.Join(path, name))
		}
	}
	walk(path)
	return image
}
