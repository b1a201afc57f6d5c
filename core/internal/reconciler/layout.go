package reconciler

import (
	"fmt"
	"path/filepath"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
)

// Layout is a data directory. Only numbers become paths, never users' names.
type Layout string

// Partitions returns the directory that holds every partition's.
func (l Layout) Partitions() string { return filepath.Join(string(l), "partitions") }

// Unknown returns where directories that the catalog does not know are kept.
func (l Layout) Unknown() string { return filepath.Join(string(l), "unknown") }

// Damaged returns where the originals of damaged files and logs are kept.
func (l Layout) Damaged() string { return filepath.Join(string(l), "damaged") }

// Cluster returns the replicator's directory, which a single node lacks.
func (l Layout) Cluster() string { return filepath.Join(string(l), "cluster") }

// Incoming returns where state transfers are put together.
func (l Layout) Incoming() string { return filepath.Join(string(l), "incoming") }

// Witnesses returns the directory that holds every partition's witness.
func (l Layout) Witnesses() string { return filepath.Join(string(l), "written") }

// Witness returns a log's witness. The catalog needs none: it has the partitions.
func (l Layout) Witness(key shard.Key) segment.Witness {
	if key == (shard.Key{}) {
		return ""
	}
	return segment.Witness(filepath.Join(l.Witnesses(), dirName(key)))
}

// SoleMark returns the empty file which tells an offline repair that no other
// node of the cluster could refill a partition.
func (l Layout) SoleMark(key shard.Key) string {
	return filepath.Join(l.Witnesses(), dirName(key)+".sole")
}

// Dir returns the directory of a log.
func (l Layout) Dir(key shard.Key) string {
	if key == (shard.Key{}) {
		return filepath.Join(string(l), "catalog")
	}
	return filepath.Join(l.Partitions(), dirName(key))
}

const dirPattern = "s%d-t%d-p%d-i%d"

func dirName(key shard.Key) string {
	return fmt.Sprintf(dirPattern, key.Stream, key.Topic, key.Partition, key.Incarnation)
}

// ParseDirName returns the key of the partition whose directory has that name.
func ParseDirName(name string) (key shard.Key, ok bool) {
	_, err := fmt.Sscanf(name, dirPattern, &key.Stream, &key.Topic, &key.Partition, &key.Incarnation)
	return key, err == nil && key.Incarnation != 0 && dirName(key) == name
}
