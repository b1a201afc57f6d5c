package tiering

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
)

// led is what is remembered of a partition that this node leads, and that has,
// is getting or may have had remote segments.
type led struct {
	// seenAt is the last sweep that found it so, with that term and start.
	seenAt, term, start uint64
	// unsure says that an upload or an earlier leader may have left an object that is not listed.
	unsure bool
	// stored says that it has had a remote segment since the last sweep.
	stored bool

	// uploading counts the uploads under way, of which last is the newest.
	uploading int
	last      *upload
	// broken says that one of them was not committed, so that the later ones will not be either.
	broken bool
	// failure is that of its latest upload, and backOff the wait after it.
	failure error
	backOff time.Duration
	retryAt time.Time
}

// segment is a local segment, as a sweep saw it.
type segment struct {
	plan *core.Plan
	core.Span
	// lacked says that another replica has yet to fetch some of it from here.
	lacked bool
}

// survey is what a sweep found.
type survey struct {
	now time.Time
	// copied have a remote copy, next may be uploaded now, and active are large enough to seal.
	copied, next, active []segment
	// These are the sizes of files. waiting are sealed, and have no copy.
	copiedBytes, waitingBytes, activeBytes int64

	lagBytes    int64
	lag         time.Duration
	remoteBytes uint64
	// ends grows whenever a log does.
	ends    uint64
	failure error
}

// sweep starts whatever is due, and says whether the logs have grown since the last.
func (t *Tiers) sweep(ctx context.Context) (growing bool) {
	t.sweeps++
	s, caller, view := survey{now: time.Now()}, t.store.NewCaller(), t.store.Catalog.View()
	for topic := range view.Topics() {
		for partition := range uint32(len(topic.Partitions)) {
			if plan, err := caller.Glance(topic.Key(partition)); err == nil {
				t.surveyPartition(&s, plan, topic.Options.Tiered())
			}
		}
	}
	t.forgetUnseen()
	t.followRemovals(view)

	slices.SortStableFunc(s.next, func(a, b segment) int { return cmp.Compare(a.LastTime, b.LastTime) })
	for _, next := range s.next {
		if t.uploading < t.config.Uploads && !s.now.Before(t.paused) {
			t.startUpload(ctx, next)
		}
	}
	t.makeRoom(caller, &s)

	t.troubles.note(uploads, s.failure)
	t.meters.lagBytes.Set(float64(s.lagBytes))
	t.meters.lagSeconds.Set(s.lag.Seconds())
	t.meters.localBytes.Set(float64(s.localBytes()))
	t.meters.remoteBytes.Set(float64(s.remoteBytes))
	growing, t.grown = s.ends != t.grown, s.ends
	return growing
}

func (s *survey) localBytes() int64 { return s.copiedBytes + s.waitingBytes + s.activeBytes }

func (t *Tiers) surveyPartition(s *survey, plan *core.Plan, tiered bool) {
	var waiting []core.Span
	if tiered {
		waiting = s.addFiles(plan, t.store.FirstLacked(plan.Key))
	}
	if !plan.Leading || t.led[plan.Key] == nil && len(waiting) == 0 && len(plan.View.Remote()) == 0 && plan.Start == 0 {
		return
	}
	p := t.follow(plan)
	s.remoteBytes += plan.View.RemoteBytes()
	if len(waiting) == 0 {
		if p.failure = nil; p.unsure && p.uploading == 0 {
			// Only now is every earlier upload known to be committed or abandoned.
			p.unsure = false
			t.collector.suspect(plan.Key, anywhere)
		}
		return
	}
	for _, span := range waiting {
		s.lagBytes += span.FileSize
	}
	s.lag = max(s.lag, s.now.Sub(time.UnixMicro(int64(waiting[0].LastTime))))
	room := core.MaxRemoteSegments - len(plan.View.Remote()) - p.uploading
	if room <= 0 {
		p.failure = fmt.Errorf("it has %d remote segments, which is the most; raise segment_size or local_size, or shorten its retention", core.MaxRemoteSegments)
	}
	if p.failure != nil && s.failure == nil {
		s.failure = fmt.Errorf("partition %s: %w", partitionName(plan.Key), p.failure)
	}
	for _, span := range p.due(waiting, min(room, t.config.Uploads), s.now) {
		s.next = append(s.next, segment{plan: plan, Span: span})
	}
}

// addFiles counts a partition's files, and returns the sealed ones that have no copy.
func (s *survey) addFiles(plan *core.Plan, firstLacked uint64) (waiting []core.Span) {
	s.ends += plan.End
	for span := range plan.View.LocalSpans(plan.Start) {
		switch file := (segment{plan, span, span.LastIndex >= firstLacked}); {
		case span.Copy != nil:
			s.copied, s.copiedBytes = append(s.copied, file), s.copiedBytes+span.FileSize
		case !span.Active:
			waiting, s.waitingBytes = append(waiting, span), s.waitingBytes+span.FileSize
		default:
			if s.activeBytes += span.FileSize; span.FileSize >= minSealedEarly {
				s.active = append(s.active, file)
			}
		}
	}
	return waiting
}

// due returns up to most of the waiting segments, whose uploads may start.
func (p *led) due(waiting []core.Span, most int, now time.Time) []core.Span {
	if p.broken {
		return nil
	}
	if p.failure != nil {
		// Uploads count only in order, so those behind a failing one would be wasted.
		if most = min(most, 1); p.uploading > 0 || now.Before(p.retryAt) {
			return nil
		}
	}
	for p.last != nil && len(waiting) > 0 && waiting[0].FirstIndex <= p.last.FirstIndex {
		waiting = waiting[1:]
	}
	return waiting[:min(len(waiting), max(most, 0))]
}

// follow notes what has happened to a partition since the last sweep.
func (t *Tiers) follow(plan *core.Plan) *led {
	p := t.led[plan.Key]
	switch {
	case p == nil:
		p = &led{unsure: true}
		t.led[plan.Key] = p
	case p.term != plan.Term:
		p.unsure = true
	}
	if p.start != plan.Start && (p.stored || p.uploading > 0 || len(plan.View.Remote()) > 0) {
		t.collector.suspect(plan.Key, atHead)
	}
	p.seenAt, p.term, p.start, p.stored = t.sweeps, plan.Term, plan.Start, len(plan.View.Remote()) > 0
	return p
}

// forgetUnseen lets go of the partitions that were deleted, purged or handed over.
func (t *Tiers) forgetUnseen() {
	for key, p := range t.led {
		if p.seenAt != t.sweeps && p.uploading == 0 {
			delete(t.led, key)
			t.collector.suspect(key, anywhere)
		}
	}
}

// followRemovals has a cluster's catalog leader see to every partition that is
// deleted or purged, as that may have had no leader of its own just then.
func (t *Tiers) followRemovals(view *catalog.View) {
	before := t.swept
	if t.swept = view; before == nil || before == view || t.store.Cluster == nil || !t.store.LeadsCatalog() {
		return
	}
	for spec := range before.Partitions() {
		if view.Incarnation(spec.Key) != spec.Key.Incarnation {
			t.collector.suspect(spec.Key, anywhere)
		}
	}
}
