package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// applier runs `galgo apply` as one user. Every password in these tests has "hush" in it.
type applier struct {
	*brokertest.Broker
	t              *testing.T
	user, password string
}

func newApplier(t *testing.T, options ...brokertest.Option) applier {
	return applier{brokertest.Start(t, options...), t, brokertest.Username, brokertest.Password}
}

// run expects an exit status, exactly those changes, and each of remarks on standard error.
func (a applier) run(file, flags string, status int, changes []string, remarks ...string) {
	a.t.Helper()
	path := filepath.Join(a.t.TempDir(), "galgo.hcl")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		a.t.Fatal(err)
	}
	args := append([]string{"apply", path, "--addr", a.Addr(), "--user", a.user, "--password", a.password}, strings.Fields(flags)...)
	var stdout, stderr strings.Builder
	root := rootCommand(nil)
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	got := kit.Execute(root, args)
	if want := strings.Join(changes, "\n"); got != status || strings.TrimSuffix(stdout.String(), "\n") != want {
		a.t.Fatalf("exit status %d, with:\n%s%s\nwant %d, with:\n%s", got, &stdout, &stderr, status, want)
	}
	for _, remark := range remarks {
		if !strings.Contains(stderr.String(), remark) {
			a.t.Errorf("%q is missing from:\n%s", remark, &stderr)
		}
	}
	if strings.Contains(stdout.String()+stderr.String(), "hush") {
		a.t.Errorf("it printed a password:\n%s%s", &stdout, &stderr)
	}
}

// makes checks that a dry run plans the changes, a run makes them, and another has none left.
func (a applier) makes(file, flags string, changes ...string) {
	a.t.Helper()
	a.run(file, flags+" --dry-run", 0, changes, fmt.Sprintf("would make %d change", len(changes)))
	a.run(file, flags, 0, changes, fmt.Sprintf("made %d change", len(changes)))
	a.run(file, flags, 0, nil, "nothing to change: the broker already matches")
}

