package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// TakeOptions adjusts [Take].
type TakeOptions struct {
	// SkipTiered leaves out the segments that are only in the object store. A
	// restored broker reads those from the original's objects, while they last.
	SkipTiered bool
	// Progress, unless nil, is called often, and by one goroutine at a time.
	Progress func(Progress)
}

// Take backs up the client's broker or cluster to dir, which must be new or empty.
// After an error, dir is as it was.
func Take(ctx context.Context, c *client.Client, dir string, options TakeOptions) (Summary, error) {
	to, err := openTarget(dir)
	if err != nil {
		return Summary{}, err
	}
	// Of two backups that both found it empty, this stops one.
	if err := os.Mkdir(to.path(partitionsName), 0o700); err != nil {
		return Summary{}, to.abandon(err)
	}
	t := &taking{client: c, to: to, skipTiered: options.SkipTiered, meter: meter{report: options.Progress}}
	summary, err := t.run(ctx)
	if err != nil {
		return Summary{}, to.abandon(err, manifestName, manifestName+".tmp", catalogName, partitionsName)
	}
	return summary, nil
}

// taking is a backup under way.
type taking struct {
	client     *client.Client
	to         *target
	skipTiered bool
	meter      meter
}

// copied is one partition of a backup. It has no files if it was gone.
type copied struct {
	topic       *catalog.Topic
	key         core.Key
	files       []file
	messages    uint64
	tieredBytes int64
}

var (
	errGone    = errors.New("the partition was deleted or purged")
	errTrimmed = errors.New("the segment was trimmed")
)

// run keeps the catalog as it is at the end. That knows every group whose offset
// was copied, and a partition that only it has was empty when the backup began.
func (t *taking) run(ctx context.Context) (Summary, error) {
	summary := Summary{Began: time.Now().UTC()}
	first, _, err := t.readCatalog(ctx)
	if err != nil {
		return summary, err
	}
	partitions, err := t.copyPartitions(ctx, first.View)
	if err != nil {
		return summary, err
	}
	last, packed, err := t.readCatalog(ctx)
	if err != nil {
		return summary, err
	}
	errReplaced := errors.New("another broker took this one's place during the backup")
	if id := first.View.ClusterID; last.Position < first.Position || id != "" && id != last.View.ClusterID {
		return summary, errReplaced
	}
	catalogFile, err := t.to.add(catalogName, bytes.NewReader(packed).WriteTo)
	if err != nil {
		return summary, err
	}

	files := []file{catalogFile}
	for _, p := range partitions {
		switch {
		case last.View.Incarnation(p.key) != p.key.Incarnation:
			summary.Lost = append(summary.Lost, first.View.PathOf(p.topic))
			if err := os.RemoveAll(t.to.path(partitionPath(p.key))); err != nil {
				return summary, err
			}
		case p.files == nil:
			return summary, errReplaced
		default:
			files = append(files, p.files...)
			summary.Messages += p.messages
			summary.TieredBytes += p.tieredBytes
		}
	}
	summary.describe(last.View)
	summary.Ended, summary.Lost, summary.Bytes = time.Now().UTC(), slices.Compact(summary.Lost), sizeOf(files)
	return summary, t.seal(&manifest{Began: summary.Began, Ended: summary.Ended, Lost: summary.Lost, Files: files})
}

func sizeOf(files []file) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}

// seal writes the manifest, once all else is durable.
func (t *taking) seal(m *manifest) error {
	text, err := m.encode()
	if err := errors.Join(err, disk.SyncDir(t.to.path(partitionsName)), disk.SyncDir(t.to.dir), t.to.sync()); err != nil {
		return err
	}
	return vfs.ReplaceFile(disk, t.to.path(manifestName), text)
}

func (t *taking) readCatalog(ctx context.Context) (exported *catalog.Exported, packed []byte, err error) {
	piece, err := t.ask(ctx, nil)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot back up the catalog: %w", err)
	}
	exported, err = decodeCatalog(piece.Data)
	return exported, piece.Data, err
}

