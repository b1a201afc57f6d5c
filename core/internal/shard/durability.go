package shard

import "github.com/galgo-mq/galgo/internal/executor"

// progress starts whatever background work the partition now needs. It is
// called after every event, and derives everything from the partition's state.
func (p *Partition) progress() {
	if p.closing {
		if !p.syncing && !p.saving && !p.closed {
			p.closed = true
			p.log.Close()
			p.env.Closed(p.key, p.failure)
		}
		return
	}
	stopping := p.shard.stopped
	if stopping {
		p.syncTo = p.log.End().Index
	}
	if p.save == nil && p.saveWanted() {
		p.save = p.log.BeginSave(p.applied, p.state.start, p.encodeState())
		p.syncTo = max(p.syncTo, p.save.Index())
	}
	p.startSync()
	if p.save != nil && !p.saving && p.save.Index() <= p.log.Synced() {
		p.startSave()
	}
	if stopping && !p.syncing && p.save == nil {
		p.close(nil)
	}
}

// startSync starts a sync if one is wanted and none is under way. Whatever is
// appended meanwhile shares the next.
func (p *Partition) startSync() {
	if p.syncTo <= p.log.Synced() {
		return
	}
	sync := p.log.BeginSync()
	if sync == nil {
		return
	}
	p.syncing = true
	first := p.log.Synced() == 0
	lane := executor.Sync
	if p.isCatalog() {
		lane = executor.SyncCatalog
	}
	p.env.Executor.Go(lane, func() {
		began := p.env.Clock.Now()
		err := sync.Run()
		if p.env.OnSync != nil {
			p.env.OnSync(p.env.Clock.Now().Sub(began))
		}
		if err == nil && first {
			p.leaveWitness()
		}
		p.shard.do(func() { p.syncDone(err) })
	})
}

func (p *Partition) syncDone(err error) {
	p.syncing = false
	switch {
	case p.closing:
	case err != nil:
		// A second sync would prove nothing about the writes before this one.
		p.close(err)
	case p.group != nil:
		p.log.EndSync()
		p.group.Synced()
	default:
		p.log.EndSync()
		p.commitDurable()
	}
	p.progress()
}

func (p *Partition) saveWanted() bool {
	switch {
	case p.log.Saved() == p.applied.Index && !p.log.Evicting():
		return false
	case !p.stateIsOwn():
		return false
	case p.saveFailed && (p.shard.stopped || p.shard.ticks < p.saveFailedAt+saveRetryTicks):
		return false
	}
	return p.shard.stopped || p.idle() || p.saveFailed || p.log.Evicting() || p.log.SaveDue(p.applied, p.state.start)
}

func (p *Partition) startSave() {
	save := p.save
	p.saving = true
	p.env.Executor.Go(executor.Tidy, func() {
		err := save.Run()
		p.shard.do(func() {
			p.save, p.saving = nil, false
			p.saveFailed, p.saveFailedAt = err != nil, p.shard.ticks
			if err == nil {
				p.log.EndSave(save)
			} else if !p.closing {
				p.logger().Warn("could not save a checkpoint; the next start will take longer", "error", err)
			}
			p.progress()
		})
	})
}
