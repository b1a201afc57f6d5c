package segment

import "testing"

// gapCollector decodes the envelopes that writeGaps writes.
type gapCollector struct {
	t    *testing.T
	at   Point
	gaps int
}

func (c *gapCollector) WriteAt(b []byte, pos int64) (int, error) {
	var gap Record
	if !gap.parseEnvelope(b) || le.Uint64(b) != checksumAt(b, pos) || pos != c.at.Pos || !c.at.leadsTo(&gap) || gap.size() > maxGapSize {
		c.t.Errorf("at %+v came %+v, at byte %d", c.at, gap, pos)
	}
	c.at = c.at.past(&gap)
	c.gaps++
	return len(b), nil
}

func TestGapsFillAHoleOfAnySizeExactly(t *testing.T) {
	from := Point{Index: 7, Offset: 100, Pos: 999}
	for _, c := range []struct {
		to   Point
		gaps int
	}{
		{Point{Index: 8, Offset: 100, Pos: 999 + EnvelopeSize}, 1},
		{Point{Index: 9, Offset: 103, Pos: 999 + maxGapSize + 1}, 2},
		{Point{Index: 1 << 20, Offset: 1 << 26, Pos: 5 << 30}, 80},
		{Point{Index: 1 << 20, Offset: 1 << 34, Pos: 5000}, 4},
		{Point{Index: 7, Offset: 100, Pos: 5000}, 0},
		{Point{Index: 8, Offset: 1 << 34, Pos: 5000}, 0},
	} {
		collected := &gapCollector{t: t, at: from}
		err := writeGaps(collected, hole{from: from, to: c.to})
		if collected.gaps != c.gaps || (err == nil) != (c.gaps > 0) || err == nil && collected.at != c.to {
			t.Errorf("up to %+v: %d gaps end at %+v (%v), want %d", c.to, collected.gaps, collected.at, err, c.gaps)
		}
	}
}
