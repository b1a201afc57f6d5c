package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// scriptedGroup is the broker's side of a group with one member, whose
// partitions the test gives and takes. The fake's mutex guards it.
type scriptedGroup struct {
	*fake
	member   wire.ClientID
	assigned []uint32
	// generation is every partition's. next and end are offsets, by partition.
	generation uint64
	next, end  [2]uint64
	// story holds the joins, commits, events and leaves, in order.
	story []string
}

// withGroup starts with two partitions of three messages each.
func withGroup(t *testing.T, test func(*testing.T, *scriptedGroup, *client.Client)) {
	t.Helper()
	withFake(t, 2, func(t *testing.T, f *fake, c *client.Client) {
		g := &scriptedGroup{fake: f, assigned: []uint32{0, 1}, generation: 7, end: [2]uint64{3, 3}}
		f.play(g.answer)
		test(t, g, c)
	})
}

func (g *scriptedGroup) answer(r frame) fault {
	if g.sessions[r.Client] != r.Session {
		return fault{}
	}
	switch r.Command() {
	case wire.CommandGetGroup:
		return fault{answer: &wire.GroupDetails{Group: wire.Group{Name: "g"}}}
	case wire.CommandJoinGroup:
		g.member, g.story = r.Client, append(g.story, "join")
	case wire.CommandLeaveGroup:
		g.story = append(g.story, "leave")
	case wire.CommandSyncGroup:
		if r.Client == g.member {
			return fault{answer: &wire.Assignment{Partitions: g.assigned}}
		}
	case wire.CommandStoreOffset:
		var store wire.StoreOffset
		if must(wire.Decode(r.body, wire.V012, &store)); r.Client != g.member || r.Fence.OwnerGeneration != g.generation {
			return fault{refuse: wire.StatusPartitionNotOwned}
		}
		g.next[store.Partition] = store.Offset + 1
		g.story = append(g.story, fmt.Sprintf("commit %d@%d", store.Partition, store.Offset))
	case wire.CommandFetch:
		return g.fetch(r)
	}
	return fault{}
}

func (g *scriptedGroup) fetch(r frame) fault {
	var fetch wire.Fetch
	must(wire.Decode(r.body, wire.V012, &fetch))
	var sections []section
	for _, target := range fetch.Targets {
		s, from := section{partition: target.Partition}, target.Strategy.Value
		if target.Strategy.Kind == wire.FromNext {
			from = g.next[s.partition]
		}
		if r.Client != g.member || !slices.Contains(g.assigned, s.partition) || target.OwnerGeneration != 0 && target.OwnerGeneration != g.generation {
			s.status = wire.StatusPartitionNotOwned
		}
		for ; s.status == wire.StatusOK && from < g.end[s.partition]; from++ {
			s.offsets = append(s.offsets, from)
		}
		if s.status != wire.StatusOK || len(s.offsets) > 0 {
			sections = append(sections, s)
		}
	}
	reply := fetched(sections...)
	for i := range sections {
		reply.answer.(*wire.Fetched).Sections[i].Fence.OwnerGeneration = g.generation
	}
	if len(sections) == 0 {
		reply.delay = time.Duration(fetch.WaitMicros) * time.Microsecond
	}
	return reply
}

// consume runs a member for a minute, and returns the messages that it tried.
func (g *scriptedGroup) consume(t *testing.T, c *client.Client, config client.GroupConfig, handle func(ctx context.Context, place string) error) (tried []string, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	config.Stream, config.Topic, config.Group = "s", "t", "g"
	config.Notify = func(e client.GroupEvent) {
		g.locked(func() { g.story = append(g.story, fmt.Sprint(e.Kind, " ", e.Partition)) })
	}
	err = c.ConsumeGroup(ctx, config, func(ctx context.Context, m client.Message) error {
		tried = append(tried, fmt.Sprintf("%d@%d", m.Partition, m.Offset))
		return handle(ctx, tried[len(tried)-1])
	})
	return tried, err
}

func (g *scriptedGroup) wantStory(t *testing.T, want string) {
	t.Helper()
	g.locked(func() { wantEqual(t, "story", strings.Join(g.story, ", "), want) })
}