func (a applier) expect(what string, err, want error) {
	a.t.Helper()
	if !errors.Is(err, want) {
		a.t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

func TestASecondApplyChangesNothingAndSaysSo(t *testing.T) {
	a := newApplier(t)
	t.Setenv("BILLING_PASSWORD", "hush-1")
	const file = `
		auth "builtin" { root_password = env("NOT_SET_ON_THIS_MACHINE") }
		tiering "s3" { secret_key = file("/not/on/this/machine") }
		transport "syslog" {
		  plugin { command = "./not-on-this-machine" }
		}
		user "billing" {
		  password = env("BILLING_PASSWORD")
		  grants   = ["poll_messages on shop/Orders.v2", "send_messages on logs", "read_servers"]
		}
		user "by-certificate" { active = false }
		stream "shop" {
		  topic "Orders.v2" {
		    partitions     = 3
		    message_expiry = "7 days"
		    max_topic_size = "10 GB"
		    segment_size   = "64MiB"
		    durability     = "replicated"
		    replication_factor = 1
		  }
		}
		topic "logs/app" { message_expiry = "unlimited" }`
	a.makes(file, "",
		"create stream shop",
		"create topic shop/Orders.v2 with 3 partitions, durability = replicated, max_topic_size = 9765625KiB, message_expiry = 168h0m0s, replication_factor = 1, segment_size = 64MiB",
		"create stream logs",
		"create topic logs/app with 1 partition, message_expiry = unlimited",
		`create user billing, granted "read_servers", "send_messages on logs", "poll_messages on shop/Orders.v2"`,
		"create user by-certificate, inactive, with no usable password")

	billing := a.Client(client.Credentials("billing", "hush-1"))
	_, err := billing.Status(t.Context())
	a.expect("a granted right", err, nil)
	_, err = billing.Users(t.Context())
	a.expect("another", err, wire.StatusUnauthorized)
	user, err := a.Client().User(t.Context(), "billing")
	a.expect("reading the user", err, nil)
	want := wire.Permissions{Global: wire.ReadServers, Streams: []wire.StreamPermissions{
		{ID: 0, Topics: []wire.TopicPermissions{{ID: 0, Rights: wire.PollMessages}}}, {ID: 1, Rights: wire.SendMessages},
	}}
	if got := fmt.Sprint(*user.Permissions); got != fmt.Sprint(want) {
		t.Errorf("its permissions are %s, not %v", got, want)
	}

	t.Setenv("BILLING_PASSWORD", "hush-2")
	a.makes(file, "", "change the password of user billing")
	a.expect("the old password", billing.Ping(t.Context()), wire.StatusInvalidCredentials)
	a.expect("the new one", a.Client(client.Credentials("billing", "hush-2")).Ping(t.Context()), nil)
}

func TestApplyUpdatesWhatItCanAndNamesTheRest(t *testing.T) {
	a := newApplier(t, brokertest.Configure(func(c *config.Config) { c.Topics.MaxTopicSize = 2 << 30 }))
	topic := func(settings ...string) string { return "topic \"s/t\" {\n" + strings.Join(settings, "\n") + "\n}\n" }
	a.makes(topic(`message_expiry = "1h"`), "", "create stream s", "create topic s/t with 1 partition, message_expiry = 1h0m0s")
	a.run(topic(`message_expiry = "60 min"`), "", 0, nil, "nothing to change")
	a.makes(topic(`max_topic_size = "3GiB"`), "", "update topic s/t: max_topic_size from 2GiB to 3GiB, message_expiry from 1h0m0s to unlimited")
	a.run(topic(), "", 1, nil, "will not return max_topic_size of topic s/t from 3GiB to the default of 2GiB")
	a.run(topic(`max_topic_size = "1MiB"`)+`topic "s/small" { max_topic_size = "1MiB" }`, "", 1, nil,
		"cannot update topic s/t: its max_topic_size of 1MiB is below", "cannot create topic s/small")
	a.run(topic(`max_topic_size = "4GiB"`, `durability = "replicated"`, `segment_size = "1MiB"`)+`
		user "galgo" { password = "hush" }
		user "ann" { grants = ["read_topics on s/t", "read_topics on s/typo"] }`, "", 1,
		[]string{"update topic s/t: max_topic_size from 3GiB to 4GiB", `create user ann, with no usable password, granted "read_topics on s/t"`},
		"cannot change durability of topic s/t from persisted to replicated", "cannot change segment_size", "it is the root user", `"read_topics on s/typo": there will be no such`)
	a.makes("user \"ann\" {\nactive = false\ngrants = [\"send_messages on s\"]\n}", "",
		"deactivate user ann", `update user ann: grant "send_messages on s"; revoke "read_topics on s/t"`)
	a.makes(`user "ann" { password = "hush" }`, "", `update user ann: revoke "send_messages on s"`, "change the password of user ann", "activate user ann")
}

func TestApplyAcceptsTheBrokersFloorOnDurability(t *testing.T) {
	newApplier(t, brokertest.Configure(func(c *config.Config) { c.Topics.MinDurability = "persisted" })).
		makes(`topic "s/t" { durability = "replicated" }`, "", "create stream s", "create topic s/t with 1 partition, durability = replicated")
}

func TestApplyDeletesAndResizesOnlyWhenTold(t *testing.T) {
	a := newApplier(t)
	const others = "\ntopic \"s/old\" {}\nstream \"old\" {}\nuser \"old\" {}"
	sized := func(partitions int) string { return fmt.Sprintf(`topic "s/t" { partitions = %d }`, partitions) }
	a.makes(sized(2)+others, "", "create stream s", "create topic s/t with 2 partitions", "create topic s/old with 1 partition", "create stream old", "create user old, with no usable password")
	a.run(`topic "s/t" {}`, "--resize", 0, nil, "nothing to change")

	a.run(sized(3)+others, "--prune", 1, nil, "from 2 to 3 without --resize")
	a.makes(sized(3), "--resize", "change the partitions of topic s/t from 2 to 3")
	a.run(sized(1), "--resize", 1, nil, "without both --resize and --prune=topics")
	a.run(sized(1)+others+"\nstream \"new\" {}", "--resize --prune=topics", 2, nil, "from 3 to 1", "add --yes")
	a.makes(sized(1)+others, "--resize --prune=topics --yes", "change the partitions of topic s/t from 3 to 1, deleting the messages of the highest")

	a.run("", "--prune", 1, nil, "has no stream, topic or user block")
	a.run(sized(1)+"\nstrem \"old\" {}", "--prune", 1, nil, "galgo.hcl:2:1", `did you mean "stream"`)
	a.run(sized(1), "--prune=all", 2, nil, "--prune takes")
	a.makes(sized(1), "--prune=users --yes", "delete user old")
	a.makes(sized(1), "--prune --yes", "delete topic s/old, with 0 messages", "delete stream old, with 0 topics and 0 messages")
}

func TestApplyAsksBeforeItLowersARetentionLimit(t *testing.T) {
	a := newApplier(t)
	a.makes(`topic "s/t" {}`, "", "create stream s", "create topic s/t with 1 partition")
	for _, c := range []struct{ setting, change string }{
		{`message_expiry = "30m"`, "message_expiry from unlimited to 30m0s"},
		{`max_topic_size = "4GiB"`, "max_topic_size from unlimited to 4GiB, message_expiry from 30m0s to unlimited"},
		{`max_topic_size = "3GiB"`, "max_topic_size from 4GiB to 3GiB"},
	} {
		file := `topic "s/t" { ` + c.setting + ` }`
		a.run(file, "", 2, nil, c.change, "add --yes")
		a.makes(file, "--yes", "update topic s/t: "+c.change+", which drops the messages beyond that")
	}
}

func TestApplyNeverLocksOutItsUser(t *testing.T) {
	a := newApplier(t)
	deployer := func(settings ...string) string {
		return "user \"deployer\" {\n" + strings.Join(settings, "\n") + "\n}\n"
	}
	const grants = `grants = ["manage_users manage_streams"]`
	a.makes(deployer(grants, `password = "hush-1"`), "", `create user deployer, granted "manage_users manage_streams"`)
	a.user, a.password = "deployer", "hush-1"

	a.run(deployer(`grants = ["manage_streams"]`, "active = false"), "", 1, nil, `will not take "manage_users" from user deployer`, "will not deactivate user deployer")
	a.run(`stream "s" {}`, "--prune", 0, []string{"create stream s"}, "user deployer has no block, but stays")
	a.run("stream \"t\" {}\n"+`user "boss" { grants = ["manage_servers"] }`, "", 4, []string{"create stream t"}, "could not create user boss", "stopped after 1 of 2 changes")

	file := deployer(grants, `password = "hush-2"`) + `user "later" {}`
	a.run(file, "", 0, []string{
		"create user later, with no usable password",
		"change the password of user deployer, which is the one that applies: log in with the new one from then on",
	})
	a.password = "hush-2"
	a.run(file, "", 0, nil, "nothing to change")
}
