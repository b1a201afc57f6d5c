package catalog

import (
	"fmt"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestALoginBeyondTheBoundOnSessionsIsRetriable(t *testing.T) {
	c, run, mustRun := newRunner(t)
	login := Command{Login: &Login{Auth: "a"}}
	for range MaxSessions {
		mustRun(login)
	}
	last := c.LastOutcome().ID
	if status := run(login); status != wire.StatusNotAccepted {
		t.Errorf("a further login got %v", status)
	}
	mustRun(Command{EndSessions: &EndSessions{Numbers: []uint64{last}}})
	mustRun(login)
}

// fullTable has n rows, without the copying that n commands would do.
func fullTable[T named](n int, row func(id uint32, name string) T) Table[T] {
	table := Table[T]{ids: map[string]uint32{}}
	for id := range uint32(n) {
		name := fmt.Sprint(id)
		table.rows, table.ids[name] = append(table.rows, row(id, name)), id
	}
	return table
}

// Each case edits a view until there is room for one more, and then makes two.
func TestTheLastPlaceInTheCatalogIsGivenAndNoFurtherOne(t *testing.T) {
	type fixture struct {
		catalog  *Catalog
		view     *View
		stream   *Stream
		topic    *Topic
		groups   [2]GroupTarget
		sessions [2]uint64
	}
	createGroup := func(f fixture, n int) Command {
		return Command{CreateGroup: &CreateGroup{Target: f.topic.Target, Name: fmt.Sprint("new", n)}}
	}
	for name, test := range map[string]struct {
		fill func(fixture)
		add  func(f fixture, n int) Command
		want wire.Status
	}{
		"streams": {
			func(f fixture) {
				f.view.Streams = fullTable(65535, func(id uint32, name string) *Stream { return &Stream{ID: id, Name: name} })
			},
			func(_ fixture, n int) Command {
				return Command{CreateStream: &CreateStream{Name: fmt.Sprint("new", n)}}
			},
			wire.StatusTooManyStreams,
		},
		"topics of a stream": {
			func(f fixture) {
				f.stream.Topics = fullTable(4095, func(_ uint32, name string) *Topic { return &Topic{Name: name} })
			},
			func(f fixture, n int) Command {
				return Command{CreateTopic: &CreateTopic{Target: f.stream.Target(), Name: fmt.Sprint("new", n)}}
			},
			wire.StatusTooManyTopics,
		},
		"partitions": {
			func(f fixture) { f.view.PartitionCount = 131071 },
			func(f fixture, _ int) Command { return Command{Resize: &Resize{Target: f.topic.Target, By: 1}} },
			wire.StatusPartitionLimit,
		},
		"groups of a topic": {
			func(f fixture) { f.topic.Groups = slices.Repeat(f.topic.Groups[:1], 4095) }, createGroup, wire.StatusTooManyGroups,
		},
		"groups": {func(f fixture) { f.view.GroupCount = 65535 }, createGroup, wire.StatusTooManyGroups},
		"members of a group": {
			func(f fixture) {
				for id := range uint32(4095) {
					f.topic.Groups[0].Members = append(f.topic.Groups[0].Members, Member{ID: id, Session: 1000 + uint64(id)})
				}
			},
			func(f fixture, n int) Command { return Command{Join: &Membership{f.groups[0], f.sessions[n]}} },
			wire.StatusTooManyGroups,
		},
		"groups of a session": {
			func(f fixture) { f.catalog.sessions[f.sessions[0]].groups = slices.Repeat(f.groups[:1], 4095) },
			func(f fixture, n int) Command { return Command{Join: &Membership{f.groups[n], f.sessions[0]}} },
			wire.StatusTooManyGroups,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, run, mustRun := newRunner(t)
			f := fixture{catalog: c}
			mustRun(Command{CreateStream: &CreateStream{Name: "s"}})
			mustRun(Command{CreateTopic: &CreateTopic{Target: c.View().Streams.ByID(0).Target(), Name: "t", Partitions: 1}})
			for n := range 2 {
				mustRun(Command{Login: &Login{Auth: "a"}})
				f.sessions[n] = c.LastOutcome().ID
				mustRun(Command{CreateGroup: &CreateGroup{Target: c.View().Streams.ByID(0).Topics.ByID(0).Target, Name: fmt.Sprint(n)}})
				f.view, f.stream = c.View(), c.View().Streams.ByID(0)
				f.topic = f.stream.Topics.ByID(0)
				f.groups[n] = f.topic.GroupTarget(f.topic.Groups[n])
			}
			test.fill(f)
			mustRun(test.add(f, 0))
			if status := run(test.add(f, 1)); status != test.want {
				t.Errorf("one too many got %v, want %v", status, test.want)
			}
		})
	}
}
