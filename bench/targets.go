package main

import (
	"fmt"
	"strings"
)

// bound is what a figure should be at least, or at most.
type bound struct {
	atMost bool
	limit  float64
}

func atLeast(limit float64) bound { return bound{false, limit} }
func atMost(limit float64) bound  { return bound{true, limit} }

// targetTable judges what was measured, and says nothing of the rest.
type targetTable struct {
	*results
	rows [][]string
}

func (r *results) targetRows() [][]string {
	t := &targetTable{r, [][]string{{"Section", "Load", "Figure", "Measured", "Target", "Met"}}}
	if pairs := r.pairs(iggySection, iggyName); len(pairs) > 1 {
		t.addRatio(meanName(pairs), rate, atLeast(2.2), pairs...)
		t.addRatio(meanName(pairs), p99, atMost(1), pairs...)
	}
	for _, p := range r.pairs(iggySection, iggyName) {
		want := atLeast(1.1)
		if p.subject.Load == "synced-bulk write" { // the disk decides
			want = atLeast(0.95)
		}
		t.addRatio(p.subject.Load, rate, want, p)
	}
	for _, p := range append(r.pairs(iggySection, floorName), r.pairs(loadsSection, floorName)...) {
		want := atLeast(0.8)
		if strings.Contains(p.subject.Load, bulk.name) {
			want = atLeast(0.85)
		}
		t.addRatio(p.subject.Load, rate, want, p)
	}
	t.addEach(sharedSection, floorName, rate, atLeast(4))
	t.addEach(deliverySection, floorName, p50, atMost(2))
	t.addEach(partitionsSection, partitionsName(fewPartitions), rate, atLeast(0.7))
	for _, peer := range r.peers(shardsSection) {
		t.addEach(shardsSection, peer, rate, atLeast(1))
	}
	for _, group := range r.groups(memorySection) {
		switch s := group[0]; s.Load {
		case idlePartition:
			t.add(s, s.Load, kbEach.name, s.spread(kbEach), number, atMost(16))
		case idleConnection:
			t.add(s, s.Load, kbEach.name, s.spread(kbEach), number, atMost(32))
		default:
			highest := s.spread(peakMB).high
			t.add(s, s.Load, peakMB.name+", highest round", spread{highest, highest, highest}, number, atMost(150))
		}
	}
	return t.rows
}

func (t *targetTable) addEach(section, peer string, f figure, want bound) {
	for _, p := range t.pairs(section, peer) {
		t.addRatio(p.subject.Load, f, want, p)
	}
}

func (t *targetTable) addRatio(load string, f figure, want bound, pairs ...pair) {
	t.add(pairs[0].subject, load, f.name+", "+pairs[0].name(), ratio(f, pairs...), twoDecimals, want)
}

func (t *targetTable) add(of series, load, figure string, got spread, format func(float64) string, want bound) {
	relation, met := "at least", got.value >= want.limit
	if want.atMost {
		relation, met = "at most", got.value <= want.limit
	}
	verdict := "**no**"
	if got.value <= 0 { // as when a broker gave back more memory than it took
		verdict = "not measured"
	} else if met {
		verdict = "yes"
	}
	t.rows = append(t.rows, []string{of.Section, load, figure, got.text(format), fmt.Sprintf("%s %v", relation, want.limit), verdict})
}
