package tiering

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/plugins/tiering/internal/keys"
	"github.com/galgo-mq/galgo/sdk/module"
)

func (d *dirStore) List(ctx context.Context, prefix, after string, limit int) ([]module.Object, error) {
	if err := d.admit(ctx, nil); err != nil {
		return nil, err
	}
	l := listing{store: d, prefix: prefix, after: after, limit: limit}
	if err := l.walk(ctx, ""); err != nil {
		return nil, err
	}
	if err := d.mounted(); err != nil {
		return nil, err
	}
	return l.found, nil
}

type listing struct {
	store         *dirStore
	prefix, after string
	limit         int
	found         []module.Object
}

// entry is a file, or a directory with a slash after its key, which sorts it
// where the keys of its objects belong.
type entry struct {
	key string
	fs.DirEntry
}

// walk lists dir, which is empty or ends in a slash.
func (l *listing) walk(ctx context.Context, dir string) error {
	entries, err := l.candidates(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if len(l.found) >= l.limit || ctx.Err() != nil {
			break
		}
		if e.IsDir() {
			err = l.walk(ctx, e.key)
		} else {
			err = l.add(e)
		}
		if err != nil && !absent(err) { // deleted meanwhile
			return err
		}
	}
	return ctx.Err()
}

func (l *listing) add(e entry) error {
	info, err := e.Info()
	if err == nil {
		l.found = append(l.found, module.Object{Key: e.key, Size: info.Size(), Modified: info.ModTime()})
	}
	return err
}

// candidates returns, in order, the entries of dir that can add to the listing.
func (l *listing) candidates(dir string) (entries []entry, err error) {
	all, err := os.ReadDir(l.store.file(dir))
	for _, e := range all {
		key := dir + e.Name()
		if keys.Check(key) != nil {
			continue
		}
		if e.IsDir() {
			key += "/"
		}
		leadsTo := func(other string) bool { return e.IsDir() && strings.HasPrefix(other, key) }
		if (strings.HasPrefix(key, l.prefix) || leadsTo(l.prefix)) && (key > l.after || leadsTo(l.after)) {
			entries = append(entries, entry{key, e})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	return entries, err
}
