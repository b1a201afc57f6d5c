package client_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func accept(context.Context, client.Message) error { return nil }

func inGroup(config client.GroupConfig) client.GroupConfig {
	config.Stream, config.Topic, config.Group = "s", "t", "g"
	return config
}

// tally records what the members of a group handle.
type tally struct {
	*live
	maxMessages int

	mu      sync.Mutex
	changed *sync.Cond
	// work is how long each message takes, so that a backlog lasts.
	work    time.Duration
	handled []string
	by      map[string]int
	losses  int
}

func (l *live) tally(work time.Duration) *tally {
	y := &tally{live: l, work: work, by: map[string]int{}}
	y.changed = sync.NewCond(&y.mu)
	context.AfterFunc(l.ctx, func() { y.update(func() {}) })
	return y
}

func (y *tally) update(change func()) {
	y.mu.Lock()
	defer y.mu.Unlock()
	change()
	y.changed.Broadcast()
}

func (y *tally) await(what string, reached func() bool) {
	y.t.Helper()
	y.mu.Lock()
	defer y.mu.Unlock()
	for !reached() {
		if y.ctx.Err() != nil {
			y.t.Fatalf("never reached %s; handled by member: %v", what, y.by)
		}
		y.changed.Wait()
	}
}

func (y *tally) awaitCount(n int) {
	y.t.Helper()
	y.await(fmt.Sprint(n, " messages"), func() bool { return len(y.handled) >= n })
}

// join starts a member, and waits until it has handled a message.
func (y *tally) join(name string, options ...client.Option) (leave func()) {
	y.t.Helper()
	leave = y.start(name, options...)
	y.await(name+"'s first message", func() bool { return y.by[name] > 0 })
	return leave
}

func (y *tally) start(name string, options ...client.Option) (leave func()) {
	c, done := y.Client(options...), make(chan error, 1)
	ctx, cancel := context.WithCancel(y.ctx)
	config := inGroup(client.GroupConfig{MaxMessages: y.maxMessages, Notify: func(e client.GroupEvent) {
		if e.Kind == client.Lost {
			y.t.Logf("%s lost partition %d: %v", name, e.Partition, e.Err)
			y.update(func() { y.losses++ })
		}
	}})
	go func() {
		done <- c.ConsumeGroup(ctx, config, func(_ context.Context, m client.Message) error {
			var work time.Duration
			y.update(func() { y.handled, y.by[name], work = append(y.handled, string(m.Payload)), y.by[name]+1, y.work })
			time.Sleep(work)
			return nil
		})
	}()
	leave = sync.OnceFunc(func() {
		cancel()
		wantEqual(y.t, name+"'s error", <-done, nil)
	})
	y.t.Cleanup(leave)
	return leave
}

// wantOnce needs every member to have left.
func (y *tally) wantOnce(want []string) {
	y.t.Helper()
	got := slices.Sorted(slices.Values(y.handled))
	wantEqual(y.t, "messages handled", len(got), len(want))
	wantEqual(y.t, "each handled once", slices.Equal(got, want), true)
	wantEqual(y.t, "lag", y.lag(), 0)
	wantEqual(y.t, "members", get(y.admin.Group(y.ctx, "s", "t", "g")).MemberCount, 0)
}

func (l *live) lag() (total uint64) {
	for _, p := range get(l.admin.GroupLag(l.ctx, "s", "t", "g")).Partitions {
		total += p.Lag
	}
	return total
}

func TestLiveGroupRepeatsNothingAsMembersComeAndGo(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			withLive(t, 6, func(t *testing.T, l *live) {
				want, chance := numbered("m", 12_000), rand.New(rand.NewPCG(seed, 0))
				l.produce(want...)
				// Small reads end handovers by a commit, and large ones by a sync.
				y := l.tally([]time.Duration{13 * time.Millisecond, 700 * time.Millisecond}[seed%2])
				y.maxMessages = []int{10, 0}[seed/2%2]
				var leaves []func()
				for step := range 30 {
					if len(leaves) < 2 || len(leaves) < 8 && chance.IntN(2) == 0 {
						leaves = append(leaves, y.start(fmt.Sprint(step)))
					} else {
						i := chance.IntN(len(leaves))
						leaves[i]()
						leaves = slices.Delete(leaves, i, i+1)
					}
					time.Sleep(time.Duration(chance.IntN(800)) * time.Millisecond)
				}
				y.update(func() {
					wantEqual(t, "a backlog is left", len(y.handled) < len(want), true)
					wantEqual(t, "many members had work", len(y.by) > 5, true)
					y.work = 0
				})
				y.awaitCount(len(want))
				for _, leave := range leaves {
					leave()
				}
				y.wantOnce(want)
				wantEqual(t, "losses", y.losses, 0)
			})
		})
	}
}

