package shard

import (
	"slices"

	"github.com/galgo-mq/galgo/core/internal/segment"
)

// Overtaken is a consumer whose stored offset is below a trim.
type Overtaken struct {
	Consumer Consumer
	// Lost counts the messages that this trim takes from it. First says that no
	// earlier trim took any since it stored its offset.
	Lost  uint64
	First bool
}

func (t *Trim) run(p *Partition) {
	if !p.isNew(&t.Write, 0) {
		return
	}
	change := trimChange{below: min(t.Below, p.applied.Offset)}
	t.Overtaken = p.state.overtakenBy(change.below)
	record := segment.Record{Kind: change.kind(), Body: change.encode(), Roll: t.Roll}
	p.place(&record)
	p.propose(&t.Write, &record, change)
}

func (s *state) overtakenBy(below uint64) []Overtaken {
	if below <= s.start {
		return nil
	}
	var overtaken []Overtaken
	for consumer, offset := range s.offsets {
		if offset < below-1 {
			overtaken = append(overtaken, Overtaken{consumer, below - max(offset+1, s.start), offset+1 >= s.start})
		}
	}
	slices.SortFunc(overtaken, func(a, b Overtaken) int { return compareConsumers(a.Consumer, b.Consumer) })
	return overtaken
}
