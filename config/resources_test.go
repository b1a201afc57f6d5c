package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func loadResources(t *testing.T, files ...string) (config.Resources, error) {
	t.Helper()
	dir := t.TempDir()
	for i, text := range files {
		if err := os.WriteFile(filepath.Join(dir, string(rune('a'+i))+".hcl"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return config.LoadResources(config.Sources{File: dir, Environ: []string{"EMPTY=", "PASSWORD=hush"}})
}

func TestResourcesOfSeveralFilesAddUp(t *testing.T) {
	got, err := loadResources(t,
		"\uFEFFdata_dir = env(\"UNSET\")\r\nstream \"Shop EU\" {\r\n  topic \"a.b\" { partitions = 2 }\r\n}\r\n",
		"stream \"Shop EU\" {\n topic \"c\" {}\n}\n"+`topic "Shop EU/d/e" { message_expiry = "1s" }`,
		"user \"ann\" {\n password = env(\"PASSWORD\")\n"+`grants = [" read_topic,  poll_messages on Shop EU/d/e", "read_users"]`+"\n}")
	want := config.Resources{
		Streams: []config.Stream{{Name: "Shop EU", Topics: []config.Topic{{Name: "a.b", Partitions: 2}, {Name: "c"}, {Name: "d/e", MessageExpiry: 1e6}}}},
		Users: []config.User{{Name: "ann", Password: "hush", Active: true, Grants: []module.NamedGrant{
			{Stream: "Shop EU", Topic: "d/e", Rights: wire.ReadTopics | wire.PollMessages}, {Rights: wire.ReadUsers},
		}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEachMistakeInAResourceHasOneErrorWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		`stream {}`:                                         "with one name",
		`user = "ann"`:                                      "with one name",
		`stream "" {}`:                                      "1 to 255 bytes",
		`stream "a/b" {}`:                                   "has a slash",
		`stream "a " {}`:                                    "with a space",
		`stream "a" { partitions = 2 }`:                     "only topic blocks",
		`topic "t" {}`:                                      "STREAM/TOPIC",
		`topic "s/" {}`:                                     "1 to 255 bytes",
		`topic "first/t" {}`:                                "a.hcl:1:1 already",
		`topics "s/t" {}`:                                   `did you mean "topic"`,
		`users "ann" {}`:                                    `did you mean "user"`,
		`topic "s/t" { partition = 2 }`:                     `did you mean "partitions"`,
		`topic "s/t" { partitions = 0 }`:                    "from 1 to",
		`topic "s/t" { partitions = -1 }`:                   "partitions",
		`topic "s/t" { partitions = 4294967297 }`:           "partitions",
		`topic "s/t" { durability = "" }`:                   "durability",
		`topic "s/t" { segment_size = "1kB" }`:              "multiple of 512",
		`topic "s/t" { message_expiry = 7 }`:                "a duration",
		`user "al" {}`:                                      "3 to 50 bytes",
		`user "ann" { password = "" }`:                      "3 to 100 bytes",
		`user "ann" { password = env("EMPTY") }`:            "password",
		`user "ann" { password = env("UNSET") }`:            "UNSET",
		`user "ann" { password = 12345 }`:                   "double quotes",
		`user "ann" { grants = ["poll_mesages"] }`:          "read_topics, poll_messages",
		`user "ann" { grants = ["poll_messages on"] }`:      "write the rights",
		`user "ann" { grants = ["on s"] }`:                  "write the rights",
		`user "ann" { grants = ["poll_messages s/t"] }`:     "not a right",
		`user "ann" { grants = ["poll_messages on s/*"] }`:  "no patterns",
		`user "ann" { grants = ["manage_streams on s/t"] }`: "no meaning",
	} {
		_, err := loadResources(t, "topic \"first/t\" {}\n"+text)
		if err == nil || !strings.Contains(err.Error(), "a.hcl:2:") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: want %q, got %v", text, want, err)
		}
	}
}

func TestABrokerNeedsNoneOfItsUsersPasswords(t *testing.T) {
	const file = `user "ann" { password = env("UNSET") }
user "bob" { password = file("${env("EMPTY")}/nowhere") }
user "eve" { password = env("EMPTY") }
user "joe" { grants = ["read_users"] }
stream "s" {
  topic "t" { durability = env("UNSET") }
}
kernel { shards = env("SHARDS") }
`
	src := config.Sources{Environ: []string{"EMPTY=", "SHARDS=3"}}
	got, err := loadKinds(t, file, src)
	if err == nil {
		got, err = got.Resolve(allKinds...)
	}
	if err != nil || got.Kernel.Shards != 3 || len(got.Resources.Users) != 1 || len(got.Resources.Streams[0].Topics) != 0 {
		t.Fatalf("got %+v, %v", got, err)
	}
	var skipped []error
	for _, skip := range got.Resources.Skipped {
		skipped = append(skipped, errors.New(skip.String()))
	}
	wantLines(t, errors.Join(skipped...), "galgo.hcl:1:25: skipped user.ann.password: only `galgo apply` reads env(\"UNSET\")",
		"galgo.hcl:2:25: skipped user.bob.password", "galgo.hcl:3:25: skipped user.eve.password", "galgo.hcl:6:28: skipped stream.s.topic.t.durability")

	_, err = loadKinds(t, "user \"ann\" {\n password = env(\"UNSET\")\n grants = [\"admin\"]\n}", src)
	wantLines(t, err, "galgo.hcl:3:")
}
