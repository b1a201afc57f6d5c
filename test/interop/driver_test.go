//go:build interop

package interop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// The clients, by name.
const python, rust, ours = "python", "rust", "go"

const password = "interop-password"

// request is one call to a driver. Each op reads only the fields that it needs.
type request struct {
	Op string `json:"op"`
	// Stream, Topic and Consumer have defaults.
	Stream   string `json:"stream"`
	Topic    string `json:"topic"`
	Consumer string `json:"consumer"`

	Username string `json:"username"`
	Password string `json:"password"`

	Partitions uint32 `json:"partitions"`
	// Key or Balanced, if set, picks the partition of a send.
	Partition uint32 `json:"partition"`
	Key       string `json:"key"`
	Balanced  bool   `json:"balanced"`
	// Background opens a producer that queues its sends.
	Background bool      `json:"background"`
	Messages   []message `json:"messages,omitempty"`
	// From is "first", "last" or "next". Without it, a read starts at Offset.
	From       string `json:"from"`
	Offset     uint64 `json:"offset"`
	Count      int    `json:"count"`
	AutoCommit bool   `json:"auto_commit"`
}

type reply struct {
	Error string
	// Names and Counts are nil if the stream or topic is missing.
	Names []string
	// Counts holds the number of messages in each partition.
	Counts    []uint64
	Partition uint32
	// Offset is where a send landed, or a stored offset if there is one.
	Offset   *uint64
	Messages []message
}

type message struct {
	Offset  uint64 `json:"offset"`
	Payload string `json:"payload"`
	// Headers is in order of key.
	Headers []header `json:"headers,omitempty"`
}

// header has a text or a number.
type header struct {
	Key    string `json:"key"`
	Text   string `json:"text,omitempty"`
	Number uint32 `json:"number,omitempty"`
}

// driver is one session of one client. Its calls alternate: start, then finish.
// Those two may be made outside the test's goroutine.
type driver struct {
	t      *testing.T
	name   string
	start  func(request)
	finish func() reply
}

// connect returns a driver that has logged in as the root user.
func connect(t *testing.T, name, addr string) *driver {
	t.Helper()
	if name == ours {
		return goDriver(t, addr)
	}
	d := launch(t, name, addr, password)
	d.do(request{Op: "connect"})
	if strings.HasPrefix(addr, "iggy+http:") { // where the SDKs ignore a connection string's credentials
		d.do(request{Op: "login", Username: galgotest.RootUser, Password: password})
	}
	return d
}

// launch starts an outside client's driver, which has yet to connect.
func launch(t *testing.T, name, addr, password string) *driver {
	t.Helper()
	cmd := program(t, drivers[name], addr, password)
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	kill := func() { _ = cmd.Process.Kill() }
	t.Cleanup(func() {
		kill()
		_ = cmd.Wait()
	})

	requests, replies := json.NewEncoder(stdin), json.NewDecoder(stdout)
	return &driver{
		t: t, name: name,
		start: func(r request) { _ = requests.Encode(withDefaults(r)) }, // finish reports a dead driver
		finish: func() (r reply) {
			t.Helper()
			defer time.AfterFunc(galgotest.Patience, kill).Stop()
			if err := replies.Decode(&r); err != nil {
				t.Errorf("the %s driver hung or died: %v", name, err)
				r.Error = "no reply"
			}
			return r
		},
	}
}

// program returns command with the broker's URL and args added, not yet started.
// addr is a TCP host and port, or a whole connection string without credentials.
func program(t *testing.T, command []string, addr, password string, args ...string) *exec.Cmd {
	t.Helper()
	scheme, rest, whole := strings.Cut(addr, "://")
	if !whole {
		scheme, rest = "iggy", addr
	}
	url := fmt.Sprintf("%s://%s:%s@%s", scheme, galgotest.RootUser, password, rest)
	cmd := galgotest.NewHome(t).Program(command[0], slices.Concat(command[1:], []string{url}, args)...)
	cmd.Stderr = t.Output()
	return cmd
}

const defaultStream, defaultTopic = "orders", "created"

func withDefaults(r request) request {
	r.Stream, r.Topic, r.Consumer = cmp.Or(r.Stream, defaultStream), cmp.Or(r.Topic, defaultTopic), cmp.Or(r.Consumer, "reader")
	return r
}

// do makes a call that must succeed.
func (d *driver) do(r request) reply {
	d.t.Helper()
	d.start(r)
	return d.succeed(r.Op)
}

// succeed finishes a call that must succeed.
func (d *driver) succeed(op string) reply {
	d.t.Helper()
	got := d.finish()
	if got.Error != "" {
		d.t.Fatalf("%s: %s: %s", d.name, op, got.Error)
	}
	return got
}

// refused makes a call that must fail with an error that mentions want.
func (d *driver) refused(r request, want string) {
	d.t.Helper()
	d.start(r)
	if got := d.finish(); !strings.Contains(strings.ToLower(got.Error), want) {
		d.t.Fatalf("%s: %s gave the error %q, want one with %q", d.name, r.Op, got.Error, want)
	}
}
