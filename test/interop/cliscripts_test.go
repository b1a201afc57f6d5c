//go:build interop

package interop

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"
)

// Each script gets a new broker, and checks every change by a later read.
var scripts = map[string]func(*cli){
	"streams": streamScript, "topics": topicScript, "messages": messageScript, "segments": segmentScript,
	"offsets": offsetScript, "groups": groupScript, "users": userScript, "tokens": tokenScript,
	"node": nodeScript, "contexts": contextScript, "keyring": keyringScript,
}

// fill makes orders/created, with three messages in the second of two partitions.
func (c *cli) fill() {
	c.t.Helper()
	c.ok("stream create orders")
	c.ok("topic create orders created 2 none")
	c.ok("message send -p 1 orders created alpha beta gamma")
}

func streamScript(c *cli) {
	c.ok("stream list", "No streams found")
	c.fill()
	c.ok("stream create logs")
	c.fails("stream create logs", "already exists")
	c.ok("stream list", "|0|*|orders|*|3|1|", "|1|*|logs|0 B|0|0|")
	c.ok(c.either("stream update logs audit", "stream update logs --name audit"))
	c.ok("stream get 1", "|Stream name|audit|")
	c.ok("stream get logs", "not found")
	c.ok("stream get orders", "|Stream message count|3|", "|Stream topics count|1|")
	if c.old {
		c.ok("stream purge orders")
		c.ok("stream get orders", "|Stream message count|0|", "|Stream topics count|1|")
	} else {
		c.ok("stream get orders", "|Encryption source|none|")
		check(c.t, os.WriteFile(filepath.Join(c.broker.Home.Dir, "key"), []byte(strings.Repeat("A", 43)+"="), 0o600))
		c.fails("stream create --stream-key-file key secrets", "Caused by: .*(?i:encryption)")
	}
	c.ok("stream delete orders")
	c.fails("stream delete orders", "not found")
	c.ok("stream list", "|audit|", "!orders", "!secrets")
}

func topicScript(c *cli) {
	c.fill()
	c.ok("topic create --max-topic-size 2GiB --durability persisted --set segment_size=2MiB orders paid 3 gzip 7days")
	c.ok("topic get orders paid", "|Topic id|1|", "|Partitions count|3|", "|Compression|gzip|", "|Message expiry|7days|",
		"|Max topic size|2.15 GB|")
	if !c.old { // the older one shows no other options
		c.ok("topic get orders paid", "|durability|persisted|explicit|", "|segment_size|2097152|explicit|")
	}
	c.fails("topic create orders paid 1 none", "already exists")
	c.fails("topic create --set colour=red orders other 1 none", "Unsupported option key")
	c.ok(c.either("topic update -m 3GiB orders paid settled gzip 1h", "topic update orders paid --name settled -m 3GiB -e 1h"))
	c.ok("topic get orders 1", "|Topic name|settled|", "|Message expiry|1h|", "|Max topic size|3.22 GB|")
	if !c.old {
		c.ok("topic update orders settled --reset message_expiry")
		c.ok("topic get orders settled", "|Message expiry|unlimited|", "|Max topic size|3.22 GB|")
	}

	c.ok("partition create orders settled 4")
	c.ok("topic get orders settled", "|Partitions count|7|")
	c.ok("partition delete orders settled 2")
	c.fails("partition delete orders settled 6", "Invalid partitions count")
	c.ok("topic list orders", "|created|*|*|none|unlimited|3|2|", "|settled|*|*|gzip|*|0|5|")
	if c.old {
		c.ok("topic purge orders created")
		c.ok("topic get orders created", "|Topic message count|0|", "|Partitions count|2|")
	}
	c.ok("topic delete orders created")
	c.ok("topic get orders created", "not found")
	c.ok("topic list orders", "|settled|", "!|created|")
}

// row matches a polled message.
func row(offset int, payload string) string { return fmt.Sprintf("|%d|*|*|*|%s|", offset, payload) }

