package tiering

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/galgo-mq/galgo/core"
)

const (
	// ColdTimeout is how long a request may wait for the store.
	ColdTimeout = 10 * time.Second
	// Read-ahead starts at a chunk, and grows by aheadFactor with each that is then read.
	aheadFactor = 4
	maxAhead    = 16 * chunkSize
	// maxAheadPieces bounds the look-ups where segments are tiny.
	maxAheadPieces = 64
)

// Reader is the [core.Archive] of one read.
type Reader struct {
	cache *cache
	// ctx is nil for a reader that never waits.
	ctx        context.Context
	beforeWait func()
	counted    bool

	// The open segment, and those after it.
	segments []core.Remote
	table    *core.Table
	// lookedFrom is the last piece after which it read ahead.
	lookedFrom *piece
}

// Reader returns an archive that waits for the store until ctx is done, and
// calls beforeWait first.
func (t *Tiers) Reader(ctx context.Context, beforeWait func()) *Reader {
	return &Reader{cache: t.cache, ctx: ctx, beforeWait: beforeWait}
}

// Cached returns an archive that never waits. For what is not in memory, it
// starts a download if it can, and gives [core.ErrCold].
func (t *Tiers) Cached() *Reader { return &Reader{cache: t.cache} }

// Open implements [core.Archive].
func (r *Reader) Open(segments []core.Remote) (io.ReaderAt, *core.Table, error) {
	if r.cache == nil {
		return nil, nil, fmt.Errorf("object %s is out of reach: %w", segments[0].Object, errNoStore)
	}
	r.segments = segments
	p, err := r.acquire(segments[0].Size())
	if err != nil {
		return nil, nil, err
	}
	defer r.cache.unpin(p, true)
	if r.table = p.table; !r.counted {
		r.counted = true
		r.cache.meters.coldReads.Inc()
	}
	return r, r.table, nil
}

// ReadAt reads the open segment.
func (r *Reader) ReadAt(b []byte, pos int64) (n int, err error) {
	for n < len(b) {
		if pos >= r.segments[0].Size() {
			return n, io.EOF
		}
		p, err := r.acquire(pos - pos%chunkSize)
		if err != nil {
			return n, err
		}
		copied := copy(b[n:], p.buffer.Bytes[pos-p.pos:])
		n, pos = n+copied, pos+int64(copied)
		r.cache.unpin(p, pos == p.pos+p.length)
	}
	return n, nil
}

// acquire returns a pinned, verified piece of the open segment.
func (r *Reader) acquire(pos int64) (*piece, error) {
	p, err := r.find(pos)
	if err == nil {
		if err = r.await(p); err != nil {
			r.cache.unpin(p, false)
		}
	}
	if err != nil && !errors.Is(err, core.ErrCold) && !errors.Is(err, context.Canceled) {
		r.cache.meters.coldFailures.Inc()
	}
	if _, damaged := errors.AsType[*core.Damage](err); damaged {
		r.cache.discard(r.segments[0].Object) // the store may do better next time
	}
	return p, err
}

// find pins a piece, which may still be on its way.
func (r *Reader) find(pos int64) (*piece, error) {
	c, remote := r.cache, &r.segments[0]
	if r.ctx == nil {
		c.mu.Lock()
		c.prefetch(remote, pos)
		c.mu.Unlock()
	}
	if p := c.pin(place{remote.Object, pos}); p != nil {
		return p, nil
	}
	if r.ctx == nil {
		return nil, core.ErrCold
	}
	defer r.waiting()()
	select {
	case c.slots <- struct{}{}:
		return c.pinNew(remote, pos)
	case <-r.ctx.Done():
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, r.ctx.Err())
	}
}

// waiting announces a wait, and returns what ends it.
func (r *Reader) waiting() (over func()) {
	r.beforeWait()
	began := time.Now()
	return func() { r.cache.meters.coldWaitSeconds.Add(time.Since(began).Seconds()) }
}

func (r *Reader) await(p *piece) error {
	remote := &r.segments[0]
	isTable := p.pos == remote.Size()
	if !isTable && p != r.lookedFrom {
		r.readAhead(p)
	}
	if err := r.awaitArrival(p); err != nil {
		return err
	}
	p.checked.Do(func() {
		if isTable {
			p.table, p.damage = remote.ParseTable(p.buffer.Bytes)
			p.buffer.Release()
			p.buffer = nil
		} else {
			p.damage = r.table.Verify(p.pos, p.buffer.Bytes)
		}
	})
	return p.damage
}

func (r *Reader) awaitArrival(p *piece) error {
	select {
	case <-p.arrived:
		return p.err
	default:
	}
	if r.ctx == nil {
		return core.ErrCold
	}
	defer r.waiting()()
	select {
	case <-p.arrived:
		return p.err
	case <-r.ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnavailable, r.ctx.Err())
	}
}

// readAhead starts the gets of what follows a chunk, in later segments too.
func (r *Reader) readAhead(from *piece) {
	c := r.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	r.lookedFrom = from
	reach := min(max(aheadFactor*from.reach, chunkSize), maxAhead, c.size/4)
	segments, pos := r.segments, from.pos+from.length
	for left, n := reach, 0; left > 0 && n < maxAheadPieces; n++ {
		if pos == segments[0].Size() {
			if segments, pos = segments[1:], 0; len(segments) == 0 || c.prefetch(&segments[0], segments[0].Size()) == nil {
				return
			}
		}
		p := c.prefetch(&segments[0], pos)
		if p == nil {
			return
		}
		p.reach, pos, left = max(p.reach, reach), pos+p.length, left-p.length
	}
}
