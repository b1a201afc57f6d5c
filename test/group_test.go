package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// consumes wants the given lines, in any order.
func consumes(t *testing.T, b *galgotest.Broker, flags, want string, onStderr ...string) {
	t.Helper()
	out := succeeds(t, b.Run("", strings.Fields("consume s/t "+flags)...), onStderr...)
	if got := strings.Join(slices.Sorted(strings.FieldsSeq(out)), " "); got != want {
		t.Errorf("%s: got %q, want %q", flags, got, want)
	}
}

func TestAGroupCarriesOnWhereItWas(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t", "--partitions", "3")
	consumes(t, b, "--group g", "")
	succeeds(t, b.Run("a\nb\nc\nd\n", "produce", "s/t"))
	consumes(t, b, "--group g", "a b c d")
	consumes(t, b, "--group g", "")
	b.Restart()
	succeeds(t, b.Run("e\n", "produce", "s/t"))
	consumes(t, b, "--group g", "e")
	consumes(t, b, "--group other", "a b c d e")
	failsInOneLine(t, b.Run("", "consume", "s/absent", "--group", "g"), 5, "galgo topic create s/absent")
	failsInOneLine(t, b.Run("", "consume", "s/absent", "--group", "g", "--from", "last"), 5, "galgo topic create s/absent")
}

func TestFromPlacesOnlyANewGroup(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t", "--partitions", "3")
	consumes(t, b, "--group early --from last", "")
	c := connect(t, b)
	for partition, payloads := range []string{"a b c", "d e"} {
		var batch client.Batch
		for payload := range strings.FieldsSeq(payloads) {
			check(t, batch.Append(client.Record{Payload: []byte(payload)}))
		}
		_, err := c.Partition("s", "t", uint32(partition)).Send(patient(t), &batch)
		check(t, err)
	}
	for from, want := range map[string]string{
		"last": "c e", "1": "b c e", "1000": "", "1h": "a b c d e", "0001-01-01T00:00:00Z": "a b c d e", "2200-01-01": "",
	} {
		consumes(t, b, "--group from-"+from+" --from "+from, want)
	}
	consumes(t, b, "--group early --from last", "a b c d e", "applies only to a new group")
	consumes(t, b, "--group early --from 0", "", "applies only to a new group")
	consumes(t, b, "--group early --from first", "", "applies only to a new group")
}

func TestAGroupThatCannotBePlacedIsNotLeft(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t")
	succeeds(t, b.Run("a\nb\n", "produce", "s/t"))
	c := connect(t, b)
	_, err := c.CreateUser(patient(t), wire.CreateUser{Name: "reader", Password: password, Permissions: &wire.Permissions{Global: wire.ReadTopics}})
	check(t, err)
	failsInOneLine(t, b.Run("", "consume", "s/t", "--user", "reader", "--group", "g", "--from", "last"), 4, "right to manage the topic")
	if groups, err := c.Groups(patient(t), "s", "t"); len(groups) != 0 || err != nil {
		t.Errorf("left the groups %v, %v", groups, err)
	}
	consumes(t, b, "--user reader --group g", "a b")
}

func TestAGroupCommitsOnlyWhatWasWritten(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t", "--durability", "replicated")
	succeeds(t, b.Run("short\n", "produce", "s/t"))
	unwritable, err := os.Open(os.DevNull)
	check(t, err)
	defer unwritable.Close()
	cmd := b.Command("consume", "s/t", "--group", "g")
	if cmd.Stdout = unwritable; cmd.Run() == nil {
		t.Error("a failed write was a success")
	}
	consumes(t, b, "--group g", "short")

	var backlog strings.Builder
	for n := range 5000 {
		fmt.Fprintf(&backlog, "%999d\n", n)
	}
	succeeds(t, b.Run(backlog.String(), "produce", "s/t"))
	committed := func(group string) int {
		lag, err := connect(t, b).GroupLag(patient(t), "s", "t", group)
		check(t, err)
		return int(lag.Partitions[0].Next)
	}

	head := start(t, b.Command("consume", "s/t", "--group", "head"))
	head.await(head.stdout, "short")
	check(t, head.stdoutPipe.Close())
	if result := head.finish(); result.ExitCode != 0 || result.Stderr != "" {
		t.Errorf("on a closed pipe: exit status %d, %q", result.ExitCode, result.Stderr)
	}
	if pipeHolds := 16*os.Getpagesize()/1000 + 10; committed("head") > pipeHolds {
		t.Errorf("committed %d messages, though the pipe took at most %d", committed("head"), pipeHolds)
	}

	killed := start(t, b.Command("consume", "s/t", "--group", "killed"))
	killed.await(killed.stdout, " 2500")
	check(t, killed.Process.Kill())
	printed := 2502 + strings.Count(killed.finish().Stdout, "\n")
	if n := committed("killed"); n == 0 || n > printed {
		t.Errorf("committed %d messages, and printed %d", n, printed)
	}
}

func TestAMemberWithNoPartitionSaysSoAndTakesOver(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t")
	succeeds(t, b.Run("before\n", "produce", "s/t"))
	first := start(t, b.Command("consume", "s/t", "--group", "g", "--follow"))
	first.await(first.stdout, "before")
	second := start(t, b.Command("consume", "s/t", "--group", "g", "--follow"))
	second.await(second.stderr, "waiting for a partition")
	check(t, first.Process.Signal(os.Interrupt))
	succeeds(t, first.finish())
	succeeds(t, b.Run("after\n", "produce", "s/t"))
	if line, err := second.stdout.ReadString('\n'); line != "after\n" {
		t.Errorf("the next owner printed %q, %v", line, err)
	}
}

func TestAFollowingMemberCommitsOnASignal(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t")
	follower := start(t, b.Command("consume", "s/t", "--group", "g", "--follow"))
	succeeds(t, b.Run("before\n", "produce", "s/t"))
	follower.await(follower.stdout, "before")
	b.Restart()
	succeeds(t, b.Run("after\n", "produce", "s/t"))
	follower.await(follower.stdout, "after")
	check(t, follower.Process.Signal(syscall.SIGTERM))
	succeeds(t, follower.finish())
	consumes(t, b, "--group g", "")
}