func messageScript(c *cli) {
	c.fill()
	c.reading("delta\nepsilon\n").ok("message send -p 1 -H city:string:Lima,attempt:uint32:7 orders created")
	c.ok("message poll --first -m 2 orders created 1", row(0, "alpha"), row(1, "beta"), "!gamma")
	c.ok("message poll --offset 2 orders created 1", row(2, "gamma"), "!beta", "!delta")
	c.ok("message poll --last -m 2 --show-headers orders created 1", row(3, "delta"), row(4, "epsilon"), "|Lima|", "|7|", "!gamma")
	c.ok("message poll --next -m 2 --auto-commit orders created 1", row(0, "alpha"), row(1, "beta"), "!gamma")
	c.ok("message poll --next -m 9 orders created 1", row(2, "gamma"), row(4, "epsilon"), "!beta")
	c.fails("message poll --first orders created 2", "not found")

	c.ok("message poll --first -m 9 --output-file saved orders created 1")
	c.ok("message send -p 0 --input-file saved orders created")
	c.ok("message poll --first -m 9 orders created 0", row(0, "alpha"), row(4, "epsilon"))
	c.ok("message send --message-key key orders created keyed") // its hash is even
	c.ok("message poll --last orders created 0", row(5, "keyed"))
	c.ok("message send orders created balanced")
	c.ok("topic get orders created", "|Topic message count|12|")
	if c.old {
		c.ok("message flush orders created 1")
		c.ok("message flush --fsync orders created 1")
		c.fails("message flush orders created 2", "not found")
	}
}

func segmentScript(c *cli) {
	c.ok("stream create orders")
	c.ok("topic create --set segment_size=1MiB orders created 1 none")
	for range 2 {
		c.reading(strings.Repeat(strings.Repeat("x", 1100)+"\n", 1000)).ok("message send -p 0 orders created")
	}
	c.ok("message send -p 0 orders created newest")
	c.ok("segment delete orders created 0 1")
	c.ok("topic get orders created", "|Topic message count|1001|")
	c.ok("segment delete orders created 0 9")
	c.ok("message poll --first orders created 0", row(2000, "newest"))
	c.fails("segment delete orders created 1 1", "not found")
}

func offsetScript(c *cli) {
	c.fill()
	c.ok("consumer-offset get reader orders created 1", "not found")
	c.ok("consumer-offset set reader orders created 1 1")
	c.fails("consumer-offset set reader orders created 1 3", "Invalid offset")
	c.ok("consumer-offset get reader orders created 1", "|Current offset|2|", "|Stored offset|1|")
	c.ok("message poll --next -m 9 --consumer reader orders created 1", row(2, "gamma"), "!beta")
	if !c.old {
		c.ok("consumer-group create orders created billing")
		c.ok("consumer-offset set --kind external-group billing orders created 1 99")
		c.ok("consumer-offset get --kind external-group billing orders created 1", "|Stored offset|99|")
		c.ok("consumer-offset get --kind consumer-group billing orders created 1", "not found")
	}
}

func groupScript(c *cli) {
	c.fill()
	c.ok("consumer-group create orders created billing")
	c.ok("consumer-group create orders created audit")
	c.fails("consumer-group create orders created audit", "already exists")
	g := newGroup(c.t, c.broker)
	g.join(ours, time.Millisecond)
	g.awaitNoLag()
	c.ok("consumer-group list orders created", "|0|billing|2|1|", "|1|audit|2|0|")
	c.ok("consumer-group get orders created billing", "|Members count|1|", "|0|2|0, 1|")
	c.ok("consumer-offset get --kind consumer-group billing orders created 1", "|Stored offset|2|")
	c.fails("consumer-offset set --kind consumer-group billing orders created 1 0", c.either("not found", "Caused by: .*own"))
	c.ok("consumer-group delete orders created audit")
	c.ok("consumer-group get orders created audit", "not found")
	c.fails("consumer-group delete orders created audit", "not found")
}