func TestLiveHandoverUnderABacklogTakesSeconds(t *testing.T) {
	withLive(t, 2, func(t *testing.T, l *live) {
		l.produce(numbered("m", 2000)...)
		y := l.tally(100 * time.Millisecond)
		y.join("a")
		start := time.Now()
		y.join("b")
		if took := time.Since(start); took > 3*time.Second {
			t.Errorf("the handover took %v on the fake clock", took)
		}
	})
}

func TestLiveStuckHandlerLosesItsPartition(t *testing.T) {
	withLive(t, 2, func(_ *testing.T, l *live) {
		l.produce("a", "b", "c", "d")
		y := l.tally(50 * time.Second)
		y.join("slow")
		y.await("a message of each partition", func() bool { return len(y.handled) == 3 })
		y.update(func() { y.work = 0 })
		y.join("quick")
		y.await("the loss", func() bool { return y.losses == 1 })
	})
}

func TestLiveMemberThatIsCutOffIsReplaced(t *testing.T) {
	withLive(t, 1, func(t *testing.T, l *live) {
		l.produce("a", "b", "c")
		var only net.Conn
		cutOff := l.Client(client.Dialer(func(ctx context.Context, address string) (_ net.Conn, err error) {
			if only != nil {
				return nil, errors.New("unreachable")
			}
			only, err = l.Dial(ctx, address)
			return only, err
		}))
		err := cutOff.ConsumeGroup(l.ctx, inGroup(client.GroupConfig{MaxMessages: 1}), func(_ context.Context, m client.Message) error {
			if m.Offset == 1 {
				return only.Close()
			}
			return nil
		})
		wantText(t, err, "unreachable")
		y := l.tally(0)
		leave := y.join("successor")
		y.awaitCount(2)
		leave()
		y.wantOnce([]string{"b", "c"})
	})
}

// The client lives on, and its pings would keep its place in the group.
func TestLiveMemberThatCouldNotLeaveDoesSoLater(t *testing.T) {
	withLive(t, 1, func(t *testing.T, l *live) {
		l.produce("a")
		var down atomic.Bool
		var last net.Conn
		c := l.Client(client.Dialer(func(ctx context.Context, address string) (_ net.Conn, err error) {
			if down.Load() {
				return nil, errors.New("unreachable")
			}
			last, err = l.Dial(ctx, address)
			return last, err
		}))
		ctx, stop := context.WithCancel(l.ctx)
		defer stop()
		err := c.ConsumeGroup(ctx, inGroup(client.GroupConfig{}), func(context.Context, client.Message) error {
			down.Store(true)
			stop()
			return last.Close()
		})
		wantText(t, err, "unreachable")
		down.Store(false)
		must(c.Ping(l.ctx))
		time.Sleep(5 * time.Second)
		wantEqual(t, "members", get(l.admin.Group(l.ctx, "s", "t", "g")).MemberCount, 0)
	})
}

func TestLiveGroupRepeatsNothingWhenRepliesAreLost(t *testing.T) {
	withLive(t, 4, func(_ *testing.T, l *live) {
		want := numbered("m", 10_000)
		l.produce(want...)
		y := l.tally(10 * time.Millisecond)
		var leaves []func()
		for _, command := range []wire.Command{wire.CommandStoreOffset, wire.CommandSyncGroup, wire.CommandFetch, wire.CommandJoinGroup} {
			leaves = append(leaves, y.join(fmt.Sprint(command), (&lossy{command: command, every: 7}).option(l)))
		}
		y.update(func() { y.work = 0 })
		y.awaitCount(len(want))
		for _, leave := range leaves {
			leave()
		}
		y.wantOnce(want)
	})
}

