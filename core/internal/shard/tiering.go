package shard

import (
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// MaxRemoteSegments bounds a partition's list, which each checkpoint holds whole.
const MaxRemoteSegments = 1 << 18

// Tier commits that an upload is in its object. Uploads count only in the order
// of their segments: any other gets StatusNotFound, or else has no effect.
type Tier struct {
	Write
	Upload *segment.Upload
}

// Evict gives up this replica's files that have a remote copy and end at or
// before a record. They go with a checkpoint, which is begun at once.
type Evict struct {
	Call
	UpTo uint64
}

func (*Evict) parks() (bool, int) { return false, 0 }

// Settle is a plan that no crash can undo, as it is answered only once a synced
// record after it has committed. Objects may be deleted on its word.
type Settle struct {
	Write
	View  segment.View
	Start uint64
	// Forgotten is the offset below which a repair lost the list of remote
	// segments. Their objects were never given up.
	Forgotten uint64
}

func (t *Tier) run(p *Partition) {
	if !p.isNew(&t.Write, 0) {
		return
	}
	remote, whole := p.log.Uploaded(t.Upload)
	remote.Since = uint64(max(p.env.Clock.Now().UnixMicro(), 0))
	if !whole || !p.state.takes(&remote) || len(p.state.remote) >= MaxRemoteSegments {
		t.finish(wire.StatusNotFound)
		return
	}
	p.proposeChange(&t.Write, remoteChange{remote})
}

func (e *Evict) run(p *Partition) {
	if n := len(p.state.remote); n > 0 {
		p.log.Evict(min(e.UpTo, p.state.remote[n-1].End.Index))
		p.touch()
		p.progress()
	}
	e.finish(wire.StatusOK)
}

func (s *Settle) run(p *Partition) {
	if p.isNew(&s.Write, 0) {
		s.View, s.Start, s.Forgotten = p.view().Passing(), p.state.start, p.state.forgotten
		s.Sync = true
		p.proposeChange(&s.Write, noChange{})
	}
}

// view returns the applied log, with its remote segments.
func (p *Partition) view() segment.View { return p.log.View(p.applied).WithRemote(p.state.remote) }

// takes says whether remote comes next. So the list has no hole, and a segment
// that two leaders both uploaded, or that was trimmed meanwhile, is left out.
func (s *state) takes(remote *segment.Remote) bool {
	if n := len(s.remote); n > 0 {
		return remote.After.Index == s.remote[n-1].End.Index
	}
	return remote.After.Offset <= s.start && s.start < remote.End.Offset
}

// remoteChange is: a remote segment.
type remoteChange struct{ segment.Remote }

func (remoteChange) kind() segment.Kind { return segment.KindTiered }

func (c remoteChange) encode() []byte {
	var w fields.Writer
	c.Write(&w)
	return w
}

func (c remoteChange) apply(s *state) {
	if s.takes(&c.Remote) {
		s.remote = append(s.remote, c.Remote)
	}
}
