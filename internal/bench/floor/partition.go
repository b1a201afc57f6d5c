package floor

import (
	"cmp"
	"encoding/binary"
	"os"
	"slices"
	"sync"

	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// partition is a file of batches, back to back.
type partition struct {
	file      *os.File
	persisted bool

	mu sync.Mutex
	// bounds has the start of each batch, and then the end of the last. The
	// benchmark's volume limits it.
	bounds []bound
}

type bound struct {
	offset   uint64
	position int64
}

func (p *partition) append(batch []byte, count uint32) (offset uint64, err error) {
	if len(batch) < wire.BatchHeaderSize {
		return 0, wire.StatusInvalidBatchSize
	}
	checksum := wire.Checksum(batch)

	p.mu.Lock()
	defer p.mu.Unlock()
	end := p.bounds[len(p.bounds)-1]
	const baseOffsetAt, checksumAt = 8, 40 // in a batch's header
	binary.LittleEndian.PutUint64(batch[baseOffsetAt:], end.offset)
	binary.LittleEndian.PutUint64(batch[checksumAt:], checksum)
	if _, err := p.file.WriteAt(batch, end.position); err != nil {
		return 0, err
	}
	if p.persisted {
		if err := vfs.SyncData(p.file); err != nil {
			return 0, err
		}
	}
	p.bounds = append(p.bounds, bound{end.offset + uint64(count), end.position + int64(len(batch))})
	return end.offset, nil
}

// find returns the bounds of the first batch at or after offset, which are
// equal if there is none, and the offset that the next write will get.
func (p *partition) find(offset uint64) (from, to bound, end uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i, _ := slices.BinarySearchFunc(p.bounds, offset, func(b bound, offset uint64) int { return cmp.Compare(b.offset, offset) })
	last := len(p.bounds) - 1
	return p.bounds[min(i, last)], p.bounds[min(i+1, last)], p.bounds[last].offset
}
