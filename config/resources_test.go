package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/config"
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
		Users: []config.User{{Name: "ann", Password: "hush", Active: true, Grants: []config.Grant{
			{Place: config.Place{Stream: "Shop EU", Topic: "d/e"}, Rights: uint32(wire.ReadTopics | wire.PollMessages)}, {Rights: uint32(wire.ReadUsers)},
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
		`user "ann" { grants = ["poll_mesages"] }`:          `did you mean "poll_messages"`,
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
