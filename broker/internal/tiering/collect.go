package tiering

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// fullListing is the time between listings of everything, which find what no
	// sweep saw happen, such as the last upload of a node that died.
	fullListing     = time.Hour
	collectionRetry = 5 * time.Second
	pageSize        = 1000
	deletionsAtOnce = 8
	// maxSuspects is where a list of partitions gives way to a full listing.
	maxSuspects = 4096
)

// extent is where a partition may have objects to delete.
type extent int

const (
	atHead extent = iota + 1
	anywhere
)

// collector deletes the objects that no log lists, or ever will. It looks only
// under its own cluster's id, and only at keys of the form that names makes.
type collector struct {
	*Tiers
	caller *store.Caller

	mu       sync.Mutex
	suspects map[core.Key]extent
	// fullAt is when the next full listing is due.
	fullAt time.Time
}

func newCollector(t *Tiers) *collector {
	return &collector{Tiers: t, caller: t.store.NewCaller(), suspects: map[core.Key]extent{}}
}

func (c *collector) suspect(key core.Key, where extent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.suspects[key] = max(c.suspects[key], where); len(c.suspects) > maxSuspects {
		clear(c.suspects)
		c.fullAt = time.Time{}
	}
}

func (c *collector) run(ctx context.Context) {
	for ledCatalog, pause := false, time.Duration(0); sleep(ctx, pause); {
		leads := c.store.LeadsCatalog()
		err := c.collectDue(ctx, leads && !ledCatalog)
		if ctx.Err() != nil {
			return
		}
		c.troubles.note(deletions, err)
		if pause = collectionRetry; err == nil {
			ledCatalog, pause = leads, idleInterval
		}
	}
}

// collectDue leaves whatever fails due.
func (c *collector) collectDue(ctx context.Context, full bool) (err error) {
	c.mu.Lock()
	suspects, now := c.suspects, time.Now()
	if c.suspects, full = map[core.Key]extent{}, full || !now.Before(c.fullAt); full {
		c.fullAt = now.Add(fullListing)
	}
	c.mu.Unlock()

	if full {
		if err = c.collect(ctx, c.names.cluster(), anywhere, c.store.LeadsCatalog()); err != nil {
			c.mu.Lock()
			c.fullAt = time.Time{}
			c.mu.Unlock()
		}
	}
	for key := range suspects {
		if err == nil {
			err = c.collect(ctx, c.names.partition(key), suspects[key], true)
		}
		if err != nil {
			c.suspect(key, suspects[key])
		}
	}
	return err
}

// collect goes through the objects under a prefix. Those of partitions that are
// gone it deletes only if buries is set, so that not every node does.
func (c *collector) collect(ctx context.Context, prefix string, where extent, buries bool) error {
	for after := ""; ; {
		page, err := c.list(ctx, prefix, after)
		if err != nil || len(page) == 0 {
			return err
		}
		after = page[len(page)-1].Key
		for _, objects := range c.byPartition(page) {
			garbage, ours, err := c.garbage(objects, buries)
			if err == nil {
				err = c.delete(ctx, garbage)
			}
			if err != nil || where == atHead && len(garbage) < len(objects) {
				return err
			}
			if !ours {
				after = max(after, c.names.partition(objects[0].key)+pastEveryObject)
			}
		}
		if len(page) < pageSize {
			return nil
		}
	}
}

func (c *collector) list(ctx context.Context, prefix, after string) ([]module.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return c.config.Objects.List(ctx, prefix, after, pageSize)
}

func (c *collector) byPartition(page []module.Object) (groups [][]object) {
	for _, listed := range page {
		o, ours := c.names.parse(listed.Key)
		switch last := len(groups) - 1; {
		case !ours:
		case last >= 0 && groups[last][0].key == o.key:
			groups[last] = append(groups[last], o)
		default:
			groups = append(groups, []object{o})
		}
	}
	return groups
}

// garbage returns those of one partition's objects that may go, and says
// whether that is for this node to judge. However stale its catalog or its
// replica is, it names only what every later state would name too.
func (c *collector) garbage(objects []object, buries bool) (garbage []object, ours bool, err error) {
	key, view := objects[0].key, c.store.Catalog.View()
	if view.Incarnation(key) != key.Incarnation {
		if !buries || key.Incarnation > view.LastIncarnation {
			return nil, false, nil
		}
		if kept, err := c.isSetAside(key); kept || err != nil {
			return nil, false, err
		}
		return objects, true, nil
	}
	plan, err := c.caller.Glance(key)
	if err != nil || !plan.Leading {
		return nil, false, nil
	}
	if !slices.ContainsFunc(objects, func(o object) bool { return plan.View.IsAbandoned(plan.Start, o.record, o.name) }) {
		return nil, true, nil
	}
	settled := &core.Settle{}
	settled.Key = key
	if c.caller.Do(settled, &settled.Call) != nil {
		c.suspect(key, anywhere)
		return nil, false, nil
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o object) bool {
		return o.offset < settled.Forgotten || !settled.View.IsAbandoned(settled.Start, o.record, o.name)
	}), true, nil
}

// isSetAside says whether a partition was never deleted, but only lost from a
// catalog that a repair took back. Its objects stay as long as its directory does.
func (c *collector) isSetAside(key core.Key) (bool, error) {
	entries, err := os.ReadDir(filepath.Join(c.config.DataDir, "unknown"))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		name, _, _ := strings.Cut(entry.Name(), ".")
		return name == partitionName(key)
	}), err
}

func (c *collector) delete(ctx context.Context, garbage []object) error {
	deleting, ctx := errgroup.WithContext(ctx)
	deleting.SetLimit(deletionsAtOnce)
	for _, o := range garbage {
		deleting.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			if err := ctx.Err(); err != nil {
				return err
			}
			err := c.config.Objects.Delete(ctx, o.name)
			if err == nil {
				c.meters.deletions.Inc()
			}
			return err
		})
	}
	return deleting.Wait()
}