func TestLiveGroupCarriesOnAfterARestart(t *testing.T) {
	withLive(t, 2, func(_ *testing.T, l *live) {
		want := numbered("m", 5000)
		l.produce(want...)
		y := l.tally(10 * time.Millisecond)
		leave := y.join("a")
		l.Restart()
		y.update(func() { y.work = 0 })
		y.awaitCount(len(want))
		leave()
		y.wantOnce(want)
	})
}

func TestLiveGroupFollowsAPurgeAndAResize(t *testing.T) {
	withLive(t, 1, func(t *testing.T, l *live) {
		l.produce("a", "b")
		y := l.tally(0)
		leave := y.join("a")
		y.awaitCount(2)
		must(l.admin.PurgeTopic(l.ctx, "s", "t"))
		l.produce("c")
		y.awaitCount(3)
		must(l.admin.CreatePartitions(l.ctx, "s", "t", 1))
		get(l.admin.Partition("s", "t", 1).Send(l.ctx, batchOf("d")))
		y.awaitCount(4)
		must(l.admin.DeletePartitions(l.ctx, "s", "t", 1))
		l.produce("e")
		y.awaitCount(5)
		leave()
		y.wantOnce([]string{"a", "b", "c", "d", "e"})
		wantEqual(t, "losses", y.losses, 0)
	})
}

func TestLiveResetFencesAMember(t *testing.T) {
	withLive(t, 1, func(t *testing.T, l *live) {
		l.produce("a", "b", "c")
		var story []string
		config := inGroup(client.GroupConfig{StopAtEnd: true, Notify: func(e client.GroupEvent) { story = append(story, string(e.Kind)) }})
		must(l.Client().ConsumeGroup(l.ctx, config, func(_ context.Context, m client.Message) error {
			if story = append(story, string(m.Payload)); len(story) == 4 {
				lag := get(l.admin.ResetGroup(l.ctx, "s", "t", "g", client.GroupReset{To: wire.ResetToOffset, Offset: 1}))
				wantEqual(t, "lag after the reset", lag.Partitions[0].Lag, 2)
			}
			return nil
		}))
		wantEqual(t, "story", strings.Join(story, ", "), "assigned, a, b, c, lost, assigned, b, c, handed over")

		wantEqual(t, "lag foreseen", get(l.admin.ResetGroup(l.ctx, "s", "t", "g", client.GroupReset{To: wire.ResetToStart, DryRun: true})).Partitions[0].Lag, 3)
		wantEqual(t, "lag after a dry run", l.lag(), 0)
	})
}

func TestLiveResetWakesAnIdleMember(t *testing.T) {
	withLive(t, 1, func(t *testing.T, l *live) {
		l.produce("a", "b")
		y := l.tally(0)
		leave := y.join("a")
		y.awaitCount(2)
		get(l.admin.ResetGroup(l.ctx, "s", "t", "g", client.GroupReset{To: wire.ResetToStart}))
		y.awaitCount(4)
		leave()
		wantList(t, "handled", y.handled, "a", "b", "a", "b")
	})
}

func TestLiveMemberStopsWithItsGroup(t *testing.T) {
	withLive(t, 1, func(t *testing.T, l *live) {
		l.produce("a")
		err := l.admin.ConsumeGroup(l.ctx, inGroup(client.GroupConfig{}), func(context.Context, client.Message) error {
			wantText(t, l.admin.ConsumeGroup(l.ctx, inGroup(client.GroupConfig{}), accept), "already a member")
			return l.admin.DeleteGroup(l.ctx, "s", "t", "g")
		})
		wantError(t, err, wire.StatusGroupNotFound)
	})
}

func TestLiveGroupReadsALargeMessage(t *testing.T) {
	withLive(t, 2, func(_ *testing.T, l *live) {
		want := []string{"a", strings.Repeat("b", 5000), strings.Repeat("c", 5000), "d"}
		l.produce(want...)
		y := l.tally(0)
		must(l.admin.ConsumeGroup(l.ctx, inGroup(client.GroupConfig{StopAtEnd: true, MaxBytes: 1000}), func(_ context.Context, m client.Message) error {
			y.handled = append(y.handled, string(m.Payload))
			return nil
		}))
		y.wantOnce(want)
	})
}

