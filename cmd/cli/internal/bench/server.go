package bench

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/internal/bench/rig"
	"github.com/galgo-mq/galgo/sdk/client"
)

const (
	// patience bounds retries and clean-up.
	patience = 10 * time.Second
	// idleTime is long enough for the memory of a password check to be returned.
	idleTime = 3 * time.Second
	topic    = "load"
)

// server is a broker or the floor. The same client code drives both.
type server struct {
	name    string
	connect func(context.Context) (*client.Client, error)
	// openChannel, unless nil, replaces the binary protocol for the load itself.
	openChannel func(context.Context, load.Shape) (load.Channel, error)
	// process and dir are set if the benchmark started it.
	process *rig.Process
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
	if err := rig.Rest(ctx, idleTime); err != nil {
		return 0, err
	}
	return rig.Resident(s.process.PID())
}

// round writes a new topic, reads it back and deletes it. It leaves the machine
// no work to do during the next measurement.
func (s *server) round(ctx context.Context, plan Plan, shape load.Shape) (write, read load.Pass, err error) {
	var emptySize int64
	if s.process != nil {
		emptySize = rig.DiskUse(s.dir)
	}
	if _, err := s.admin.CreateTopic(ctx, s.stream, topic, uint32(shape.Partitions), map[string]string{"durability": shape.Durability}); err != nil {
		return write, read, err
	}
	fleet, err := load.Open(ctx, shape, func(ctx context.Context) (load.Channel, error) { return s.channel(ctx, shape) })
	if err != nil {
		return write, read, err
	}
	defer fleet.Close()

	if err := s.flush(); err != nil {
		return write, read, err
	}
	if write, err = fleet.Write(ctx, plan.batchesEach(shape), plan.Duration); err != nil {
		return write, read, err
	}
	if err := s.flush(); err != nil {
		return write, read, err
	}
	if read, err = fleet.Read(ctx); err != nil {
		return write, read, err
	}

	if err := s.admin.DeleteTopic(ctx, s.stream, topic); err != nil || s.process == nil {
		return write, read, err
	}
	return write, read, rig.AwaitRemoval(ctx, s.dir, emptySize)
}

func (s *server) channel(ctx context.Context, shape load.Shape) (load.Channel, error) {
	if s.openChannel != nil {
		return s.openChannel(ctx, shape)
	}
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	return load.Frames(c, s.stream, topic, shape)
}

func (s *server) flush() error {
	if s.process == nil {
		return nil
	}
	return rig.Flush(s.dir)
}
