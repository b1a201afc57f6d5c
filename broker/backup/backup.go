// Package backup copies a running broker or cluster to a directory, and makes a
// single node's data directory from that. It is what `galgo backup` and
// `galgo restore` run, and docs/backup.md describes both.
package backup

import (
	"sync"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/core"
)

// partitionsAtOnce hides round trips and syncs, and bounds the memory in use.
const partitionsAtOnce = 4

// Summary describes a backup.
type Summary struct {
	// Began is the time before which every acknowledged write is in it.
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended"`

	Topics     int `json:"topics"`
	Partitions int `json:"partitions"`
	// Messages counts the offsets that are kept, and Bytes is the size of the files.
	Messages uint64 `json:"messages"`
	Bytes    int64  `json:"bytes"`
	// TieredBytes is what it lacks, and the original's object store must supply.
	TieredBytes int64 `json:"tiered_bytes"`

	// Expiring names, as STREAM/TOPIC, the topics that have a message_expiry.
	Expiring []string `json:"expiring,omitempty"`
	// Lost names those that were deleted, purged or shrunk while it was taken.
	// It has them as they were afterwards.
	Lost []string `json:"lost,omitempty"`
}

func (s *Summary) describe(view *catalog.View) {
	s.Topics, s.Partitions, s.Expiring = 0, view.PartitionCount, nil
	for topic := range view.Topics() {
		if s.Topics++; topic.Options.Expiry() != config.Unlimited {
			s.Expiring = append(s.Expiring, view.PathOf(topic))
		}
	}
}

// Progress says how far the work has come.
type Progress struct {
	// Bytes have been copied or checked, and Partitions of AllPartitions are done.
	Bytes                     int64
	Partitions, AllPartitions int
}

// meter adds up the progress of several goroutines.
type meter struct {
	mu     sync.Mutex
	now    Progress
	report func(Progress)
}

func (m *meter) add(bytes, partitions int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now.Bytes += int64(bytes)
	if m.now.Partitions += partitions; m.report != nil {
		m.report(m.now)
	}
}

func tieredBytes(prefix *core.Prefix) (bytes int64) {
	for _, remote := range prefix.Remote() {
		bytes += remote.Size()
	}
	return bytes
}
