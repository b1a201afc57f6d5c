package test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func TestReloadKeepsTheMixOfFileVariablesAndFlags(t *testing.T) {
	home := galgotest.NewHome(t)
	save := func(text string) { check(t, os.WriteFile(filepath.Join(home.Dir, "galgo.hcl"), []byte(text), 0o600)) }
	// Each value here but the first is beaten by a variable or a flag.
	const file = `topics {
	  durability   = "replicated"
	  segment_size = "2MiB"
	}
	auth "builtin" { root_password = "from the file" }
	transport "tcp" { listen = "127.0.0.1:1" }
	`
	save(file)
	cmd := home.Command("serve", "--config", "galgo.hcl", anyPort, "--set", "topics.segment_size=8MiB")
	cmd.Env = append(cmd.Env, "GALGO_ROOT_PASSWORD="+password, "GALGO_TOPICS_SEGMENT_SIZE=4MiB")
	server := start(t, cmd)
	addr := server.await(server.stderr, "listening on tcp://")
	reload := func() galgotest.Result { return home.Run("", "reload", "--addr", addr, "--password", password) }
	hangUp := func(marker string) string {
		check(t, server.Process.Signal(syscall.SIGHUP))
		return server.await(server.stderr, marker)
	}

	root, err := client.New(client.Seeds(addr), client.Credentials(galgotest.RootUser, password), client.RetryTimeout(0))
	check(t, err)
	defer root.Close()
	_, err = root.CreateStream(patient(t), "s")
	check(t, err)
	topics := 0
	state := func() string {
		topics++
		topic, err := root.CreateTopic(patient(t), "s", fmt.Sprint(topics), 1, nil)
		check(t, err)
		me, err := root.Me(patient(t))
		check(t, err)
		return fmt.Sprint("connection ", me.ID, " defaults ", topic.Derived)
	}
	before := state()

	hangUp("reloaded; nothing changed")
	succeeds(t, reload(), "nothing changed")
	save(strings.Replace(file, "replicated", "persisted", 1) + "log_lvl = \"debug\"\n")
	mentions(t, hangUp("[ERROR] galgo: reload: "), "galgo.hcl:7:", "log_lvl")
	if result := reload(); result.ExitCode != 1 {
		t.Errorf("a broken file: %+v", result)
	} else {
		mentions(t, result.Stderr, "galgo.hcl:7:", "nothing was changed")
	}
	if after := state(); after != before {
		t.Errorf("before: %s\n after: %s", before, after)
	}

	save(file + "log_level = \"debug\"\ndata_dir = \"elsewhere\"\n")
	succeeds(t, reload(), "applied log_level", "data_dir keeps its old value until the broker is restarted")
	home.Run("", "status", "--addr", addr, "--password", "wrong")
	server.await(server.stderr, "[DEBUG] galgo: refused a login")
}

func TestTheGeneratedPasswordFollowsAListener(t *testing.T) {
	home := galgotest.NewHome(t)
	listenAt := func(addr string) {
		check(t, os.WriteFile(filepath.Join(home.Dir, "galgo.hcl"), fmt.Appendf(nil, `transport "tcp" { listen = %q }`, addr), 0o600))
	}
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	listenAt("127.0.0.1:0")
	// Not the default directory, where a command would look without a pointer.
	server := start(t, home.Command("serve", "--config", "galgo.hcl", "--data-dir", t.TempDir()))
	first := server.await(server.stderr, "listening on tcp://")

	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	second := free.Addr().String()
	listenAt(second)
	check(t, free.Close())
	succeeds(t, home.Run("", "reload", "--addr", first), "restarted transport.tcp")
	server.await(server.stderr, "listening on tcp://"+second)
	mentions(t, succeeds(t, home.Run("", "status", "--addr", second)), second)
	pointers, err := filepath.Glob(filepath.Join(home.Dir, ".state", "galgo", "brokers", "*"))
	if err != nil || len(pointers) != 1 {
		t.Errorf("the pointers are %v: %v", pointers, err)
	}

	listenAt(taken.Addr().String())
	result := home.Run("", "reload", "--addr", second)
	if mentions(t, result.Stderr, taken.Addr().String(), "transport.tcp runs with its old settings again"); result.ExitCode != 1 {
		t.Errorf("a port that is taken: %+v", result)
	}
}
