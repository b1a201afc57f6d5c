package tiering

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// chunkSize is how much of a segment one ranged get fetches.
	chunkSize = 4 * core.BlockSize
	// downloadPatience is how long a get may go without a byte.
	downloadPatience = 10 * time.Second
	// wantedFor is how long an unfinished piece is kept for a reader that has paused.
	wantedFor = 5 * time.Second
)

// ErrUnavailable wraps a failure of the store that is worth another try.
var ErrUnavailable = errors.New("the object store is unavailable")

// cache holds pieces of objects in memory. It exceeds its size only by the
// pieces that are being fetched for, or copied to, a waiting reader.
//
// A piece is wanted until a reader has come to its end, and spent afterwards.
// Read-ahead stops once half the cache is wanted, so that many readers do not
// push out what each other is about to read.
type cache struct {
	objects  module.ObjectStore
	size     int64
	meters   *meters
	troubles *troubles
	// slots has an element for each get under way.
	slots    chan struct{}
	life     context.Context
	stop     context.CancelFunc
	fetching sync.WaitGroup

	mu     sync.Mutex
	pieces map[place]*piece
	// Both lists have their least recently used piece first.
	wanted, spent      list.List
	bytes, wantedBytes int64
}

// place names a chunk of a segment or, at the segment's size, its table.
type place struct {
	object string
	pos    int64
}

type piece struct {
	place
	length, cost int64
	// buffer and err are set before arrived is closed.
	arrived chan struct{}
	buffer  *bufpool.Buffer
	err     error
	// checked guards the first reader's work: it verifies a chunk, or parses a table.
	checked sync.Once
	table   *core.Table
	damage  error

	// The rest is guarded by the cache's mutex. element is nil once it has left the cache.
	element *list.Element
	isSpent bool
	usedAt  time.Time
	pins    int
	// reach is how far ahead the reader looked that asked for it.
	reach int64
}

func newCache(settings *Config, meters *meters, troubles *troubles) *cache {
	c := &cache{
		objects: settings.Objects, size: int64(settings.CacheSize), meters: meters, troubles: troubles,
		slots: make(chan struct{}, settings.ColdReads), pieces: map[place]*piece{},
	}
	c.life, c.stop = context.WithCancel(context.Background())
	return c
}

func (c *cache) close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.fetching.Wait()
}

// pin returns the piece at a place, which then stays in memory until unpin, or nil.
func (c *cache) pin(at place) *piece {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pieces[at]
	if p != nil {
		p.pins++
	}
	return p
}

// pinNew is pin for a caller with a slot, which it takes over. It starts the
// get if need be.
func (c *cache) pinNew(remote *core.Remote, pos int64) (*piece, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pieces[place{remote.Object, pos}]
	switch {
	case p != nil:
		<-c.slots
	case c.life.Err() != nil:
		<-c.slots
		return nil, fmt.Errorf("%w: the broker is stopping", ErrUnavailable)
	default:
		p = c.start(remote, pos)
	}
	p.pins++
	return p, nil
}

// unpin ends a use of p, after which it is spent if finished is set.
func (c *cache) unpin(p *piece, finished bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.element != nil {
		c.unlist(p)
		c.enlist(p, p.isSpent || finished)
	}
	c.release(p)
}

// discard drops every piece of an object, as those that were read ahead may be no better.
func (c *cache) discard(object string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for at, p := range c.pieces {
		if at.object == object {
			c.remove(p)
		}
	}
}

// The methods from here to fetch need the mutex.

func (c *cache) enlist(p *piece, spent bool) {
	if p.isSpent, p.usedAt = spent, time.Now(); spent {
		p.element = c.spent.PushBack(p)
	} else {
		p.element, c.wantedBytes = c.wanted.PushBack(p), c.wantedBytes+p.cost
	}
}

func (c *cache) unlist(p *piece) {
	if p.isSpent {
		c.spent.Remove(p.element)
	} else {
		c.wanted.Remove(p.element)
		c.wantedBytes -= p.cost
	}
	p.element = nil
}