func userScript(c *cli) {
	c.fill()
	c.ok("user create -g read_servers -s 0#0:poll_messages ann first-secret")
	c.fails("user create ann other-secret", "already exists")
	c.ok("user list", "|0|*|active|galgo|", "|1|*|active|ann|")
	c.ok("user get ann", "|User ID|1|", "|Read Servers|true|", "|Manage Servers|false|", "(?s)|Stream: 0|.*|Topic: 0|.*|Poll Messages|true|")
	ann := c.as("-u ann -p first-secret")
	ann.ok("message poll --first orders created 1", row(0, "alpha"))
	ann.ok("stream list", "|orders|")
	ann.fails("message send -p 1 orders created delta", "Unauthorized")

	c.ok("user permissions -g send_messages ann")
	ann.ok("message send -p 1 orders created delta")
	ann.fails("message poll --first orders created 1", "Unauthorized")
	c.ok("user name ann anne")
	ann.fails("me", "Invalid credentials")
	c.fails("user password anne wrong-secret second-secret", "Invalid credentials")
	c.as("-u anne -p first-secret").ok("user password anne first-secret second-secret")
	anne := c.as("-u anne -p second-secret")
	anne.ok("me", "|User ID|1|")

	c.ok("user status anne inactive")
	c.ok("user get 1", "|Status|inactive|", "|Username|anne|")
	anne.fails("me", "Invalid credentials")
	c.ok("user delete anne")
	c.ok("user get anne", "not found")
	c.fails("user delete galgo", "Cannot delete user")
}

func tokenScript(c *cli) {
	created := c.ok("pat create deploy 1day", `Token: \S{68}\n`)
	holder := c.as("--token " + regexp.MustCompile(`Token: (\S*)`).FindStringSubmatch(created)[1])
	holder.ok("me", "|User ID|0|")
	c.ok("pat create forever")
	c.fails("pat create forever", "already exists")
	c.ok("pat list", `|deploy|\d{4}-`, "|forever|unlimited|")
	c.fails("pat delete deploy", "No default store")
	c.ok("pat list", "|forever|", "!deploy")
	holder.fails("me", "Invalid personal access token")
}

func nodeScript(c *cli) {
	c.fill()
	c.as("").ok("ping -c 2", "sequence id: +2")
	c.ok("me", "|User ID|0|", "|Address|127.0.0.1:", "|Transport|TCP|")
	c.ok("stats", fmt.Sprintf("|Iggy Server PID|%d|", c.broker.PID()), "|Streams Count|1|", "|Partitions Count|2|", "|Message Count|3|")
	c.ok("cluster metadata", "single-node", "|galgo|"+strings.ReplaceAll(c.broker.Addr, ":", "|")+"|0|0|0|leader|healthy|")
	c.ok("options topic", "|message_expiry|", "|durability|string|persisted|")
	c.ok("options stream", c.either("no options", "|encryption_key|"))
	c.ok("options user", c.either("no options", "|username|"))

	other, err := goClient(c.t, c.broker.Addr).Me(c.t.Context())
	check(c.t, err)
	c.ok("client list", fmt.Sprintf("|%d|0|%s|TCP|0|", other.ID, other.Address))
	c.ok(fmt.Sprint("client get ", other.ID), "|Address|"+other.Address+"|")
	c.ok("client get 9999", "not found")

	c.ok("snapshot --compression deflated --snapshot-types test server_config --out-dir .")
	paths, _ := filepath.Glob(filepath.Join(c.broker.Home.Dir, "snapshot_*.zip"))
	wantEqual(c.t, "snapshots", len(paths), 1)
	archive, err := zip.OpenReader(paths[0])
	check(c.t, err)
	defer archive.Close()
	wantEqual(c.t, "files in the snapshot", len(archive.File), 2)
	file, err := archive.Open("test.txt")
	check(c.t, err)
	text, err := io.ReadAll(file)
	check(c.t, err)
	wantEqual(c.t, "test.txt", string(text), "test\n")
	if !c.old {
		c.fails("metadata changes", "Feature is unavailable")
	}
}

// Contexts are the CLI's own files. They reach the broker only by what they hold.
func contextScript(c *cli) {
	c = c.as("")
	c.ok("context create work -u galgo -p " + password)
	c.fails("me", "(?i)credentials")
	c.ok("context use work")
	c.ok("context list", `|work\*|`)
	c.ok("context show work", "|galgo|")
	c.ok("me", "|User ID|0|")
	c.ok("context delete work")
	c.ok("context list", "!work")
}

// Without a keyring, login gets as far as asking the broker for its token, and
// the other two find that there is no saved session.
func keyringScript(c *cli) {
	if runtime.GOOS != "linux" {
		c.t.Skip("the CLI would reach this system's own keyring")
	}
	c.fails("login 1h", "Failed to connect to address .*no-keyring")
	c.ok("pat list", "|iggy-cli-session|")
	c.ok("session status", "|Session Active|No|")
	c.ok("logout", "logged out")
}
