package catalog

import "context"

// Changed returns a channel that is closed once the position has moved on. Take
// it before looking at what may change.
func (c *Catalog) Changed() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

// Await says whether the catalog reaches a position before ctx is done.
func (c *Catalog) Await(ctx context.Context, position uint64) bool {
	for c.Position() < position {
		if changed := c.Changed(); c.Position() < position {
			select {
			case <-changed:
			case <-ctx.Done():
				return false
			}
		}
	}
	return true
}

// WatchState returns a channel that receives after a module's state may have
// changed, on whichever node it was written, until ctx is done.
func (c *Catalog) WatchState(ctx context.Context, instance string) <-chan struct{} {
	written := make(chan struct{}, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watchers[written] = instance
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watchers, written)
	})
	return written
}

// notify tells the watchers of one module's state, or of all if instance is
// empty. They can read it only once c.mu, which it needs, is free.
func (c *Catalog) notify(instance string) {
	for written, watched := range c.watchers {
		if instance == "" || instance == watched {
			select {
			case written <- struct{}{}:
			default:
			}
		}
	}
}

// publish makes a view the current one. It needs c.mu.
func (c *Catalog) publish(view *View, position uint64, superseded []*Group) {
	c.view.Store(view)
	c.position.Store(position)
	for _, group := range superseded {
		close(group.superseded)
	}
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}
