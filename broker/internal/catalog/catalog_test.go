package catalog

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func pick[T any](random *rand.Rand, choices []T) (chosen T) {
	if len(choices) == 0 {
		return chosen
	}
	return choices[random.IntN(len(choices))]
}

// randomCommand aims at what a view has, which may be stale by now.
func randomCommand(random *rand.Rand, c *Catalog, view *View) *Command {
	name, numbers := strconv.Itoa(random.IntN(3)), []uint64{0}
	for _, session := range c.Sessions() {
		numbers = append(numbers, session.Number)
	}
	slices.Sort(numbers)
	session := pick(random, numbers)
	commands := []Command{
		{CreateStream: &CreateStream{Name: name}},
		{Login: &Login{Client: []byte{byte(random.IntN(9))}, SecretHash: []byte{1}, Auth: "a", Principal: Principal{UserID: uint32(random.IntN(4))}, CheckedAt: c.Position()}},
		{Forget: append([]Tombstone{{}}, view.Dead[:len(view.Dead)/2]...)},
		{WriteState: &WriteState{Module: "a", Writes: []StateWrite{{Key: name, Value: []byte(name), Version: c.Entry("a", name).Version}}}},
	}
	if random.IntN(4) == 0 {
		commands = append(commands, Command{EndSessions: &EndSessions{Numbers: []uint64{session}}},
			Command{WriteState: &WriteState{Module: "a", Refresh: []Principal{{UserID: 1, Name: name}}, Revoke: []Revocation{{UserID: 2}}}})
	}
	if stream := pick(random, slices.Collect(view.Streams.All())); stream != nil {
		commands = append(commands, Command{Purge: new(stream.Target())}, Command{Update: &Update{Target: stream.Target(), Name: name}},
			Command{CreateTopic: &CreateTopic{Target: stream.Target(), Name: name, Partitions: uint32(random.IntN(5)), Options: options.Values{"k": {Number: 1}}}})
		if random.IntN(10) == 0 {
			commands = append(commands, Command{Delete: new(stream.Target())})
		}
	}
	if topic := pick(random, slices.Collect(view.Topics())); topic != nil {
		commands = append(commands, Command{Resize: &Resize{Target: topic.Target, By: random.IntN(5) - 2}}, Command{CreateGroup: &CreateGroup{Target: topic.Target, Name: name}})
		if random.IntN(5) == 0 {
			commands = append(commands, Command{Delete: &topic.Target})
		}
		if group := pick(random, topic.Groups); group != nil {
			target := topic.GroupTarget(group)
			commands = append(commands, Command{Join: &Membership{target, session}}, Command{Join: &Membership{target, session}}, Command{Leave: &Membership{target, session}},
				Command{HandOver: &HandOver{GroupTarget: target, Generation: group.Generation, Partitions: []uint32{0, 2}}},
				pick(random, []Command{{DeleteGroup: &target}, {BeginReset: &BeginReset{GroupTarget: target, Places: []Place{{Partition: 1}}}}}))
			if group.Reset != nil {
				commands = append(commands, Command{EndReset: &EndReset{GroupTarget: target, Op: group.Reset.Op}})
			}
		}
	}
	command := pick(random, commands)
	if session != 0 && random.IntN(2) == 0 {
		command.By = &Requester{Session: session, Request: c.Position() + uint64(random.IntN(9))}
	}
	return &command
}

func TestASnapshotGoesOnExactlyAsItsCatalogWould(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		original, restored := New(), New()
		stale, seen := original.View(), map[core.Key]bool{}
		for index := uint64(1); index <= 400; index++ {
			if random.IntN(2) == 0 {
				stale = original.View()
			}
			before := original.View()
			published, command := encode(&snapshot{View: before}), randomCommand(random, original, stale).Encode()
			for _, c := range []*Catalog{original, restored, restored} { // the repeat must be ignored
				if err := c.Apply(index, index*10, command); err != nil {
					t.Fatal(err)
				}
			}
			state := original.Snapshot()
			switch {
			case !bytes.Equal(published, encode(&snapshot{View: before})):
				t.Fatalf("seed %d: %s changed an earlier view", seed, command)
			case !bytes.Equal(state, restored.Snapshot()) || original.LastOutcome() != restored.LastOutcome():
				t.Fatalf("seed %d: the catalogs differ after %s", seed, command)
			}
			checkPartitions(t, before, original.View(), seen)
			if random.IntN(10) == 0 {
				if restored = New(); restored.Restore(index, state) != nil {
					t.Fatalf("seed %d: cannot restore %s", seed, state)
				}
			}
		}
	}
}

// checkPartitions checks that each one that goes leaves a tombstone, and never returns.
func checkPartitions(t *testing.T, before, after *View, seen map[core.Key]bool) {
	t.Helper()
	old, now := slices.Collect(before.Partitions()), slices.Collect(after.Partitions())
	for _, spec := range old {
		if gone := after.Incarnation(spec.Key) != spec.Key.Incarnation; gone != slices.Contains(after.Dead, Tombstone(spec.Key)) {
			t.Fatalf("%v: gone is %v, and its tombstone says otherwise", spec.Key, gone)
		}
	}
	for _, spec := range now {
		if seen[spec.Key] && !slices.Contains(old, spec) {
			t.Fatalf("%v came back", spec.Key)
		}
		seen[spec.Key] = true
	}
	groups := 0
	for topic := range after.Topics() {
		groups += len(topic.Groups)
	}
	if after.PartitionCount != len(now) || after.GroupCount != groups || !slices.Equal(old, now) && after.Revision() == before.Revision() {
		t.Fatalf("the counts or the revision are wrong in %+v", after)
	}
}

