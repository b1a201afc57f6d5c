package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
)

func TestStreamsTopicsAndPartitions(t *testing.T) {
	s := newShell(t)
	s.prints("topic list --json", "[]\n")
	s.ok("stream create empty")
	s.ok("topic create shop/orders --partitions 2 --option message_expiry=2d")
	s.piping("a\nb\nc\n").ok("produce shop/orders --partition 1")
	s.shows("stream list", "empty 0 0", "shop 1 3")
	s.shows("stream show shop", "messages 3", "shop/orders 2 3")
	s.shows("topic show shop/orders", "message_expiry 48h0m0s topic", "durability persisted broker", "0 0 0B", "1 3")
	s.shows("topic options", "message_expiry unlimited true", "segment_size 1GiB false", "!name")
	type partition struct {
		Messages int
		Newest   *int `json:"newest_offset"`
	}
	if got := decoded[[]partition](s, "partition list shop/orders"); len(got) != 2 || got[0].Newest != nil || *got[1].Newest != 2 || got[1].Messages != 3 {
		t.Errorf("got %+v", got)
	}

	s.ok("partition add shop/orders --count 2")
	s.ok("topic rename shop/orders shop/sales")
	s.ok("stream rename shop store")
	s.ok("topic update store/sales --option message_expiry=3d") // a longer one loses nothing
	s.shows("topic list", "store/sales 4 3")
	s.shows("topic show store/sales", "message_expiry 72h0m0s")
	s.ok("topic update store/sales --reset message_expiry")
	s.shows("topic show store/sales", "message_expiry unlimited")

	s.says(6, "stream create store", "exists")
	s.says(5, "topic list absent", "galgo stream list")
	s.says(5, "topic delete store/absent", "galgo topic list")
	s.says(5, "partition trim store/sales 4", "4 partitions")
	s.says(0, "partition trim store/sales 1", "no sealed segment")
	s.says(1, "partition remove store/sales -n 4 --yes", "must keep one")
	s.says(1, "topic update store/sales --option segment_size=2MiB", "only at creation", "segment_size")
	s.says(2, "topic update store/sales --option message_expiry=7", `"7 days"`)
	s.says(2, "topic update store/sales", "--option")
	s.says(2, "topic rename store/sales empty/sales", "another stream")
	s.says(2, "stream create a/b", "galgo topic")
	s.says(2, "topics list", `did you mean "topic"`)
}

func TestNothingIsDestroyedWithoutConsent(t *testing.T) {
	s := newShell(t, "topic create a/t --partitions 2 --durability replicated --option segment_size=1MiB", "topic create b/t",
		"group create a/t g", "token create deploy", "context save old --addr 127.0.0.1:1")
	s.piping("secret\n").ok("user create ann --password-stdin")
	s.piping("x\ny\n").ok("produce a/t -p 1")
	s.piping("x\n").ok("produce b/t")
	for range 3 {
		s.piping(strings.Repeat("x", 1<<20)).ok("produce a/t -p 0")
	}
	for _, c := range []struct{ line, loss, view, before string }{
		{"group reset a/t g --to end", "skips 5 messages", "group list", "a/t g 0 5"},
		{"group delete a/t g", "with its offsets", "group list", "a/t g"},
		{"partition trim a/t 0", "the oldest 1 segment", "partition list a/t", "0 3"},
		{"partition remove a/t", "with 2 messages", "topic list", "a/t 2"},
		{"topic update a/t --option max_topic_size=1GB", "lower max_topic_size from unlimited", "topic show a/t", "max_topic_size unlimited"},
		{"topic purge a/t", "drops 2 messages", "topic list", "a/t 1 2"},
		{"topic delete a/t", "with 0 messages", "topic list", "a/t"},
		{"stream purge b", "drops 1 message and", "stream list", "b 1 1"},
		{"stream delete b", "with 1 topic and 0 messages", "stream list", "b"},
		{"user delete ann", "delete user ann at " + s.Addr(), "user list", "ann"},
		{"token delete deploy", "ends the sessions", "token list", "deploy"},
		{"context save old --addr 127.0.0.1:2", "replace", "context list", "old - 127.0.0.1:1"},
		{"context delete old", "127.0.0.1:2", "context list", "old"},
	} {
		s.piping("y\n").says(2, c.line, c.loss, "--yes") // a pipe is not a person
		for _, answer := range []string{"\n", "no\n", "y"} {
			s.typing(answer).says(1, c.line, c.loss, "[y/N]", "nothing was changed")
		}
		s.shows(c.view, c.before)
		if len(c.line)%2 == 0 {
			s.typing("Y\n").ok(c.line)
		} else {
			s.ok(c.line + " --yes")
		}
		s.shows(c.view, "!"+c.before)
	}
	s.says(2, "cluster remove d", "remove node d", "--yes")
}

