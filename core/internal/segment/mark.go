package segment

import "github.com/galgo-mq/galgo/internal/fields"

// Point is a place between two records.
type Point struct {
	// Index and Time are those of the record before it, and 0 if there is none.
	Index, Time uint64
	// Offset is the offset of the next message.
	Offset uint64
	// Pos is the place in the file that holds the record before it.
	Pos int64
}

// leadsTo says whether r is the record that belongs at p.
func (p Point) leadsTo(r *Record) bool { return r.Index == p.Index+1 && r.Offset == p.Offset }

func (p Point) past(r *Record) Point {
	return Point{Index: r.Index + uint64(r.Skipped), Time: r.Time, Offset: r.Offset + uint64(r.Messages), Pos: p.Pos + r.size()}
}

// Mark is a Point that also counts what came before it.
type Mark struct {
	Point
	// Bytes is the size of all batches since the log began, trimmed or not.
	Bytes uint64
}

func (m Mark) past(r *Record) Mark {
	m.Point = m.Point.past(r)
	if r.Kind == KindBatch {
		m.Bytes += uint64(r.Length)
	}
	return m
}

// rolled returns the same place as the start of the next file.
func (m Mark) rolled() Mark {
	m.Pos = 0
	return m
}

const (
	pointSize = 4 * 8
	markSize  = pointSize + 8
)

func (p Point) write(w *fields.Writer) {
	w.U64(p.Index)
	w.U64(p.Time)
	w.U64(p.Offset)
	w.U64(uint64(p.Pos))
}

func readPoint(r *fields.Reader) Point {
	p := Point{Index: r.U64(), Time: r.U64(), Offset: r.U64(), Pos: int64(r.U64())}
	r.Require(p.Pos >= 0)
	return p
}

func (m Mark) write(w *fields.Writer) {
	m.Point.write(w)
	w.U64(m.Bytes)
}

func readMark(r *fields.Reader) Mark { return Mark{readPoint(r), r.U64()} }