func (t *taking) copyPartitions(ctx context.Context, view *catalog.View) ([]*copied, error) {
	var partitions []*copied
	t.meter.now.AllPartitions = view.PartitionCount
	copying, ctx := errgroup.WithContext(ctx)
	copying.SetLimit(partitionsAtOnce)
	for topic := range view.Topics() {
		for id := range uint32(len(topic.Partitions)) {
			p := &copied{topic: topic, key: topic.Key(id)}
			partitions = append(partitions, p)
			copying.Go(func() error {
				if err := t.copyPartition(ctx, p); err != nil && !errors.Is(err, errGone) {
					return fmt.Errorf("cannot back up partition %d of %q: %w", id, view.PathOf(topic), err)
				}
				t.meter.add(0, 1)
				return nil
			})
		}
	}
	return partitions, copying.Wait()
}

func (t *taking) copyPartition(ctx context.Context, p *copied) error {
	query := wire.BackupQuery{Stream: p.key.Stream, Topic: p.key.Topic, Partition: p.key.Partition, Incarnation: p.key.Incarnation}
	head, err := t.ask(ctx, &query)
	if err != nil {
		return err
	}
	prefix, err := core.DecodePrefix(head.Data)
	if err != nil {
		return fmt.Errorf("cannot read its checkpoint (%w): use a Galgo that is as new as the broker", err)
	}
	if !t.skipTiered {
		prefix.Localize()
	}
	dir := partitionPath(p.key)
	if err := os.Mkdir(t.to.path(dir), 0o700); err != nil {
		return err
	}

	var files []file
	for _, segment := range prefix.Files() {
		added, err := t.to.add(path.Join(dir, segment.Name()), func(out io.Writer) (int64, error) {
			return segment.End.Pos, t.copySegment(ctx, out, query, segment)
		})
		if files = append(files, added); errors.Is(err, errTrimmed) {
			// Retention has overtaken the backup, and a log has no holes.
			prefix.Trim(segment)
			files, err = nil, t.remove(files)
		}
		if err != nil {
			return err
		}
	}
	checkpoint, err := t.to.add(path.Join(dir, core.CheckpointName), bytes.NewReader(prefix.Encode()).WriteTo)
	if err != nil {
		return err
	}
	start, end := prefix.Offsets()
	files = append(files, checkpoint)
	p.files, p.messages, p.tieredBytes = files, end-start, tieredBytes(prefix)
	return disk.SyncDir(t.to.path(dir))
}

func (t *taking) remove(files []file) error {
	for _, f := range files {
		if err := os.Remove(t.to.path(f.Path)); err != nil {
			return err
		}
	}
	return nil
}

func (t *taking) copySegment(ctx context.Context, out io.Writer, query wire.BackupQuery, segment core.Excerpt) error {
	query.Segment, query.At, query.End = segment.First, wire.LogPoint(segment.At), wire.LogPoint(segment.End)
	for written := int64(0); written < query.End.Pos; query.Skip = written - query.At.Pos {
		piece, err := t.ask(ctx, &query)
		if err != nil {
			return err
		}
		if written += int64(len(piece.Data)); len(piece.Data) == 0 || written > query.End.Pos {
			return errors.New("the broker's reply does not fit the segment")
		}
		if _, err := out.Write(piece.Data); err != nil {
			return err
		}
		query.At = piece.Next
		t.meter.add(len(piece.Data), 0)
	}
	return nil
}

// ask returns a piece that has data. The client retries through elections and restarts.
func (t *taking) ask(ctx context.Context, query *wire.BackupQuery) (wire.BackupPiece, error) {
	piece, err := t.client.ReadBackup(ctx, query)
	switch {
	case errors.Is(err, wire.StatusUnauthorized):
		err = fmt.Errorf("%w: it takes manage_servers, manage_users and poll_messages, over the whole broker", err)
	case errors.Is(err, wire.StatusNotAccepted):
		err = fmt.Errorf("%w; `galgo status` or `galgo cluster status` may say why", err)
	case err != nil:
	case piece.Gone:
		err = errGone
	case piece.Trimmed:
		err = errTrimmed
	}
	return piece, err
}