func TestGroupLagAndReset(t *testing.T) {
	s := newShell(t, "topic create s/t --partitions 2", "topic create z/t", "group create z/t idle")
	s.piping("a\nb\nc\n").ok("produce s/t -p 0")
	s.prints("consume s/t --group g --limit 2", "a\nb\n")
	s.piping("d\n").ok("produce s/t -p 1")
	s.shows("group list", "s/t g 0 2", "z/t idle 0 0")
	s.shows("group list s", "s/t g", "!z/t")
	s.shows("group lag s/t g", "lag 2", "0 0 3 2 1 -", "1 0 1 0 1 -")

	s.shows("group reset s/t g --to first --dry-run", "0 2 0 3", "1 0 0 1")
	at := time.Date(2001, 2, 3, 4, 5, 0, 0, time.UTC)
	s.says(0, "group reset s/t g --to 2001-02-03T06:05+02:00 --dry-run", at.Local().Format("15:04:05 MST (-07:00)"), "2001-02-03T04:05:00Z", "would move", "reads 2 again")
	type reset struct {
		Time              time.Time
		Skipped, Repeated int
		Partitions        []struct{ Partition, From, To int }
	}
	if got := decoded[reset](s, "group reset s/t g --to 2001-02-03T04:05Z --dry-run"); !got.Time.Equal(at) || got.Repeated != 2 {
		t.Errorf("got %+v", got)
	}
	s.shows("group show s/t g", "lag 2")

	if got := decoded[reset](s, "group reset s/t g --to end -p 1 --yes"); got.Skipped != 1 || fmt.Sprint(got.Partitions) != "[{1 0 1}]" {
		t.Errorf("got %+v", got)
	}
	s.ok("group reset s/t g --to 1 -p 0 --yes")
	s.prints("consume s/t --group g", "b\nc\n")

	s.says(5, "group reset s/t g --to end -p 2 --yes", "no partition 2")
	s.says(5, "group show s/t absent", "galgo group list s/t")
	s.says(5, "group list s/absent", "no such topic")
	s.says(2, "group reset s/t g", "--to is")
	s.says(2, "group reset s/t g --to 03/01/2026", "03/01/2026")
}

func TestUsersGrantsAndTokens(t *testing.T) {
	s := newShell(t, "topic create shop/orders", "topic create shop/audit")
	s.says(2, "user create ann", "--password-stdin")
	s.says(1, "user create ann --password-stdin", "no new password")
	s.piping("\ufefffirst\r\n").ok("user create ann --password-stdin --grant", "read_topics on shop/orders")
	ann := " --user ann --password first"
	s.shows("user show"+ann, "user ann", "status active")
	s.piping("x\n").says(4, "produce shop/orders"+ann, "permission denied")
	s.says(4, "user list"+ann, "galgo user show")

	s.ok("grant add ann send_messages on shop/orders")
	s.ok("grant add ann read_streams on shop")
	s.piping("x\n").ok("produce shop/orders" + ann)
	s.shows("grant list", "ann shop read_streams", "ann shop/orders read_topics,send_messages")
	s.says(5, "grant remove ann send_messages on shop/audit", "has no grant")
	s.says(5, "grant add ann read_topics on shop/absent", "shop/absent")
	s.says(5, "grant list nobody", "no such user")
	s.says(2, "grant add ann write on shop", "send_messages")
	s.says(0, "grant remove ann read_topics send_messages on shop/orders", "still has read_streams on shop")
	s.ok("grant remove ann read_streams on shop")
	s.prints("grant list ann --json", "[]\n")
	s.says(4, "stream list"+ann) // no empty entry is left, which would show it the stream

	token := strings.TrimSpace(s.ok("token create laptop --expires 30d" + ann))
	tokens := decoded[[]struct {
		ExpiresAt time.Time `json:"expires_at"`
	}](s, "token list --token "+token)
	if len(tokens) != 1 || time.Until(tokens[0].ExpiresAt).Round(24*time.Hour) != 30*24*time.Hour {
		t.Errorf("got %+v", tokens)
	}
	s.says(6, "token create laptop"+ann, "has a token")
	s.says(2, "token create other --expires 30", "12h or 30d")

	s.piping("second\n").says(4, "user password --password-stdin --token "+token, "the current one")
	s.piping("second\n").ok("user password --password-stdin" + ann)
	s.says(4, "user show"+ann, `refused the user "ann"`, "GALGO_PASSWORD")
	s.ok("user show --user ann --password second")
	s.piping("third\n").ok("user password ann --password-stdin")
	s.ok("user rename ann bea")
	s.ok("user disable bea")
	s.shows("user list", "bea 1 disabled")
	s.says(4, "user show --token "+token, "check the token")
	s.ok("user enable bea")
	s.ok("user show --user bea --password third")
}

