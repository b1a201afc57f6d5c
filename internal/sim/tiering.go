package sim

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var errStoreDown = errors.New("the store is down")

// tiers is an object store, and a policy that keeps to none of the broker's
// good habits: it uploads twice and out of order, and acts on old plans.
type tiers struct {
	objects rig.Objects
	// doomed are objects whose deletion is on its way. It may outlast a crash.
	doomed []string
	// spoiled counts the gets that the store has failed or falsified.
	spoiled int
}

// tier takes one step of the policy.
func (s *simulation) tier() {
	p, r := s.process, s.chance.tiering
	if len(s.catalog.last.Live) == 0 || p.dead() {
		return
	}
	switch key, n := pick(r, s.catalog.last.Live), r.IntN(100); {
	case n < 35:
		s.plan(key, consumers[0], func(plan *core.Plan) { s.upload(plan, r.IntN(5)/4) })
	case n < 40 && len(p.reads) > 0:
		s.upload(p.reads[0].plan, 0)
	case n < 70 && len(p.uploaded) > 0:
		i := r.IntN(len(p.uploaded))
		w := p.uploaded[i]
		p.uploaded = slices.Delete(p.uploaded, i, i+1)
		s.commitUpload(w)
	case n < 85:
		s.evict(key, pick(r, []uint64{math.MaxUint64, r.Uint64N(100)}))
	case n < 93:
		s.collect(key)
	default:
		s.deleteDoomed()
	}
}

func (s *simulation) upload(plan *core.Plan, skip int) {
	p := s.process
	upload, err := s.tiers.objects.Upload(plan, skip)
	if _, damaged := errors.AsType[*core.Damage](err); damaged && !p.dead() {
		s.failf("%s: an upload met %w", keyName(plan.Key), err)
	}
	if upload == nil || p.dead() {
		return
	}
	s.logf("%s: uploaded an object", keyName(plan.Key))
	s.writes++
	w := &write{number: s.writes, kind: tier, key: plan.Key, upload: upload}
	switch {
	case !s.calm && happens(s.chance.tiering, s.profile.failStore):
		s.tally["lost puts"]++
	case s.calm || happens(s.chance.tiering, 0.5):
		s.commitUpload(w)
	default:
		p.uploaded = append(p.uploaded, w)
	}
}

func (s *simulation) commitUpload(w *write) {
	s.write(w, func(status wire.Status) {
		switch status {
		case wire.StatusOK:
			s.tally["uploads committed"]++
		case wire.StatusNotFound:
			s.tally["uploads refused"]++
		}
	})
}

func (s *simulation) evict(key core.Key, upTo uint64) {
	s.logf("%s: evict up to record %d", keyName(key), upTo)
	s.process.node.Kernel.Submit(&core.Evict{Call: core.Call{Key: key, Done: func() {}}, UpTo: upTo})
}

func (s *simulation) collect(key core.Key) {
	s.writes++
	w := &write{number: s.writes, kind: settle, key: key, sync: true, settled: &core.Settle{}}
	s.write(w, func(status wire.Status) {
		if status == wire.StatusOK {
			s.tiers.doomed = append(s.tiers.doomed, s.tiers.objects.Abandoned(w.settled)...)
		}
	})
}

func (s *simulation) deleteDoomed() {
	before := len(s.tiers.objects.Stored)
	s.tiers.objects.Delete(s.tiers.doomed...)
	s.tiers.doomed = nil
	s.tally["objects deleted"] += before - len(s.tiers.objects.Stored)
}

// serve is the store's answer to a get.
func (s *simulation) serve(content []byte) ([]byte, error) {
	r := s.chance.tiering
	if s.tally["gets"]++; s.calm || !happens(r, s.profile.failStore) {
		return content, nil
	}
	s.tiers.spoiled++
	switch r.IntN(4) {
	case 0:
		s.tally["failed gets"]++
		return nil, errStoreDown
	case 1:
		s.tally["truncated objects"]++
		return content[:r.IntN(len(content))], nil
	case 2:
		s.tally["swapped objects"]++
		return pick(r, s.tiers.objects.Stored).Content, nil
	}
	s.tally["altered objects"]++
	content = bytes.Clone(content)
	content[r.IntN(len(content))] ^= 1 << r.IntN(8)
	return content, nil
}

// checkRemote fails unless a fresh plan's segments join exactly, and each copy is in the store.
func (s *simulation) checkRemote(plan *core.Plan) {
	var last core.Span
	for span := range plan.View.Spans(plan.Start) {
		joins := span.FirstIndex == last.LastIndex+1 && span.First == last.Next
		if last.LastIndex == 0 && span.First > plan.Start || last.LastIndex != 0 && !joins {
			s.failf("%s: with start %d, segment %+v follows %+v", keyName(plan.Key), plan.Start, span, last)
		}
		if span.Copy != nil && s.tiers.objects.Content(span.Copy.Object) == nil {
			s.failf("%s: %s was deleted, and the log lists it", keyName(plan.Key), span.Copy.Object)
		}
		last = span
	}
}

// convergeTiers checks that a calm node can upload each sealed segment, drop its
// file, and be left with no object that it does not list.
func (s *simulation) convergeTiers() {
	s.profile.dropReply = 0
	for _, key := range s.catalog.last.Live {
		var waiting, files, listed int
		var open uint64 // a power cut may have taken the segments of objects from this record on
		survey := func(plan *core.Plan) {
			waiting, files, open = 0, 0, 0
			for span := range plan.View.LocalSpans(plan.Start) {
				if span.Copy != nil {
					files++
					continue
				}
				if open = cmp.Or(open, span.FirstIndex); !span.Active {
					waiting++
				}
			}
		}
		s.planAndSettle(key, survey)
		for range waiting {
			s.planAndSettle(key, func(plan *core.Plan) { s.upload(plan, 0) })
		}
		s.evict(key, math.MaxUint64)
		s.collect(key)
		s.process.node.Executor.Settle()
		s.deleteDoomed()
		before := waiting
		s.planAndSettle(key, func(plan *core.Plan) {
			survey(plan)
			listed = len(plan.View.Remote())
		})
		stored := 0
		for _, object := range s.tiers.objects.Stored {
			if object.Key == key && object.First < open {
				stored++
			}
		}
		if files > 0 || stored != listed || listed < before {
			s.failf("%s: after %d uploads, it lists %d of %d objects, and keeps the files of %d", keyName(key), before, listed, stored, files)
		}
	}
}

func (s *simulation) planAndSettle(key core.Key, planned func(*core.Plan)) {
	s.plan(key, consumers[0], planned)
	s.process.node.Executor.Settle()
}