func TestHandoverWaitsForTheMessageInHand(t *testing.T) {
	withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
		g.end[1] = 0
		tried := get(g.consume(t, c, client.GroupConfig{}, func(_ context.Context, place string) error {
			if place == "0@1" {
				g.locked(func() { g.assigned = []uint32{1} })
				time.Sleep(20 * time.Second)
			}
			return nil
		}))
		wantList(t, "tried", tried, "0@0", "0@1")
		g.wantStory(t, "join, assigned 0, assigned 1, commit 0@1, handed over 0, handed over 1, leave")
		syncs, commit := g.seen(wire.CommandSyncGroup), g.seen(wire.CommandStoreOffset)[0]
		wantEqual(t, "the second sync follows the commit", syncs[1].Request > commit.Request, true)
		wantEqual(t, "pause after the sync that shows the handover", syncs[2].at.Sub(syncs[1].at).Round(50*time.Millisecond), 550*time.Millisecond)
		wantEqual(t, "pause between other syncs", syncs[3].at.Sub(syncs[2].at).Round(50*time.Millisecond), time.Second)
	})
}

func TestFencedMemberStartsFromTheStoredOffset(t *testing.T) {
	withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
		g.assigned, g.end[0] = []uint32{0}, 6
		tried := get(g.consume(t, c, client.GroupConfig{}, func(_ context.Context, place string) error {
			if place == "0@1" {
				g.locked(func() { g.generation, g.next[0] = 8, 5 })
				time.Sleep(time.Second)
			}
			return nil
		}))
		wantList(t, "tried", tried, "0@0", "0@1", "0@5")
		g.wantStory(t, "join, assigned 0, lost 0, assigned 0, commit 0@5, handed over 0, leave")
	})
}

func TestMemberJoinsAgainAfterItsSessionEnds(t *testing.T) {
	withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
		g.assigned = []uint32{0}
		time.AfterFunc(5*time.Second, func() { g.locked(func() { g.endSessions(); g.end[0] = 4 }) })
		tried := get(g.consume(t, c, client.GroupConfig{}, func(context.Context, string) error { return nil }))
		wantList(t, "tried", tried, "0@0", "0@1", "0@2", "0@3")
		g.wantStory(t, "join, assigned 0, commit 0@2, lost 0, join, assigned 0, commit 0@3, handed over 0, leave")
	})
}

func TestSlowHandlerKeepsItsSessionAcrossABrokenConnection(t *testing.T) {
	withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
		g.assigned, g.end[0] = []uint32{0}, 1
		get(g.consume(t, c, client.GroupConfig{}, func(context.Context, string) error {
			g.locked(func() { must(g.conns[0].Close()) })
			time.Sleep(20 * time.Second)
			wantEqual(t, "binds", len(g.seen(wire.CommandBind)), 1)
			wantEqual(t, "pings", len(g.seen(wire.CommandPing)), 3)
			return nil
		}))
	})
}

func TestHandlerIsRetriedWithBackOff(t *testing.T) {
	withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
		g.assigned = []uint32{0}
		start, broken := time.Now(), errors.New("broken")
		var times []time.Duration
		_, err := g.consume(t, c, client.GroupConfig{}, func(_ context.Context, place string) error {
			if place == "0@0" {
				return nil
			}
			times = append(times, time.Since(start)/time.Millisecond)
			return broken
		})
		wantEqual(t, "wraps the handler's error", errors.Is(err, broken), true)
		wantText(t, err, "partition 0, offset 1")
		wantList(t, "milliseconds", times, 0, 100, 300, 700, 1500)
		g.wantStory(t, "join, assigned 0, commit 0@0, handed over 0, leave")
	})
}

func TestRetriesDoNotHoldUpAHandover(t *testing.T) {
	withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
		tried := get(g.consume(t, c, client.GroupConfig{RetryPause: time.Hour}, func(_ context.Context, place string) error {
			if place != "0@0" {
				return nil
			}
			g.locked(func() { g.assigned = []uint32{1} })
			return errors.New("broken")
		}))
		wantList(t, "tried", tried, "0@0", "1@0", "1@1", "1@2")
		g.wantStory(t, "join, assigned 0, assigned 1, handed over 0, commit 1@2, handed over 1, leave")
	})
}

