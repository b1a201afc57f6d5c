package shard

import (
	"slices"
	"time"
)

const (
	// tickInterval is how long a write that asked for no sync waits for one.
	tickInterval = 500 * time.Millisecond
	// idleTicks without a request put a partition to rest.
	idleTicks = 20
	// saveRetryTicks pass before a failed checkpoint is tried again.
	saveRetryTicks = 10
)

// keepTicking arms the shard's one timer. An idle shard has none.
func (s *Shard) keepTicking() {
	if s.ticker == nil && !s.stopped {
		s.ticker = s.env.Clock.AfterFunc(tickInterval, func() { s.do(s.tick) })
	}
}

func (s *Shard) tick() {
	s.ticker = nil
	s.ticks++
	s.expireParked()
	if s.env.Store.Scarce() {
		s.shedDescriptors()
	}
	s.awake = slices.DeleteFunc(s.awake, func(p *Partition) bool {
		p.awake = p.tend()
		return !p.awake
	})
	if len(s.awake) > 0 || len(s.park.waiting) > 0 {
		s.keepTicking()
	}
}

// shedDescriptors gives back what the shard's partitions hold only for speed,
// and syncs the files that are held only because they are unsynced.
func (s *Shard) shedDescriptors() {
	for _, p := range s.awake {
		if !p.closing {
			p.log.Rest()
			p.syncTo = p.log.End().Index
			p.startSync()
		}
	}
}

// touch notes that the partition is in use.
func (p *Partition) touch() {
	s := p.shard
	p.usedAt = s.ticks
	if !p.awake {
		p.awake, s.awake = true, append(s.awake, p)
		s.keepTicking()
	}
}

func (p *Partition) idle() bool { return p.shard.ticks-p.usedAt >= idleTicks }

// tend does a tick's work, and says whether the partition needs another.
func (p *Partition) tend() bool {
	if p.closing {
		return false
	}
	if p.env.Space.short.Load() { // refused sends would keep it from ever resting
		p.log.GiveBackRoom()
	}
	p.syncTo = p.log.End().Index
	p.progress()
	if !p.idle() || p.syncing || p.save != nil {
		return true
	}
	p.log.Rest()
	if len(p.pending) == 0 {
		p.pending, p.inFlight = nil, nil
	}
	return p.log.Saved() < p.applied.Index || p.log.Evicting()
}
