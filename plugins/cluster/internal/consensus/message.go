package consensus

import (
	"encoding/binary"
	"errors"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// MaxMessage bounds a message: the largest record, behind a full window of others.
const MaxMessage = wire.MaxRequestSize + 2*maxWindowBytes

// message is what nodes send each other. The connection says who sent it.
//
//	length of the head (4), head, checksum of the head, the records
//	head: kind (1), stream, topic, partition (4 each), incarnation, fields
//
// Records have checksums of their own, so they are neither hashed nor copied here.
type message interface {
	kind() kind
	code(*coder)
}

type kind uint8

const (
	kindPing kind = iota + 1
	kindRaft
	kindHello
	kindRest
	kindPlea
	kindReport
	kindAdmit
	kindWant
	kindSupply
)

func (k kind) blank() message {
	switch k {
	case kindPing:
		return &ping{}
	case kindRaft:
		return &raftMessage{}
	case kindHello:
		return &hello{}
	case kindRest:
		return &rest{}
	case kindPlea:
		return &plea{}
	case kindReport:
		return &report{}
	case kindAdmit:
		return &admit{}
	case kindWant:
		return &want{}
	case kindSupply:
		return &supply{}
	}
	return nil
}

// ping says that a node is there. It is for no log.
type ping struct {
	life              uint64
	starting, leaving bool
}

func (*ping) kind() kind { return kindPing }

func (m *ping) code(c *coder) {
	c.numbers(&m.life)
	c.flag(&m.starting)
	c.flag(&m.leaving)
}

// raftMessage is one of etcd's. A snapshot is only its position, in at.
type raftMessage struct {
	what                     pb.MessageType
	term, commit, rejectHint uint64
	at                       position
	// committed is the sender's own, where commit is at most what the receiver has.
	committed position
	reject    bool
	context   []byte
	entries   []replication.Entry
}

// peerMessages are those that another node may send.
var peerMessages = []pb.MessageType{
	pb.MsgApp, pb.MsgAppResp, pb.MsgHeartbeat, pb.MsgHeartbeatResp, pb.MsgSnap,
	pb.MsgPreVote, pb.MsgPreVoteResp, pb.MsgVote, pb.MsgVoteResp, pb.MsgTimeoutNow,
}

func (*raftMessage) kind() kind { return kindRaft }

func (m *raftMessage) code(c *coder) {
	what := uint64(m.what)
	c.numbers(&what, &m.term, &m.commit, &m.rejectHint, &m.at.term, &m.at.index, &m.committed.term, &m.committed.index)
	m.what = pb.MessageType(what)
	c.flag(&m.reject)
	c.bytes(&m.context)
	c.entries(&m.entries)
	// Raft takes term 0 for a local message.
	c.require(m.term != 0 && slices.Contains(peerMessages, m.what))
	for i, entry := range m.entries {
		c.require(entry.Index == m.at.index+1+uint64(i) && entry.Term <= m.term)
	}
}

// hello says that a replica does not lead, and knows of no leader.
type hello struct{}

func (*hello) kind() kind  { return kindHello }
func (*hello) code(*coder) {}

// rest lets the followers stop ticking, if their logs end at the leader's.
type rest struct{ end position }

func (*rest) kind() kind      { return kindRest }
func (m *rest) code(c *coder) { c.numbers(&m.end.term, &m.end.index) }

// plea says that a replica may have lost records or votes.
type plea struct{ nonce uint64 }

func (*plea) kind() kind      { return kindPlea }
func (m *plea) code(c *coder) { c.numbers(&m.nonce) }

// report is any replica's answer to a plea.
type report struct {
	nonce, term, floor uint64
	end, applied       position
	suspect            bool
	members            membership
}

func (*report) kind() kind { return kindReport }

func (m *report) code(c *coder) {
	c.numbers(&m.nonce, &m.term, &m.floor, &m.end.term, &m.end.index, &m.applied.term, &m.applied.index)
	c.flag(&m.suspect)
	m.members.code(c)
}

// admit is a leader's answer to a plea: a record that it has committed since.
type admit struct {
	nonce   uint64
	barrier position
}

func (*admit) kind() kind      { return kindAdmit }
func (m *admit) code(c *coder) { c.numbers(&m.nonce, &m.barrier.term, &m.barrier.index) }

// want asks for committed records from an index on, or for a checkpoint from a byte on.
type want struct {
	nonce, from uint64
	// checkpoint, unless 0, is a record that the wanted one must cover.
	checkpoint uint64
}

func (*want) kind() kind      { return kindWant }
func (m *want) code(c *coder) { c.numbers(&m.nonce, &m.from, &m.checkpoint) }

// supply answers a want. With neither entries nor a piece, it refuses.
type supply struct {
	want
	entries []replication.Entry
	// piece is a part of a checkpoint of size bytes.
	piece []byte
	size  uint64
}

func (*supply) kind() kind { return kindSupply }

func (m *supply) code(c *coder) {
	m.want.code(c)
	c.numbers(&m.size)
	c.bytes(&m.piece)
	c.entries(&m.entries)
}

func encode(id replication.LogID, m message) [][]byte {
	c := coder{w: make(fields.Writer, 4, 128), parts: make([][]byte, 1, 2)}
	c.w.U8(uint8(m.kind()))
	c.log(&id)
	m.code(&c)
	c.parts[0] = seal(c.w)
	return c.parts
}

// seal gives a head, which follows room for its length, that and its checksum.
func seal(w fields.Writer) []byte {
	binary.LittleEndian.PutUint32(w, uint32(len(w)-4))
	w.U64(wire.Checksum(w[4:]))
	return w
}

func decode(encoded []byte) (id replication.LogID, m message, err error) {
	outer := fields.NewReader(encoded)
	head, checksum := outer.Bytes(), outer.U64()
	if outer.Failed() || checksum != wire.Checksum(head) {
		return id, nil, errors.New("its head is cut short or fails its checksum")
	}
	c := coder{r: fields.NewReader(head), records: encoded[4+len(head)+8:]}
	if m = kind(c.r.U8()).blank(); m == nil {
		return id, nil, errors.New("its kind is unknown")
	}
	c.log(&id)
	m.code(&c)
	c.require(len(c.records) == 0)
	return id, m, c.r.Finish()
}