func (c *cache) remove(p *piece) {
	if p.element != nil {
		c.unlist(p)
		delete(c.pieces, p.place)
		c.release(p)
	}
}

// release drops a pin. Being in the cache counts as one.
func (c *cache) release(p *piece) {
	if p.pins--; p.pins == 0 {
		p.buffer.Release()
		c.bytes -= p.cost
		c.meters.cacheBytes.Set(float64(c.bytes))
	}
}

// makeRoom evicts pieces that nobody is using, spent ones first.
func (c *cache) makeRoom(cost int64) {
	for _, pieces := range []*list.List{&c.spent, &c.wanted} {
		for element := pieces.Front(); element != nil && c.bytes+cost > c.size; {
			p := element.Value.(*piece)
			if element = element.Next(); p.pins == 1 {
				c.remove(p)
			}
		}
	}
}

// prefetch starts a get if there is a slot and room for it, and returns the piece at that place or nil.
func (c *cache) prefetch(remote *core.Remote, pos int64) *piece {
	if p := c.pieces[place{remote.Object, pos}]; p != nil {
		return p
	}
	for c.wanted.Len() > 0 {
		p := c.wanted.Front().Value.(*piece)
		if time.Since(p.usedAt) < wantedFor {
			break
		}
		c.unlist(p)
		c.enlist(p, true)
	}
	if c.wantedBytes+lengthAt(remote, pos) > c.size/2 || c.life.Err() != nil {
		return nil
	}
	select {
	case c.slots <- struct{}{}:
		return c.start(remote, pos)
	default:
		return nil
	}
}

func lengthAt(remote *core.Remote, pos int64) int64 {
	if pos == remote.Size() {
		return remote.ObjectSize() - pos
	}
	return min(chunkSize, remote.Size()-pos)
}

// start adds a piece and begins its get, which gives the caller's slot back.
func (c *cache) start(remote *core.Remote, pos int64) *piece {
	const overhead = 1 << 10
	p := &piece{place: place{remote.Object, pos}, length: lengthAt(remote, pos), arrived: make(chan struct{}), pins: 2}
	c.makeRoom(p.length + overhead) // first, so that the pool has a buffer to give
	p.buffer = bufpool.Get(int(p.length))
	p.cost = int64(cap(p.buffer.Bytes)) + overhead
	c.makeRoom(p.cost)
	c.pieces[p.place], c.bytes = p, c.bytes+p.cost
	c.enlist(p, false)
	c.meters.cacheBytes.Set(float64(c.bytes))
	c.fetching.Go(func() {
		p.err = c.fetch(remote, p)
		c.mu.Lock()
		defer c.mu.Unlock()
		if <-c.slots; p.err != nil {
			c.remove(p)
		}
		close(p.arrived)
		c.release(p)
	})
	return p
}

func (c *cache) fetch(remote *core.Remote, p *piece) error {
	c.meters.downloads.Inc()
	watchdog := newWatchdog(c.life, downloadPatience)
	got, err := c.download(watchdog, p)
	c.meters.downloadedBytes.Add(float64(got))
	switch err = watchdog.end(err); {
	case errors.Is(err, module.ErrNoObject):
		return remote.Damage(p.pos, "it is missing from the store")
	case err != nil:
		if c.life.Err() == nil {
			c.troubles.note(downloads, err)
		}
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	case got < p.length:
		return remote.Damage(p.pos+got, "it is cut short")
	}
	c.troubles.note(downloads, nil)
	return nil
}

// download reads until the piece is full or the object ends. io.ReadFull would
// not tell that end from a broken connection.
func (c *cache) download(watchdog *watchdog, p *piece) (got int64, err error) {
	body, err := c.objects.Get(watchdog.ctx, p.object, p.pos, p.length)
	if err != nil {
		return 0, err
	}
	defer body.Close()
	for got < p.length && err == nil {
		var n int
		if n, err = body.Read(p.buffer.Bytes[got:]); n > 0 {
			got += int64(n)
			watchdog.feed()
		}
	}
	if got == p.length || errors.Is(err, io.EOF) {
		err = nil
	}
	return got, err
}
