package shard

import (
	"cmp"
	"maps"
	"slices"
)

// Install hands the shard a partition from Open, and releases its parked requests.
func (s *Shard) Install(p *Partition) {
	s.do(func() {
		p.shard, s.partitions[p.key] = s, p
		delete(s.givenUp, p.key)
		if p.stillCurrent() {
			p.start()
		}
		s.unpark(func(key Key) bool { return key == p.key })
	})
}

// GiveUp refuses the requests for a partition whose build has failed, until it
// is installed.
func (s *Shard) GiveUp(key Key) {
	s.do(func() {
		s.givenUp[key] = true
		s.unpark(func(parked Key) bool { return parked == key })
	})
}

// Retire closes a partition that the catalog has moved on from.
func (s *Shard) Retire(key Key) {
	s.do(func() {
		if p := s.partitions[key]; p != nil {
			p.stillCurrent()
		}
	})
}

// Fence refuses the parked requests that the catalog has moved on from, and
// then calls done. By then the shard is running nothing that was admitted under
// an earlier catalog.
func (s *Shard) Fence(done func()) {
	s.do(func() {
		assignment := s.env.Catalog.Assignment()
		isObsolete := func(key Key) bool {
			_, is := obsolete(assignment, key)
			return is
		}
		maps.DeleteFunc(s.givenUp, func(key Key, _ bool) bool { return isObsolete(key) })
		s.unpark(isObsolete)
		done()
	})
}

// Stop refuses all further requests. Each partition finishes the writes that
// it has admitted, saves a checkpoint and closes.
func (s *Shard) Stop() {
	s.do(func() {
		s.stopped = true
		if s.ticker != nil {
			s.ticker.Stop()
		}
		s.unpark(func(Key) bool { return true })
		for _, key := range slices.SortedFunc(maps.Keys(s.partitions), CompareKeys) {
			s.partitions[key].progress()
		}
	})
}

// CompareKeys gives keys an order, so that no outcome depends on a map's.
func CompareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Stream, b.Stream), cmp.Compare(a.Topic, b.Topic),
		cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Incarnation, b.Incarnation))
}
