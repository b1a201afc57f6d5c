//go:build interop

package interop

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"
)

const churnPartitions, messagesPerPartition = 10, 10_000

func TestMixedGroupUnderChurn(t *testing.T) {
	broker := startBroker(t)
	fillTopic(t, broker.Addr)
	g := newGroup(t, broker)

	// At this pace every partition keeps a backlog through all the changes.
	const pause = 10 * time.Millisecond
	join := func(client string) *member {
		m := g.join(client, pause)
		g.settle(m.name + " joined")
		return m
	}
	leavers := []*member{join(rust), join(python), join(ours)}
	victims := []*member{join(python), join(rust), join(ours)}
	for _, m := range leavers {
		g.leave(m)
		g.settle(m.name + " left")
	}
	survivors := []*member{join(ours), join(rust), join(python)}

	// A 0.11 member goes with its connection. The other two keep their partitions
	// until their leases end, and the survivors do their own share meanwhile.
	g.kill(victims[0])
	g.settle(victims[0].name + " was killed")
	g.kill(victims[1])
	g.kill(victims[2])
	for _, m := range survivors {
		g.pace(m, 0)
	}
	g.awaitNoLag()
	for _, m := range survivors {
		g.leave(m)
	}

	for partition, runs := range runsOf(t, g.seen()) {
		wantOnlyAllowedRepeats(t, partition, runs)
	}
	handovers := func(end string) int { return g.metric(`galgo_group_handovers_total{ended_by="` + end + `"}`) }
	t.Logf("handovers ended by commit: %d, by sync: %d", handovers("commit"), handovers("sync"))
	wantEqual(t, "handovers that ran to their timeout", handovers("timeout"), 0)
	// Each joiner takes just its share: 5, 3, 2, 2 and 1 partitions, and then 2, 2 and 1.
	wantEqual(t, "handovers ended by a commit or a sync", handovers("commit")+handovers("sync"), 18)
}

func payloadAt(partition uint32, offset uint64) string { return fmt.Sprint(partition, "/", offset) }

// fillTopic has Iggy's two high-level producers write the partitions in turn.
func fillTopic(t *testing.T, addr string) {
	producers := []*driver{connect(t, python, addr), connect(t, rust, addr)}
	for partition := range uint32(churnPartitions) {
		batch := make([]message, messagesPerPartition)
		for offset := range uint64(messagesPerPartition) {
			batch[offset] = message{Offset: offset, Payload: payloadAt(partition, offset)}
		}
		producer := producers[partition%2]
		producer.do(request{Op: "open_producer", Partitions: churnPartitions, Partition: partition})
		producer.write("produce", partition, batch)
	}
}

// settle waits until the live members have even shares, and each is at work on
// all of its own. It logs how long each move took.
func (g *group) settle(cause string) {
	g.t.Helper()
	began, read := time.Now(), 0
	var owners, readers [churnPartitions]*member
	var moved, resumed [churnPartitions]time.Duration
	g.await("the group settles after "+cause, func() bool {
		for seen := g.seen(); read < len(seen); read++ {
			readers[seen[read].Partition] = seen[read].by
		}
		shares := map[*member]int{}
		for _, p := range g.lag() {
			var owner *member
			if p.Member != nil {
				owner = g.live[*p.Member]
			}
			if shares[owner]++; owner != owners[p.Partition] {
				owners[p.Partition], moved[p.Partition], resumed[p.Partition] = owner, time.Since(began), 0
			}
			if readers[p.Partition] == owner && resumed[p.Partition] == 0 {
				resumed[p.Partition] = time.Since(began)
			}
		}
		sizes := slices.Sorted(maps.Values(shares))
		return shares[nil] == 0 && len(shares) == len(g.live) && sizes[len(sizes)-1]-sizes[0] <= 1 && owners == readers
	})
	for partition, from := range g.settled {
		if owner := owners[partition]; owner != from {
			g.t.Logf("%s: partition %d passed from %s to %s in %.2f s, and was read again in %.2f s",
				cause, partition, from.name, owner.name, moved[partition].Seconds(), resumed[partition].Seconds())
		}
	}
	g.settled = owners[:]
}

// run is the offsets from first to before next, which one member processed in a row.
type run struct {
	by          *member
	first, next uint64
}

// runsOf returns each partition's runs by first offset. That is the order of
// their owners, even if two members' events arrive mixed.
func runsOf(t *testing.T, events []event) (runs [churnPartitions][]*run) {
	type seat struct {
		by        *member
		partition uint32
	}
	latest := map[seat]*run{}
	for _, e := range events {
		if e.Error != "" || e.Payload != payloadAt(e.Partition, e.Offset) {
			t.Fatalf("%s reported %+v", e.by.name, e)
		}
		at := seat{e.by, e.Partition}
		if r := latest[at]; r == nil || r.next != e.Offset {
			latest[at] = &run{by: e.by, first: e.Offset}
			runs[e.Partition] = append(runs[e.Partition], latest[at])
		}
		latest[at].next = e.Offset + 1
	}
	for _, list := range runs {
		slices.SortStableFunc(list, func(a, b *run) int { return cmp.Compare(a.first, b.first) })
	}
	return runs
}

func wantOnlyAllowedRepeats(t *testing.T, partition int, runs []*run) {
	if len(runs) == 0 || runs[0].first != 0 || runs[len(runs)-1].next != messagesPerPartition {
		t.Errorf("partition %d was not processed from its first message to its last", partition)
		return
	}
	for i, after := range runs[1:] {
		before := runs[i]
		change := fmt.Sprintf("partition %d: %s stopped before %d and %s began at %d", partition, before.by.name, before.next, after.by.name, after.first)
		switch killed := before.by.committed; {
		case after.first == before.next:
		case after.first > before.next:
			t.Errorf("%s: messages were skipped", change)
		case killed != nil && ownedBy(killed[partition].Member, before.by) && after.first >= killed[partition].Next:
			t.Logf("%s: %d repeats of a killed member's uncommitted reads", change, before.next-after.first)
		case before.by.client != ours && before.by != after.by && after.first == before.next-1:
			t.Logf("%s: a repeat of the message in hand", change)
		default:
			t.Errorf("%s: messages were repeated", change)
		}
	}
}

func ownedBy(owner *uint32, m *member) bool { return owner != nil && *owner == m.id }