func TestStoppingCommitsOnlyWhatWasProcessed(t *testing.T) {
	for want, verdict := range map[string]error{"commit 0@1": nil, "commit 0@0": errors.New("interrupted")} {
		withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
			g.assigned = []uint32{0}
			tried := get(g.consume(t, c, client.GroupConfig{Attempts: 1, OnFailure: client.Skip}, func(ctx context.Context, place string) error {
				if place == "0@0" {
					return nil
				}
				<-ctx.Done()
				time.Sleep(time.Minute)
				return verdict
			}))
			wantList(t, "tried", tried, "0@0", "0@1")
			g.wantStory(t, "join, assigned 0, "+want+", handed over 0, leave")
		})
	}
}

func TestPanickingHandlerStillLeaves(t *testing.T) {
	withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
		g.assigned = []uint32{0}
		defer func() {
			wantEqual(t, "panic", recover(), "0@1")
			g.wantStory(t, "join, assigned 0, commit 0@0, handed over 0, leave")
		}()
		get(g.consume(t, c, client.GroupConfig{}, func(_ context.Context, place string) error {
			if place == "0@1" {
				panic(place)
			}
			return nil
		}))
	})
}

func TestFailedFlushCommitsNothing(t *testing.T) {
	withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
		full := errors.New("disk full")
		_, err := g.consume(t, c, client.GroupConfig{Flush: func(context.Context) error { return full }}, func(context.Context, string) error { return nil })
		wantEqual(t, "wraps the flush's error", errors.Is(err, full), true)
		g.wantStory(t, "join, assigned 0, assigned 1, lost 0, lost 1, leave")
	})
}

func TestUnconfirmedCommitIsNotACleanStop(t *testing.T) {
	withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
		g.assigned = []uint32{0}
		time.AfterFunc(58*time.Second, func() { g.locked(func() { g.end[0] = 4 }) })
		_, err := g.consume(t, c, client.GroupConfig{}, func(_ context.Context, place string) error {
			if place == "0@3" {
				g.on(wire.CommandStoreOffset, fault{silent: true})
			}
			return nil
		})
		wantError(t, err, client.ErrOutcomeUnknown)
		g.wantStory(t, "join, assigned 0, commit 0@2, lost 0")
	})
}

func TestClosingTheClientStopsItsMember(t *testing.T) {
	withGroup(t, func(t *testing.T, g *scriptedGroup, c *client.Client) {
		time.AfterFunc(time.Second, func() { must(c.Close()) })
		_, err := g.consume(t, c, client.GroupConfig{}, func(ctx context.Context, _ string) error {
			<-ctx.Done()
			return ctx.Err()
		})
		wantError(t, err, client.ErrClosed)
	})
}

func TestBadGroupConfigSendsNothing(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		for text, change := range map[string]func(*client.GroupConfig){
			"group's name":   func(g *client.GroupConfig) { g.Group = "" },
			"topic's name":   func(g *client.GroupConfig) { g.Topic = "" },
			"negative":       func(g *client.GroupConfig) { g.Attempts = -1 },
			"unknown":        func(g *client.GroupConfig) { g.OnFailure = 9 },
			"set both":       func(g *client.GroupConfig) { g.OnFailure = client.DeadLetter },
			"or neither":     func(g *client.GroupConfig) { g.DeadLetterTopic = "dead" },
			"that is consum": func(g *client.GroupConfig) { g.OnFailure, g.DeadLetterTopic = client.DeadLetter, "t" },
		} {
			config := client.GroupConfig{Stream: "s", Topic: "t", Group: "g"}
			change(&config)
			err := c.ConsumeGroup(t.Context(), config, func(context.Context, client.Message) error { return nil })
			wantError(t, err, client.ErrRejected)
			wantText(t, err, text)
		}
		wantText(t, c.ConsumeGroup(t.Context(), client.GroupConfig{Stream: "s", Topic: "t", Group: "g"}, nil), "handler")
		wantEqual(t, "logins", len(f.seen(wire.CommandLogin)), 0)
	})
}
