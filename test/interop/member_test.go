//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

const groupName = "billing"

// member is a process that runs one client's high-level group consumer.
//
// Its arguments are a URL, a stream, a topic, a group and, for Python, an
// optional mode. Each line of its input is how many milliseconds a message takes
// from then on; it joins after the first, and leaves at the end. It prints an
// event as it takes up each message.
type member struct {
	client, name string
	id           uint32
	// committed is where the group stood in each partition just before the
	// member was killed. It is nil for any other member.
	committed []wire.PartitionLag

	cmd   *exec.Cmd
	input io.WriteCloser
	// ended is closed once all its events are in.
	ended chan struct{}
}

// event is a message that a member has processed, or an error that its SDK gave it.
type event struct {
	Partition uint32 `json:"partition"`
	Offset    uint64 `json:"offset"`
	Payload   string `json:"payload"`
	Error     string `json:"error,omitempty"`

	by *member
}

// group is a consumer group on the default topic, and all that its members report.
type group struct {
	t     *testing.T
	addr  string
	admin *client.Client
	// live holds the members that have not left or been killed, by id.
	live   map[uint32]*member
	joined int
	// settled holds each partition's owner when the group last settled.
	settled []*member

	mu     sync.Mutex
	events []event
}

func newGroup(t *testing.T, broker *galgotest.Broker) *group {
	t.Helper()
	return &group{t: t, addr: broker.Addr, admin: goClient(t, broker.Addr), live: map[uint32]*member{}}
}

// join starts a member and waits until the broker lists it. The first one's SDK
// creates the group.
func (g *group) join(name string, pause time.Duration, mode ...string) *member {
	g.t.Helper()
	g.joined++
	m := &member{client: name, name: fmt.Sprintf("%s#%d", name, g.joined), ended: make(chan struct{})}
	m.cmd = program(g.t, members[name], g.addr, password, append([]string{defaultStream, defaultTopic, groupName}, mode...)...)
	output, err := m.cmd.StdoutPipe()
	check(g.t, err)
	m.input, err = m.cmd.StdinPipe()
	check(g.t, err)
	check(g.t, m.cmd.Start())
	go g.collect(m, json.NewDecoder(output))
	g.t.Cleanup(func() {
		_ = m.cmd.Process.Kill()
		_ = m.wait()
	})
	g.pace(m, pause)

	g.await(m.name+" has joined", func() bool {
		details, _ := g.admin.Group(g.t.Context(), defaultStream, defaultTopic, groupName) // it may not exist yet
		for _, listed := range details.Members {
			if g.live[listed.ID] == nil {
				m.id, g.live[listed.ID] = listed.ID, m
				return true
			}
		}
		return false
	})
	return m
}

func (g *group) collect(m *member, events *json.Decoder) {
	defer close(m.ended)
	for {
		e := event{by: m}
		if events.Decode(&e) != nil {
			return
		}
		g.mu.Lock()
		g.events = append(g.events, e)
		g.mu.Unlock()
	}
}

func (m *member) wait() error {
	<-m.ended
	return m.cmd.Wait()
}

func (g *group) pace(m *member, pause time.Duration) {
	g.t.Helper()
	_, err := fmt.Fprintln(m.input, pause.Milliseconds())
	check(g.t, err)
}

func (g *group) leave(m *member) {
	g.t.Helper()
	check(g.t, m.input.Close())
	defer time.AfterFunc(galgotest.Patience, func() { _ = m.cmd.Process.Kill() }).Stop()
	if err := m.wait(); err != nil {
		g.t.Fatalf("%s failed to leave: %v", m.name, err)
	}
	delete(g.live, m.id)
}

// kill freezes the member first, to see what it had committed.
func (g *group) kill(m *member) {
	g.t.Helper()
	check(g.t, m.cmd.Process.Signal(syscall.SIGSTOP))
	m.committed = g.lag()
	check(g.t, m.cmd.Process.Kill())
	_ = m.wait()
	delete(g.live, m.id)
}

func (g *group) lag() []wire.PartitionLag {
	g.t.Helper()
	lag, err := g.admin.GroupLag(g.t.Context(), defaultStream, defaultTopic, groupName)
	check(g.t, err)
	return lag.Partitions
}

// awaitNoLag waits for as long as the group makes progress.
func (g *group) awaitNoLag() {
	g.t.Helper()
	total := func() (sum uint64) {
		for _, p := range g.lag() {
			sum += p.Lag
		}
		return sum
	}
	for left := total(); left > 0; left = total() {
		g.await("more is committed", func() bool { return total()+min(left, 1000) <= left })
	}
}

func (g *group) metric(name string) int {
	g.t.Helper()
	status, err := g.admin.Status(g.t.Context())
	check(g.t, err)
	return int(status.Metrics[name])
}

// seen returns the events so far. Those of one member are in order.
func (g *group) seen() []event {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clip(g.events)
}

// await polls, since a broker announces no change in a group.
func (g *group) await(what string, done func() bool) {
	g.t.Helper()
	ticker, timeout := time.NewTicker(20*time.Millisecond), time.After(galgotest.Patience)
	defer ticker.Stop()
	for !done() {
		for _, m := range g.live {
			select {
			case <-m.ended:
				g.t.Fatalf("waiting until %s: %s ended by itself: %v", what, m.name, m.wait())
			default:
			}
		}
		select {
		case <-ticker.C:
		case <-timeout:
			seen := g.seen()
			lag, _ := json.Marshal(g.lag())
			g.t.Fatalf("gave up waiting until %s\nlag: %s\nlast events: %+v", what, lag, seen[max(len(seen)-5, 0):])
		}
	}
}