func TestEveryDenialHasItsStatusAndSaysWhereToLook(t *testing.T) {
	s := newShell(t, "topic create shop/orders")
	s.piping("guest-password").ok("user create guest --password-stdin")
	for _, line := range []string{
		"reload", "status", "profile heap", "backup " + t.TempDir(), "produce shop/orders", "consume shop/orders", "user list", "topic purge shop/orders --yes",
	} {
		s.piping("x").says(4, line+" --user guest --password guest-password", "`galgo user show` lists your rights")
	}
}

func TestClientsWithTheirGroups(t *testing.T) {
	s := newShell(t, "topic create s/t")
	member, joined, ended := s.Client(), make(chan struct{}), make(chan error)
	ctx, leave := context.WithCancel(t.Context())
	go func() {
		ended <- member.ConsumeGroup(ctx, client.GroupConfig{Stream: "s", Topic: "t", Group: "g", Notify: func(e client.GroupEvent) {
			if e.Kind == client.Assigned {
				close(joined)
			}
		}}, func(context.Context, client.Message) error { return nil })
	}()
	<-joined
	me, err := member.Me(ctx)
	check(t, err)
	s.shows("client list", fmt.Sprint(me.ID, " galgo tcp ", me.Address, " 1"))
	s.shows(fmt.Sprint("client show ", me.ID), "group g of s/t")
	s.shows("group list", "s/t g 1")
	s.says(5, "client show 9999", "no such client")
	leave()
	check(t, <-ended)
}

func TestNamesCannotDisturbATerminalOrATable(t *testing.T) {
	const name, spelled = "a\x1b[2J\n\t\u009b\u202eb", `a\x1b[2J\n\t\u009b\u202eb`
	s := newShell(t)
	s.ok("topic create", name+"/"+name)
	s.ok("group create", name+"/"+name, name)
	s.ok("token create", name)
	s.piping("secret\n").ok("user create --password-stdin", name, "--grant", "read_streams on "+name)
	for _, line := range []string{"stream list", "topic list", "group list", "token list", "user list", "grant list"} {
		if table := s.ok(line); !strings.Contains(table, spelled) || strings.ContainsAny(table, "\x1b\t\u009b\u202e") {
			t.Errorf("%s printed %q", line, table)
		}
		if text := s.ok(line + " --json"); !json.Valid([]byte(text)) || strings.ContainsAny(text, "\x1b\t\u009b\u202e") {
			t.Errorf("%s --json printed %q", line, text)
		}
	}
	if got := decoded[[]struct{ Name string }](s, "stream list"); got[0].Name != name {
		t.Errorf("JSON gave %q", got)
	}
	if _, question := s.typing("n\n").exits(1, "stream delete", name); !strings.Contains(question, spelled) {
		t.Errorf("asked %q", question)
	}
	if _, complaint := s.exits(6, "stream create", name); strings.ContainsAny(complaint, "\x1b\u009b\u202e") {
		t.Errorf("complained %q", complaint)
	}
}
