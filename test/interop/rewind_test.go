//go:build interop

package interop

import (
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// A purge and a reset both take a running member back to offset 0. These tests
// pin what docs/compatibility.md says that each of Iggy's consumers then does.

// The member has processed oldEnd messages, and then finds newEnd.
const oldEnd, newEnd = 50, 60

func TestMemberAfterARewind(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		client, mode           string
		afterPurge, afterReset func(*rewound)
	}{
		{rust, "", halts, readsFrom(0)},
		{python, "after-each", stalls, stalls},
		{python, "default", readsFrom(oldEnd), readsFrom(oldEnd)},
		{python, "replay", readsFrom(0), readsFrom(0)},
	} {
		t.Run("purge "+test.client+" "+test.mode, func(t *testing.T) {
			r := caughtUp(t, test.client, test.mode)
			r.writer.do(request{Op: "purge_topic"})
			r.writer.write("send", 0, messages(0, newEnd, 0))
			test.afterPurge(r)
		})
		t.Run("reset "+test.client+" "+test.mode, func(t *testing.T) {
			r := caughtUp(t, test.client, test.mode)
			_, err := r.admin.ResetGroup(t.Context(), defaultStream, defaultTopic, groupName, client.GroupReset{To: wire.ResetToStart})
			check(t, err)
			r.writer.write("send", 0, messages(oldEnd, newEnd-oldEnd, 0))
			test.afterReset(r)
		})
	}
}

// rewound is a group of one member on one partition.
type rewound struct {
	*group
	member *member
	writer *driver
	// checked is how many events have been accounted for.
	checked int
}

func caughtUp(t *testing.T, client, mode string) *rewound {
	broker := startBroker(t)
	r := &rewound{group: newGroup(t, broker), writer: connect(t, ours, broker.Addr)}
	r.writer.createTopic(1)
	r.writer.write("send", 0, messages(0, oldEnd, 0))
	r.member = r.join(client, 0, strings.Fields(mode)...)
	r.wantProcessed(0, oldEnd)
	r.awaitNoLag()
	return r
}

func (r *rewound) wantProcessed(first, end int) {
	r.t.Helper()
	r.await("the last message is processed", func() bool {
		return slices.ContainsFunc(r.seen()[r.checked:], func(e event) bool { return e.Offset == uint64(end-1) })
	})
	var got, want []event
	for _, m := range messages(first, end-first, 0) {
		want = append(want, event{Offset: m.Offset, Payload: m.Payload})
	}
	for _, e := range r.seen()[r.checked:] {
		e.by = nil
		got = append(got, e)
	}
	wantEqual(r.t, "events", got, want)
	r.checked += len(got)
}

func readsFrom(offset int) func(*rewound) {
	return func(r *rewound) { r.wantProcessed(offset, newEnd) }
}

// stalls is a member that polls the same messages again and again, and drops
// them as ones that it has seen.
func stalls(r *rewound) {
	const served = "galgo_messages_served_total"
	before := r.metric(served)
	r.await("it has polled many times", func() bool { return r.metric(served) > before+10*newEnd })
	r.wantRestartToMend()
}

// halts is a member that reports one error, and reads the partition no more.
func halts(r *rewound) {
	r.await("it reports something", func() bool { return len(r.seen()) > r.checked })
	if e := r.seen()[r.checked]; !strings.Contains(strings.ToLower(e.Error), "history") {
		r.t.Fatalf("got %+v, want an error about the partition's history", e)
	}
	r.checked++
	r.wantRestartToMend()
}

func (r *rewound) wantRestartToMend() {
	r.t.Helper()
	r.leave(r.member)
	wantEqual(r.t, "further events", r.seen()[r.checked:], []event{})
	r.join(r.member.client, 0)
	r.wantProcessed(0, newEnd)
}
