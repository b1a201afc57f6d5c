package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
)

const (
	// patience bounds retries and clean-up.
	patience = 10 * time.Second
	// idleTime is long enough for the memory of a password check to be returned.
	idleTime = 3 * time.Second
	// catalogGrowth is what a deleted topic may leave in a data directory.
	catalogGrowth = 1 << 20
)

// server is a broker or the floor. The same client code drives both.
type server struct {
	name    string
	connect func(context.Context) (*client.Client, error)
	// openChannel, unless nil, replaces the binary protocol for the load itself.
	openChannel func(context.Context, place, Load) (channel, error)
	// process and dir are set if the benchmark started it.
	process *process
	dir     string

	admin  *client.Client
	stream string
}

// open makes a stream that nobody else uses.
func (s *server) open(ctx context.Context) (err error) {
	if s.admin, err = s.connect(ctx); err != nil {
		return err
	}
	s.stream = "galgo-bench-" + strings.ToLower(rand.Text()[:8])
	// Were this interrupted, the stream might exist and never be deleted.
	if _, err = s.admin.CreateStream(context.WithoutCancel(ctx), s.stream); err != nil {
		_ = s.admin.Close()
	}
	return err
}

func (s *server) close(ctx context.Context) error {
	defer s.admin.Close()
	if s.process != nil {
		return nil // its directory goes as a whole
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return s.admin.DeleteStream(ctx, s.stream)
}

// idleMemory is resident memory after a login and a moment's rest.
func (s *server) idleMemory(ctx context.Context) (uint64, error) {
	if err := rest(ctx, idleTime); err != nil {
		return 0, err
	}
	return residentBytes(s.process.cmd.Process.Pid)
}

// round writes a new topic, reads it back and deletes it. It leaves the machine
// no work to do during the next measurement.
func (s *server) round(ctx context.Context, plan Plan, load Load) (write, read figures, err error) {
	const topic = "load"
	emptySize := s.diskUse()
	if _, err := s.admin.CreateTopic(ctx, s.stream, topic, uint32(load.Clients), map[string]string{"durability": load.Durability}); err != nil {
		return write, read, err
	}
	open := s.openChannel
	if open == nil {
		open = s.openFrames
	}
	var workers []*worker
	for id := range uint32(load.Clients) {
		c, err := open(ctx, place{s.stream, topic, id}, load)
		if err != nil {
			return write, read, err
		}
		defer c.close()
		w, err := newWorker(ctx, c, load)
		if err != nil {
			return write, read, err
		}
		workers = append(workers, w)
	}

	if err := s.flush(); err != nil {
		return write, read, err
	}
	write, err = measure(ctx, workers, func(ctx context.Context, w *worker) error { return w.write(ctx, plan.batchesEach(load), plan.Duration) })
	if err != nil {
		return write, read, err
	}
	if err := s.flush(); err != nil {
		return write, read, err
	}
	if read, err = measure(ctx, workers, func(ctx context.Context, w *worker) error { return w.read(ctx) }); err != nil {
		return write, read, err
	}

	if err := s.admin.DeleteTopic(ctx, s.stream, topic); err != nil {
		return write, read, err
	}
	return write, read, errors.Join(s.awaitDiskUse(ctx, emptySize+catalogGrowth), s.flush())
}

func (s *server) flush() error {
	if s.process == nil {
		return nil
	}
	return flush(s.dir)
}

// awaitDiskUse waits because a broker removes a topic's files after it replies.
func (s *server) awaitDiskUse(ctx context.Context, limit int64) error {
	for start := time.Now(); s.diskUse() > limit; {
		if time.Since(start) > time.Minute {
			return fmt.Errorf("a deleted topic is still in %s after a minute", s.dir)
		}
		if err := rest(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) diskUse() (bytes int64) {
	if s.process == nil {
		return 0
	}
	_ = filepath.Walk(s.dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() { // files come and go meanwhile
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

func rest(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
