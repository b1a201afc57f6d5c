// Package store joins the kernel and the catalog on the real disk and clock,
// and turns the kernel's callbacks into calls that wait.
//
// A Store is safe for concurrent use, as its state is the kernel's and the
// catalog's. A Caller belongs to one goroutine.
package store

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/clock"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/handlecache"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// disk is a variable for tests.
var disk vfs.FS = vfs.OS{}

// Config is what a store is opened with.
type Config struct {
	// Cluster is nil on a single node.
	Cluster *cluster.Node
	Dir     string
	Shards  int
	// Descriptors bounds the open segment files, and OpenSegments the sealed
	// ones among them that nobody is reading.
	Descriptors, OpenSegments int
	// MaxSegmentSize, unless 0, seals any log's segments that early.
	MaxSegmentSize int64
	Logger         hclog.Logger
	// OnSync, unless nil, is told how long each sync of a log took.
	OnSync func(time.Duration)
}

// Store is everything that a broker keeps.
type Store struct {
	Kernel  *core.Kernel
	Catalog *catalog.Catalog
	// Cluster is nil on a single node.
	Cluster *cluster.Node

	cache handlecache.Cache
	// mayForget is false before there is a kernel, and while a Forget is in flight.
	mayForget atomic.Bool
}

// Open locks the data directory and reads the catalog. Partitions open in the background.
func Open(config Config) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(config.Dir), 0o755); err != nil {
		return nil, fmt.Errorf("cannot write to data directory %s (%w): fix its permissions, or choose another with --data-dir", config.Dir, err)
	}
	cache, err := handlecache.NewRistretto(max(min(config.OpenSegments, config.Descriptors/2), 1))
	if err != nil {
		return nil, err
	}
	s := &Store{Catalog: catalog.New(), Cluster: config.Cluster, cache: cache}
	kernel := core.Config{
		FS: disk, Clock: clock.System{}, Executor: &executor.Pool{}, Cache: cache,
		Dir: config.Dir, Shards: config.Shards, Descriptors: config.Descriptors, Logger: config.Logger,
		Catalog: s.Catalog, Forget: s.forget, MaxSegmentSize: config.MaxSegmentSize, OnSync: config.OnSync,
	}
	if node := config.Cluster; node != nil {
		s.Catalog, kernel.Catalog, kernel.Replicator, kernel.Abandoned = node.Catalog, node.Catalog, node.Replicator, node.Abandoned
	}
	if s.Kernel, err = core.Open(kernel); err != nil {
		cache.Close()
		return nil, err
	}
	s.mayForget.Store(true)
	return s, nil
}

// maxForgotten keeps one command well below the size of a record.
const maxForgotten = 10_000

// forget may drop what it is told, as the kernel tells it again.
func (s *Store) forget(keys []core.Key) {
	if !s.mayForget.CompareAndSwap(true, false) {
		return
	}
	var command catalog.Command
	for _, key := range keys[:min(len(keys), maxForgotten)] {
		command.Forget = append(command.Forget, catalog.Tombstone(key))
	}
	request := &core.Command{Body: command.Encode()}
	request.Done = func() { s.mayForget.Store(true) }
	s.Kernel.Submit(request)
}

// Close answers what the kernel has admitted, saves it, and unlocks the directory.
func (s *Store) Close() {
	closed := make(chan struct{})
	s.Kernel.Close(func() { close(closed) })
	<-closed
	s.cache.Close()
}
