package tiering

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// No key can have these names.
const (
	// markerFile tells an archive from the empty directory that it is mounted on.
	markerFile = "GALGO-ARCHIVE"
	// incomingDir holds objects until they are whole.
	incomingDir = ".incoming"
)

const (
	markerText = "Galgo keeps tiered segments here. Without this file it takes the archive for unmounted.\n"
	// recordFile, in the module's own directory, names the node's last archive.
	recordFile = "archive"

	upkeepInterval = 10 * time.Second
	// A Put that has written nothing for abandonedAfter is dead. If not, it fails.
	abandonedAfter = time.Hour
)

func (d *dirStore) Start(ctx context.Context) (err error) {
	if d.root, err = filepath.Abs(d.root); err != nil {
		return err
	}
	own, err := d.host.Dir()
	if err != nil {
		return err
	}
	if err := d.adopt(ctx, filepath.Join(own, recordFile)); err != nil {
		return fmt.Errorf("the archive in %s: %w", d.root, err)
	}
	d.host.ReportHealth(d.mounted())
	ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	d.keeping.Go(func() { d.keep(ctx) })
	return nil
}

func (d *dirStore) Stop(ctx context.Context) error {
	if d.stop == nil {
		return nil
	}
	d.stop()
	stopped := make(chan struct{})
	go func() {
		d.keeping.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-ctx.Done(): // nothing ends a call into a hung mount
	}
	return nil
}

// adopt begins an archive at the root, unless there is one or ought to be.
func (d *dirStore) adopt(ctx context.Context, record string) error {
	last, err := os.ReadFile(record)
	if err != nil && !absent(err) || string(last) == d.root {
		return err
	}
	if d.mounted() != nil {
		if len(last) > 0 && !isEmptyArchive(ctx, string(last)) {
			return nil // it was moved here, and is still to be mounted
		}
		if err := d.begin(); err != nil {
			return err
		}
	}
	fresh := record + ".new"
	if err := writeSynced(fresh, strings.NewReader(d.root), int64(len(d.root))); err != nil {
		return err
	}
	return errors.Join(os.Rename(fresh, record), syncDir(filepath.Dir(record)))
}

func isEmptyArchive(ctx context.Context, root string) bool {
	objects, err := (&dirStore{root: root}).List(ctx, "", "", 1)
	return err == nil && len(objects) == 0
}

func (d *dirStore) begin() error {
	if err := os.MkdirAll(d.root, 0o700); err != nil {
		return err
	}
	if err := writeSynced(d.file(markerFile), strings.NewReader(markerText), int64(len(markerText))); err != nil {
		return err
	}
	for dir := filepath.Dir(d.root); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		_ = syncDir(dir) // those that we made are the ones that we may open
	}
	d.host.Logger().Info("began a new archive", "path", d.root)
	return syncDir(d.root)
}

func (d *dirStore) mounted() error {
	_, err := os.Stat(d.file(markerFile))
	if absent(err) {
		return fmt.Errorf("the archive is not in %s: mount it, or to begin an empty one there, create the file %q in it", d.root, markerFile)
	}
	return err
}

func (d *dirStore) keep(ctx context.Context) {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		d.collect()
		select {
		case <-ticker.C:
			d.host.ReportHealth(d.mounted())
		case <-ctx.Done():
			return
		}
	}
}

// collect removes what interrupted puts have left, those of other brokers too.
func (d *dirStore) collect() {
	leftovers, _ := os.ReadDir(d.file(incomingDir))
	for _, leftover := range leftovers {
		if info, err := leftover.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(d.root, incomingDir, leftover.Name())) // or the next time
		}
	}
}
