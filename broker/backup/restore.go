package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
)

// A session's number is its position in the catalog, and a producer's id derives
// from that and outlives it. So a restored catalog leaps past whatever the original
// has given since, and by a random amount, to land away from other restores too.
const (
	minLeap    = 1 << 32
	leapSpread = 1 << 35
	// lastLanding leaves room below 2^43, the protocol's bound on session numbers.
	lastLanding = 1<<43 - 1<<38
)

// RestoreOptions adjusts [Restore].
type RestoreOptions struct {
	// KeepExpired lifts every topic's message_expiry. Otherwise a broker deletes
	// what has expired since the backup, as soon as it starts.
	KeepExpired bool
	// Progress, unless nil, is called often, and by one goroutine at a time.
	Progress func(Progress)
}

// Verify checks every file of the backup in dir against its manifest, and writes
// nothing. progress may be nil.
func Verify(ctx context.Context, dir string, progress func(Progress)) (Summary, error) {
	from, err := openSource(ctx, dir)
	if err != nil {
		return Summary{}, err
	}
	defer from.root.Close()
	err = from.eachPartition(ctx, progress, func(ctx context.Context, p partition, progress *meter) error {
		for _, f := range p.files {
			if err := from.copyFile(ctx, io.Discard, f, progress); err != nil {
				return from.refuse(err)
			}
		}
		return nil
	})
	return from.summary, err
}

// Restore verifies the backup in dir, and makes a single node's data of it in
// dataDir, which must be new or empty. After an error, dataDir is as it was.
func Restore(ctx context.Context, dir, dataDir string, options RestoreOptions) (Summary, error) {
	from, err := openSource(ctx, dir)
	if err != nil {
		return Summary{}, err
	}
	defer from.root.Close()
	position := from.catalog.Position + minLeap + mathrand.Uint64N(leapSpread)
	if max(position, from.catalog.Position) > lastLanding {
		return Summary{}, from.refuse(errors.New("it comes from so long a line of restores that no session numbers are left"))
	}
	if options.KeepExpired {
		from.catalog.LiftExpiry()
		from.summary.describe(from.catalog.View)
	}

	to, err := openTarget(dataDir)
	if err != nil {
		return Summary{}, err
	}
	if free, err := disk.FreeSpace(dataDir); err == nil && free < uint64(from.summary.Bytes) {
		return Summary{}, to.abandon(fmt.Errorf("the backup has %d bytes, and the disk of %s has room for %d", from.summary.Bytes, dataDir, free))
	}
	data, err := core.CreateOffline(disk, dataDir)
	if err != nil {
		return Summary{}, to.abandon(err)
	}
	defer data.Close()
	err = from.eachPartition(ctx, options.Progress, func(ctx context.Context, p partition, progress *meter) error {
		return from.install(ctx, p, data, progress)
	})
	if err == nil {
		id := catalog.ClusterID(strings.ToLower(rand.Text()))
		err = errors.Join(data.Finish(position, from.catalog.Snapshot(id)), to.sync())
	}
	if err != nil {
		return Summary{}, to.abandon(errors.Join(fmt.Errorf("cannot restore %s: %w", dir, err), data.Discard()))
	}
	return from.summary, nil
}

// install copies a partition, and then reads it as `galgo data verify` does.
func (s *source) install(ctx context.Context, p partition, data *core.Offline, progress *meter) error {
	dir := data.Dir(p.key)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for _, f := range p.files {
		if err := writeFile(filepath.Join(dir, path.Base(f.Path)), func(out io.Writer) error { return s.copyFile(ctx, out, f, progress) }); err != nil {
			return err
		}
	}
	err := data.Dump(p.key, 0, func(string, int64, *core.Record) error { return ctx.Err() }, func(found core.Finding) error {
		if found.Harmless {
			return nil
		}
		found.File = path.Join(partitionPath(p.key), filepath.Base(found.File))
		return &found.Damage
	})
	if err != nil {
		return err
	}
	return disk.SyncDir(dir)
}
