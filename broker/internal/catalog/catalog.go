// Package catalog is the broker's metadata: streams, topics, groups, sessions
// and the state of modules.
//
// It is a deterministic state machine over the kernel's catalog log. Only
// Apply and Restore change it, and they read no clock and do no I/O. Streams,
// topics and groups are published as an immutable [View], so the way of a
// message takes no lock. One lock guards sessions, modules' state and watchers.
// Commands and snapshots are JSON, and are part of the data format.
package catalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Catalog is safe for concurrent use.
type Catalog struct {
	view     atomic.Pointer[View]
	position atomic.Uint64

	mu       sync.RWMutex
	sessions map[uint64]*Session
	// byClient holds the sessions that further connections may bind to.
	byClient map[wire.ClientID]*Session
	modules  map[string]*moduleState
	last     Outcome
	changed  chan struct{}
	watchers map[chan struct{}]string
}

// New returns an empty catalog.
func New() *Catalog { return NewReplica("") }

// NewReplica returns an empty catalog for one node of a cluster.
func NewReplica(self string) *Catalog {
	c := &Catalog{
		sessions: map[uint64]*Session{}, byClient: map[wire.ClientID]*Session{},
		modules: map[string]*moduleState{}, watchers: map[chan struct{}]string{},
	}
	c.view.Store(&View{self: self})
	return c
}

// View returns the streams as they are now.
func (c *Catalog) View() *View { return c.view.Load() }

// Position returns the index of the last command. A View that is taken
// afterwards is at least that new.
func (c *Catalog) Position() uint64 { return c.position.Load() }

// Assignment implements [core.Catalog].
func (c *Catalog) Assignment() core.Assignment {
	view := c.View()
	if view.self != "" {
		return (*share)(view)
	}
	return view
}

// LastOutcome returns what came of the last command. Call it from the Done of
// that command's request.
func (c *Catalog) LastOutcome() Outcome { return c.last }

// Apply implements [core.Catalog].
func (c *Catalog) Apply(index, time uint64, encoded []byte) error {
	if index <= c.Position() {
		return nil
	}
	var command Command
	if err := decode(encoded, &command); err != nil {
		return fmt.Errorf("cannot read command %d of the catalog, which a newer Galgo may have written: %w", index, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t := transaction{Catalog: c, next: *c.View(), outcome: Outcome{Op: index, Time: time}}
	t.run(&command)
	c.last = t.outcome
	c.publish(t.next.frozen(), index, t.superseded)
	return nil
}

// transaction is one command being applied. It refuses before it changes anything.
type transaction struct {
	*Catalog
	// next is the view in the making. It shares all that the command leaves alone.
	next       View
	outcome    Outcome
	superseded []*Group
}

func (t *transaction) run(command *Command) {
	if command.By == nil {
		t.outcome.Status = command.change()(t)
		return
	}
	session := t.sessions[command.By.Session]
	if session == nil {
		t.outcome.Status = wire.StatusUnauthenticated
		return
	}
	if first, settled := session.recall(command.By); settled {
		t.outcome = first
		return
	}
	t.outcome.Status = command.change()(t)
	if t.outcome.Status != wire.StatusNotAccepted {
		t.outcome.Recorded = true
		session.remember(command.By, t.outcome)
	}
}

func encode[T Command | snapshot](value *T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // these types always encode
	}
	return encoded
}

// decode refuses unknown fields: to skip one would lose it at the next snapshot.
func decode[T any](encoded []byte, value *T) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	return decoder.Decode(value)
}