func TestLiveFailurePolicies(t *testing.T) {
	broken := errors.New("broken")
	for name, test := range map[string]struct {
		config  client.GroupConfig
		story   string
		err     error
		lag     uint64
		letters int
	}{
		"stop": {story: "a flaky flaky bad bad", err: broken, lag: 2},
		"skip": {config: client.GroupConfig{OnFailure: client.Skip}, story: "a flaky flaky bad bad skipped@2 z"},
		"dead letter": {
			config: client.GroupConfig{OnFailure: client.DeadLetter, DeadLetterTopic: "dead"},
			story:  "a flaky flaky bad bad dead-lettered@2 z", letters: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			withLive(t, 1, func(t *testing.T, l *live) {
				get(l.admin.CreateTopic(l.ctx, "s", "dead", 1, nil))
				l.produce("a", "flaky", "bad", "z")
				var story []string
				config := inGroup(test.config)
				config.Attempts, config.RetryPause, config.StopAtEnd = 2, time.Millisecond, true
				config.Notify = func(e client.GroupEvent) {
					if errors.Is(e.Err, broken) {
						story = append(story, fmt.Sprint(e.Kind, "@", e.Offset))
					}
				}
				err := l.admin.ConsumeGroup(l.ctx, config, func(_ context.Context, m client.Message) error {
					if story = append(story, string(m.Payload)); len(story) == 2 || string(m.Payload) == "bad" {
						return broken
					}
					return nil
				})
				wantEqual(t, fmt.Sprint("the error ", err, " is as wanted"), errors.Is(err, test.err), true)
				wantEqual(t, "story", strings.Join(story, " "), test.story)
				wantEqual(t, "lag", l.lag(), test.lag)
				wantEqual(t, "dead letters", get(l.admin.Topic(l.ctx, "s", "dead")).Messages, uint64(test.letters))
			})
		})
	}
}

func TestLiveDeadLetters(t *testing.T) {
	withLive(t, 1, func(t *testing.T, l *live) {
		get(l.admin.CreateTopic(l.ctx, "s", "dead", 1, nil))
		own := get(client.EncodeHeaders(wire.UserHeaders{
			{Key: wire.TextValue("trace"), Value: wire.TextValue("7")}, {Key: wire.TextValue("galgo-error"), Value: wire.TextValue("earlier")},
		}))
		var batch client.Batch
		must(batch.Append(client.Record{Payload: []byte("broken"), Key: []byte("k"), ID: [16]byte{1}, Headers: own}))
		must(batch.Append(client.Record{Payload: []byte(strings.Repeat("é", 200)), Key: []byte("k"), ID: [16]byte{1}, Headers: []byte("opaque")}))
		get(l.admin.Partition("s", "t", 0).Send(l.ctx, &batch))
		config := inGroup(client.GroupConfig{Attempts: 1, StopAtEnd: true, OnFailure: client.DeadLetter, DeadLetterTopic: "dead"})
		must(l.admin.ConsumeGroup(l.ctx, config, func(_ context.Context, m client.Message) error { return errors.New(string(m.Payload)) }))

		var letters []string
		l.eachMessage("dead", func(m client.Message) {
			text := fmt.Sprintf("%d %s %d", utf8.RuneCount(m.Payload), m.Key, m.ID[0])
			for _, h := range get(client.DecodeHeaders(m.Headers)) {
				text += fmt.Sprintf(" %s=%s", h.Key.Bytes, h.Value.Bytes)
			}
			letters = append(letters, text)
		})
		const source = "galgo-source-stream=s galgo-source-topic=t galgo-source-partition=0 galgo-source-offset=%d galgo-source-group=g galgo-error=%s"
		wantList(t, "letters", letters,
			"6 k 1 trace=7 "+fmt.Sprintf(source, 0, "broken"),
			"200 k 1 "+fmt.Sprintf(source, 1, strings.Repeat("é", 127))+" galgo-headers-dropped=true",
		)

		// A letter that cannot be written leaves its message uncommitted.
		l.produce("kept")
		err := l.admin.ConsumeGroup(l.ctx, config, func(context.Context, client.Message) error {
			must(l.admin.DeleteTopic(l.ctx, "s", "dead"))
			return errors.New("broken")
		})
		wantError(t, err, wire.StatusTopicNotFound)
		wantEqual(t, "lag", l.lag(), 1)
	})
}
