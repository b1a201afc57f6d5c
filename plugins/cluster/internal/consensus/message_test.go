package consensus

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/sim/surface"
)

var sampleLog = replication.LogID{Stream: 1, Topic: 2, Partition: 3, Incarnation: 4}

func samples() []message {
	entries := []replication.Entry{{Index: 6, Term: 2, Data: []byte("one")}, {Index: 7, Term: 3, Data: []byte("two")}}
	return []message{
		&ping{1, false, true},
		&raftMessage{what: pb.MsgApp, term: 3, commit: 4, rejectHint: 1, at: position{2, 5}, committed: position{2, 5}, reject: true, context: []byte("c"), entries: entries},
		&hello{},
		&rest{position{1, 2}},
		&plea{9},
		&report{1, 2, 7, position{3, 4}, position{5, 6}, true, membership{[]string{"a", "b"}, []string{"c"}}},
		&admit{1, position{2, 3}},
		&want{1, 2, 3},
		&supply{want{1, 2, 3}, entries, []byte("piece"), 5},
	}
}

func TestSurface(t *testing.T) {
	var facts []string
	for _, sample := range samples() {
		facts = append(facts, fmt.Sprintf("%x", slices.Concat(encode(sampleLog, sample)...)))
	}
	surface.Check(t, "peer-messages", facts)
}

func TestMessagesSurviveTheWireAndNoChangeToTheirHeads(t *testing.T) {
	for _, sent := range samples() {
		parts := encode(sampleLog, sent)
		encoded := slices.Concat(parts...)
		if id, got, err := decode(encoded); err != nil || id != sampleLog || !reflect.DeepEqual(got, sent) {
			t.Errorf("%+v came back as %+v, %v", sent, got, err)
		}
		for i := range encoded {
			flipped := bytes.Clone(encoded)
			flipped[i] ^= 1
			_, _, cutErr := decode(encoded[:i])
			if _, _, err := decode(flipped); cutErr == nil || err == nil && i < len(parts[0]) {
				t.Errorf("%T passed with byte %d cut or changed", sent, i)
			}
		}
	}
}

func TestMessagesThatRaftWouldTakeForItsOwnAreRefused(t *testing.T) {
	for name, m := range map[string]*raftMessage{
		"no term":    {what: pb.MsgVote},
		"a proposal": {what: pb.MsgProp, term: 1},
		"a hole":     {what: pb.MsgApp, term: 1, entries: []replication.Entry{{Index: 2, Term: 1}}},
	} {
		if _, _, err := decode(slices.Concat(encode(sampleLog, m)...)); err == nil {
			t.Errorf("%s passed", name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, m := range samples() {
		parts := encode(sampleLog, m)
		f.Add(parts[0][4:len(parts[0])-8], slices.Concat(parts[1:]...))
	}
	f.Fuzz(func(t *testing.T, head, records []byte) {
		id, m, err := decode(append(seal(append(make([]byte, 4), head...)), records...))
		if err != nil {
			return
		}
		if _, again, err := decode(slices.Concat(encode(id, m)...)); err != nil || !reflect.DeepEqual(again, m) {
			t.Errorf("%+v came back as %+v, %v", m, again, err)
		}
	})
}