func TestWhatANewerReleaseWroteIsRefusedNotSkipped(t *testing.T) {
	if New().Apply(1, 1, []byte(`{"split_topic":{}}`)) == nil {
		t.Error("an unknown command was applied")
	}
	if New().Restore(1, []byte(`{"view":{"streams":[{"id":0,"name":"s","colour":1}]}}`)) == nil {
		t.Error("an unknown field of a stream was dropped")
	}
}

func TestALoginThatARevocationOvertakesIsRefused(t *testing.T) {
	c := New()
	for i, step := range []struct {
		command Command
		want    wire.Status
	}{
		{Command{WriteState: &WriteState{Module: "a", Revoke: []Revocation{{UserID: 1}}}}, wire.StatusOK},
		{Command{Login: &Login{Auth: "a", CheckedAt: 0}}, wire.StatusNotAccepted},
		{Command{Login: &Login{Auth: "b", CheckedAt: 0}}, wire.StatusOK},
		{Command{Login: &Login{Auth: "a", CheckedAt: 1}}, wire.StatusOK},
	} {
		if err := c.Apply(uint64(i+1), 0, step.command.Encode()); err != nil || c.LastOutcome().Status != step.want {
			t.Errorf("step %d: got %v, %v; want %v", i, c.LastOutcome().Status, err, step.want)
		}
	}
}

// A restarted replica that was ahead would wait for a position that its leader never reaches.
func TestACheckpointPastTheLastCommandKeepsThePosition(t *testing.T) {
	original, restored := NewReplica("a"), NewReplica("a")
	if err := original.Apply(3, 1, (&Command{EndSessions: &EndSessions{}}).Encode()); err != nil {
		t.Fatal(err)
	}
	if err := restored.Restore(5, original.Snapshot()); err != nil || restored.Position() != 3 {
		t.Errorf("the position is %d (%v), want 3", restored.Position(), err)
	}
}

// newRunner returns an empty catalog, and two ways to apply a command to it.
func newRunner(t *testing.T) (c *Catalog, run func(Command) wire.Status, mustRun func(Command)) {
	c = New()
	run = func(command Command) wire.Status {
		if err := c.Apply(c.Position()+1, 1, command.Encode()); err != nil {
			t.Fatal(err)
		}
		return c.LastOutcome().Status
	}
	return c, run, func(command Command) {
		if status := run(command); status != wire.StatusOK {
			t.Fatalf("%+v got %v", command, status)
		}
	}
}

func TestGroupsTimesPartitionsAreBounded(t *testing.T) {
	c, run, mustRun := newRunner(t)
	const partitions = 1 << 16
	mustRun(Command{CreateStream: &CreateStream{Name: "s"}})
	mustRun(Command{CreateTopic: &CreateTopic{Target: c.View().Streams.ByID(0).Target(), Name: "t", Partitions: partitions}})
	topic := c.View().Streams.ByID(0).Topics.ByID(0).Target
	for n := range maxOwners / partitions {
		if status := run(Command{CreateGroup: &CreateGroup{Target: topic, Name: strconv.Itoa(n)}}); status != wire.StatusOK {
			t.Fatalf("group %d got %v", n, status)
		}
	}
	if status := run(Command{CreateGroup: &CreateGroup{Target: topic, Name: "more"}}); status != wire.StatusTooManyGroups {
		t.Errorf("a further group got %v", status)
	}
	if status := run(Command{Resize: &Resize{Target: topic, By: 1}}); status != wire.StatusPartitionLimit {
		t.Errorf("a further partition got %v", status)
	}
}

func TestACommandThatNoRequestMakesIsRefused(t *testing.T) {
	c, run, mustRun := newRunner(t)
	mustRun(Command{CreateStream: &CreateStream{Name: "s"}})
	stream := c.View().Streams.ByID(0).Target()
	mustRun(Command{CreateTopic: &CreateTopic{Target: stream, Name: "empty"}})
	mustRun(Command{CreateTopic: &CreateTopic{Target: stream, Name: "other", Partitions: 1}})
	for _, command := range []Command{
		{Resize: &Resize{Target: stream, By: 1}}, {CreateGroup: &CreateGroup{Target: stream, Name: "g"}}, {DeleteGroup: &GroupTarget{Target: stream}},
	} {
		if status := run(command); status != wire.StatusTopicNotFound {
			t.Errorf("%s got %v", command.Encode(), status)
		}
	}
	empty := c.View().Streams.ByID(0).Topics.ByID(0).Target
	if status := run(Command{Resize: &Resize{Target: empty, By: math.MaxInt}}); status != wire.StatusPartitionLimit {
		t.Errorf("the largest resize got %v", status)
	}
}

func TestAModulesStateNeedsItsEntries(t *testing.T) {
	for state, sound := range map[string]bool{`null`: false, `{}`: false, `{"entries":{}}`: true} {
		if err := New().Restore(1, []byte(`{"modules":{"a":`+state+`}}`)); (err == nil) != sound {
			t.Errorf("%s got %v", state, err)
		}
	}
}
