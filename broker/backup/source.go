package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sync/errgroup"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
)

// copyStep is how much is copied between looks at the context.
const copyStep = 1 << 20

// source is a backup whose manifest, catalog and checkpoints are sound, and whose
// files are there.
type source struct {
	// root keeps a symbolic link from leading out of the backup.
	root       *os.Root
	catalog    *catalog.Exported
	partitions []partition
	summary    Summary
}

// partition has the files of one that was there when the backup began.
type partition struct {
	key   core.Key
	files []file
}

func openSource(ctx context.Context, dir string) (*source, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the backup, which must be a directory: %w", err)
	}
	s := &source{root: root}
	if err := s.survey(ctx); err != nil {
		root.Close()
		return nil, s.refuse(err)
	}
	return s, nil
}

func (s *source) refuse(cause error) error {
	if errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	return fmt.Errorf("cannot use the backup in %s: %w", s.root.Name(), cause)
}

func (s *source) survey(ctx context.Context) error {
	m, err := s.readManifest()
	if err != nil {
		return err
	}
	unclaimed := make(map[string]file, len(m.Files))
	for _, f := range m.Files {
		if !fs.ValidPath(f.Path) {
			return fmt.Errorf("its manifest names %q, which is no path within a backup", f.Path)
		}
		unclaimed[f.Path] = f
	}
	packed, err := s.readWhole(ctx, unclaimed, catalogName)
	if err != nil {
		return err
	}
	if s.catalog, err = decodeCatalog(packed); err != nil {
		return err
	}
	s.summary = Summary{Began: m.Began, Ended: m.Ended, Lost: m.Lost, Bytes: sizeOf(m.Files)}
	s.summary.describe(s.catalog.View)
	for spec := range s.catalog.View.Partitions() {
		if err := s.surveyPartition(ctx, unclaimed, spec.Key); err != nil {
			return err
		}
	}
	// So every path that is written comes from numbers, and none from the manifest.
	for _, f := range m.Files {
		if _, is := unclaimed[f.Path]; is {
			return fmt.Errorf("its manifest names %q, which belongs to none of its partitions", f.Path)
		}
	}
	return nil
}

func (s *source) readManifest() (*manifest, error) {
	size, err := s.sizeOf(manifestName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it has no " + manifestName + ", so it was interrupted, is still being taken, or is no Galgo backup")
	} else if err != nil {
		return nil, err
	}
	if size > maxInMemory {
		return nil, damaged(manifestName, "is larger than any manifest")
	}
	text, err := s.root.ReadFile(manifestName)
	if err != nil {
		return nil, err
	}
	return decodeManifest(text)
}

func (s *source) surveyPartition(ctx context.Context, unclaimed map[string]file, key core.Key) error {
	dir := partitionPath(key)
	checkpoint, listed := unclaimed[path.Join(dir, core.CheckpointName)]
	if !listed {
		return nil
	}
	encoded, err := s.readWhole(ctx, unclaimed, checkpoint.Path)
	if err != nil {
		return err
	}
	prefix, err := core.DecodePrefix(encoded)
	if err != nil {
		return fmt.Errorf("cannot read %s, which a newer Galgo may have written: %w", checkpoint.Path, err)
	}
	p := partition{key: key, files: []file{checkpoint}}
	for _, segment := range prefix.Files() {
		f, err := s.claim(unclaimed, path.Join(dir, segment.Name()))
		if err != nil {
			return err
		}
		if f.Size != segment.End.Pos {
			return damaged(f.Path, "does not end where its checkpoint says")
		}
		p.files = append(p.files, f)
	}
	start, end := prefix.Offsets()
	s.summary.Messages += end - start
	s.summary.TieredBytes += tieredBytes(prefix)
	s.partitions = append(s.partitions, p)
	return nil
}

// claim takes a file's entry, if the file is there and has its size.
func (s *source) claim(unclaimed map[string]file, path string) (file, error) {
	f, listed := unclaimed[path]
	if !listed {
		return f, damaged(path, "is not in the manifest")
	}
	delete(unclaimed, path)
	switch size, err := s.sizeOf(path); {
	case errors.Is(err, fs.ErrNotExist):
		return f, damaged(path, "is missing")
	case err != nil:
		return f, err
	case size != f.Size:
		return f, damaged(path, fmt.Sprintf("has %d bytes, and should have %d", size, f.Size))
	}
	return f, nil
}

// sizeOf fails for a pipe, say, which would be waited for.
func (s *source) sizeOf(path string) (int64, error) {
	info, err := s.root.Stat(path)
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, damaged(path, "is no plain file")
	}
	return info.Size(), nil
}

func (s *source) readWhole(ctx context.Context, unclaimed map[string]file, path string) ([]byte, error) {
	f, err := s.claim(unclaimed, path)
	if err != nil {
		return nil, err
	}
	if f.Size > maxInMemory {
		return nil, damaged(path, "is larger than any that Galgo writes")
	}
	var whole bytes.Buffer
	err = s.copyFile(ctx, &whole, f, new(meter))
	return whole.Bytes(), err
}

// copyFile fails at the end if what it has written is not what the manifest says.
func (s *source) copyFile(ctx context.Context, out io.Writer, f file, progress *meter) error {
	in, err := s.root.Open(f.Path)
	if err != nil {
		return err
	}
	defer in.Close()
	hash, step := sha256.New(), make([]byte, min(f.Size, copyStep))
	for left := f.Size; left > 0; left -= int64(len(step)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		step = step[:min(left, copyStep)]
		if _, err := io.ReadFull(in, step); err != nil {
			return fmt.Errorf("reading %s: %w", f.Path, err)
		}
		hash.Write(step)
		if _, err := out.Write(step); err != nil {
			return err
		}
		progress.add(len(step), 0)
	}
	if hex.EncodeToString(hash.Sum(nil)) != f.SHA256 {
		return damaged(f.Path, "fails its checksum")
	}
	return nil
}

// eachPartition works on a few at a time, until the first error.
func (s *source) eachPartition(ctx context.Context, report func(Progress), work func(context.Context, partition, *meter) error) error {
	progress := &meter{now: Progress{AllPartitions: len(s.partitions)}, report: report}
	working, ctx := errgroup.WithContext(ctx)
	working.SetLimit(partitionsAtOnce)
	for _, p := range s.partitions {
		working.Go(func() error {
			err := ctx.Err()
			if err == nil {
				err = work(ctx, p, progress)
			}
			if err == nil {
				progress.add(0, 1)
			}
			return err
		})
	}
	return working.Wait()
}
