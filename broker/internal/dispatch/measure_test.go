package dispatch_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func limitsHit(b *brokertest.Broker, limit string) float64 {
	return b.Status().Metrics[`galgo_limits_hit_total{limit="`+limit+`"}`]
}

func TestRequestsAreTimedByOperation(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1)
		u.send(0, "a", "b")
		u.send(0, "c")
		u.Do(wire.CommandLongPoll, waiting(polling(asSingle, 0, fromFirst, 10), time.Second), nil)
		u.Do(wire.CommandStoreOffset, storing(asSingle, 0, 2), nil)
		u.Do(wire.CommandLongPoll, waiting(polling(asSingle, 0, fromNext, 10), 2*time.Second), nil)
		u.Expect(wire.StatusPartitionNotFound, wire.CommandSend, sending(7, "x"))

		got := b.Status().Metrics
		for name, want := range map[string]float64{
			`galgo_request_duration_seconds_count{operation="send"}`:                3,
			`galgo_request_duration_seconds_count{operation="poll"}`:                1,
			`galgo_request_duration_seconds_count{operation="offset"}`:              1,
			`galgo_request_duration_seconds_count{operation="change"}`:              2,
			`galgo_request_duration_seconds_count{operation="login"}`:               1,
			`galgo_request_duration_seconds_sum{operation="long_poll"}`:             2,
			`galgo_request_duration_seconds_bucket{le="1",operation="long_poll"}`:   0,
			`galgo_request_duration_seconds_bucket{le="2.5",operation="long_poll"}`: 1,
			`galgo_request_duration_seconds_bucket{le="+Inf",operation="send"}`:     3,
			`galgo_request_errors_total{status="3007"}`:                             1,
			`galgo_request_errors_total{status="57"}`:                               0,
			`galgo_messages_stored_total`:                                           3,
			`galgo_messages_served_total`:                                           3,
			`galgo_kernel_sync_duration_seconds_count`:                              got["galgo_kernel_syncs_total"],
			`galgo_module_healthy{module="auth.builtin"}`:                           1,
			`galgo_ready`: 1,
		} {
			if value, known := got[name]; !known || value != want {
				t.Errorf("%s is %v, %v; want %v", name, value, known, want)
			}
		}
	})
}

func TestAScrapeNamesTopicsOnlyToThoseWhoMayReadServers(t *testing.T) {
	admin, tested := withTested(t, brokertest.Start(t), wire.V012)
	admin.withTopic(2).withGroup().send(0, "a", "b", "c")
	reset := wire.ResetGroup{GroupRef: theGroup, To: wire.ResetToOffset, Offset: 1}
	admin.Do(wire.CommandResetGroup, &reset, nil)
	admin.Do(wire.CommandStoreOffset, storing(asSingle, 0, 2), nil)
	admin.send(1, "d")
	admin.Do(wire.CommandCreateGroup, &wire.CreateGroup{TopicRef: theGroup.TopicRef, Name: "new"}, nil)

	text := string(tested.Expect(wire.StatusOK, wire.CommandMetrics, nil).Payload)
	if strings.Contains(text, "stream=") || !strings.Contains(text, "\ngalgo_messages_stored_total 4\n") {
		t.Errorf("a user with no rights got:\n%s", text)
	}
	admin.permit(&wire.Permissions{Global: wire.ReadServers})
	text = string(tested.Expect(wire.StatusOK, wire.CommandMetrics, nil).Payload)
	for _, want := range []string{
		`galgo_group_lag_messages{group="g",stream="s",topic="t"} 3`, `galgo_group_members{group="g",stream="s",topic="t"} 0`,
		`galgo_group_lag_messages{group="new",stream="s",topic="t"} 4`, `galgo_partitions_responsive 1`,
		`galgo_topic_messages{stream="s",topic="t"} 4`, `galgo_topic_written_messages{stream="s",topic="t"} 4`,
	} {
		if !strings.Contains(text, "\n"+want+"\n") {
			t.Errorf("%s is missing from:\n%s", want, text)
		}
	}
}

// Replies queue at a mutex, which would hold up a fake clock.
func TestUnreadScrapesDoNotPileUp(t *testing.T) {
	const asked, others = 32, `galgo_request_duration_seconds_count{operation="other"}`
	b := brokertest.Start(t, brokertest.InMemory())
	deaf, later := root(t, b, wire.V012), root(t, b, wire.V012)
	before := b.Status().Metrics[others]
	var frames []byte
	for range asked {
		frames = append(frames, deaf.Frame(wire.CommandMetrics, nil)...)
	}
	hear := sync.OnceFunc(deaf.Deafen())
	defer hear()
	deaf.Post(frames)
	for range 2 * asked {
		later.Expect(wire.StatusOK, wire.CommandMetrics, nil)
	}
	if made := b.Status().Metrics[others] - before - 2*asked; made > asked/2 {
		t.Errorf("%v replies wait for their reader", made)
	}
	hear()
	for range asked {
		equal(t, "a scrape", deaf.Next().Outcome, wire.StatusOK)
	}
}

func TestOneProfileIsSampledAtATimeUntilCancelled(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		first, second := root(t, b, wire.V012), root(t, b, wire.V012)
		for _, bad := range []wire.Profile{
			{Kind: "threads"}, {Kind: wire.ProfileCPU}, {Kind: wire.ProfileHeap, Seconds: 1}, {Kind: wire.ProfileCPU, Seconds: wire.MaxProfileSeconds + 1},
		} {
			first.Expect(wire.StatusInvalidCommand, wire.CommandProfile, &bad)
		}
		brief := &wire.Profile{Kind: wire.ProfileBlock, Seconds: 1}
		first.Post(first.Frame(wire.CommandProfile, &wire.Profile{Kind: wire.ProfileMutex, Seconds: wire.MaxProfileSeconds}))
		pass(time.Second)
		second.Expect(wire.StatusNotAccepted, wire.CommandProfile, brief)
		second.Expect(wire.StatusOK, wire.CommandProfile, &wire.Profile{Kind: wire.ProfileGoroutine})

		first.Request-- // a cancel has the number of its request
		first.Post(first.Frame(wire.CommandCancel, nil))
		equal(t, "the cancelled profile", first.Next().Outcome, wire.StatusNotAccepted)
		equal(t, "gzip's magic number", second.Expect(wire.StatusOK, wire.CommandProfile, brief).Payload[:2], []byte{0x1f, 0x8b})
	})
}
