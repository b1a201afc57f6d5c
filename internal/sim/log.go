package sim

import (
	"slices"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// log is what a partition may hold. It is a value: no method changes it.
type log struct {
	records []record
	// durable is how many records no power cut may take.
	durable uint64
}

type record struct {
	*write
	index, offset uint64
	// visibleAt is the moment when its writer was answered, or lost.
	visibleAt uint64
}

func (l log) equal(other log) bool {
	return l.durable == other.durable && slices.Equal(l.records, other.records)
}

func (l log) with(w *write, visibleAt uint64) log {
	l.records = append(slices.Clip(l.records), record{w, uint64(len(l.records)) + 1, l.end(), visibleAt})
	return l
}

// committed notes that a record has committed, and so is as durable as it asked to be.
func (l log) committed(r record) log {
	if r.sync {
		l.durable = max(l.durable, r.index)
	}
	return l
}

// afterAnswer explains a write's definite answer.
func (l log) afterAnswer(w *write, answer *core.Write, moment uint64) (logs []log) {
	for _, v := range l.verdicts(w) {
		logs = append(logs, l.afterVerdict(v, w, answer, moment)...)
	}
	return logs
}

func (l log) afterVerdict(v verdict, w *write, answer *core.Write, moment uint64) []log {
	switch {
	case v.status != answer.Status:
		return nil
	case v.status != wire.StatusOK || v.needless:
		return []log{l}
	case v.first == nil:
		l = l.with(w, moment)
	}
	r := l.records[len(l.records)-1]
	if v.first != nil {
		r = *v.first
	}
	// Records commit in order, and a repeat waits for the write that it repeats.
	early := slices.ContainsFunc(l.records[:r.index], func(earlier record) bool { return earlier.visibleAt > moment })
	if early || answer.Repeat != (v.first != nil) || answer.Result.Index != r.index || answer.Result.Offset != r.offset {
		return nil
	}
	return []log{l.committed(r)}
}

// afterDoubt explains a write that may or may not have been appended. It can be
// only where the kernel had placed it, if anywhere, which keeps the doubt small.
func (l log) afterDoubt(w *write, placedAt, moment uint64) []log {
	if placedAt != uint64(len(l.records))+1 || !slices.Contains(l.verdicts(w), verdict{}) {
		return []log{l}
	}
	return []log{l.with(w, moment), l}
}

// afterPlan explains a plan, which sees exactly the writes that were over by its moment.
func (l log) afterPlan(plan *core.Plan, moment uint64) []log {
	var seen log
	for i, r := range l.records {
		if r.visibleAt > moment {
			break
		}
		seen.records, l = l.records[:i+1], l.committed(r)
	}
	if plan.Start != seen.start() || plan.End != seen.end() || plan.Stored != seen.stored(plan.Consumer) || plan.Generation != seen.generation(plan.Consumer) {
		return nil
	}
	return []log{l}
}

// afterRead explains payloads that were read from an offset on.
func (l log) afterRead(from uint64, payloads []string) []log {
	var all []string
	for _, r := range l.records {
		all = append(all, r.payloads...)
	}
	if to := from + uint64(len(payloads)); to > uint64(len(all)) || !slices.Equal(all[from:to], payloads) {
		return nil
	}
	return []log{l}
}

func (l log) afterSync() []log { return []log{{records: l.records, durable: uint64(len(l.records))}} }

// afterPowerCut keeps any prefix that has the durable records. What is left is on the disk.
func (l log) afterPowerCut() (logs []log) {
	for n := l.durable; n <= uint64(len(l.records)); n++ {
		logs = append(logs, log{records: l.records[:n], durable: n})
	}
	return logs
}

func (l log) end() uint64 {
	if len(l.records) == 0 {
		return 0
	}
	last := l.records[len(l.records)-1]
	return last.offset + uint64(len(last.payloads))
}

func (l log) start() (start uint64) {
	for _, r := range l.records {
		if r.kind == trim {
			start = max(start, r.below)
		}
	}
	return start
}

func (l log) stored(consumer core.Consumer) (stored core.Stored) {
	for _, r := range l.records {
		switch {
		case r.consumer != consumer:
		case r.kind == store && !r.isBehind(stored):
			stored = r.to
		case r.kind == claim && r.generation == 0:
			stored = core.Stored{}
		}
	}
	return stored
}

func (l log) generation(consumer core.Consumer) (generation uint64) {
	for _, r := range l.records {
		if r.kind == claim && r.consumer == consumer {
			generation = r.generation
		}
	}
	return generation
}
