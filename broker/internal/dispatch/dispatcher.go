// Package dispatch answers requests. It has the one table of commands, and the
// one check of permissions, whichever module carried a request and in whichever
// dialect.
//
// A request is handled in plain, waiting style on the goroutine that read it.
// Just before it first waits, it yields the connection to another reader.
//
// The Dispatcher owns the list of clients, under its lock, and the count of the
// replies' memory. A Client owns its session, and a Request belongs to the
// goroutine that handles it. All that is durable belongs to the store.
package dispatch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/groups"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/broker/internal/retention"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/broker/internal/tiering"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Node is what the broker knows of itself.
type Node interface {
	Version() string
	Status() wire.NodeStatus
	// Port returns that of a listener that speaks scheme, or 0.
	Port(scheme string) uint16
	// Stats fills in the figures of the process and its machine.
	Stats(*wire.Stats)
	// Snapshot returns a diagnostic ZIP file.
	Snapshot(*wire.Snapshot) ([]byte, error)
	// Reload reads the settings again and applies them, for a client of the
	// module instance via. ctx ends when that begins to stop.
	Reload(ctx context.Context, via string) (wire.ReloadReport, error)
}

// Dispatcher serves all of a broker's clients. Its fields are set before the first.
type Dispatcher struct {
	Store     *store.Store
	Auths     sessions.Chain
	Policy    *options.Policy
	Groups    *groups.Coordinator
	Retention *retention.Keeper
	Tiers     *tiering.Tiers
	Metrics   *metrics.Registry
	Logger    hclog.Logger
	Node      Node
	// MaxClients is what the descriptor limit leaves after storage.
	MaxClients int
	// MemoryBudget is that of all requests in flight, and again of all unsent replies.
	MemoryBudget int
	// Early is set on a node of a cluster until its auth and tiering modules have
	// started. Its peers and its probes reach it before that, and clients must not.
	Early atomic.Bool

	// replyMemory is what unsent replies hold, and what reads under way may add to that.
	replyMemory atomic.Int64

	mu           sync.Mutex
	clients      map[uint32]*Client
	lastClientID uint32
	// extraSockets are the descriptors of handshakes, HTTP connections and further streams.
	extraSockets int
	turns        turns
}

var errTooManyClients = errors.New("too many connections for the limit on open files")

// Retired says why a node that has left its cluster serves nobody, and is nil on any other.
func (d *Dispatcher) Retired() error {
	if d.Store.Cluster == nil {
		return nil
	}
	return d.Store.Cluster.Retired()
}

// Connect admits a client, who must be closed.
func (d *Dispatcher) Connect(origin Origin) (*Client, error) {
	if why := d.Retired(); why != nil {
		return nil, why
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.clients)+d.extraSockets >= d.MaxClients {
		d.Metrics.Hit(metrics.Connections)
		return nil, errTooManyClients
	}
	if d.clients == nil {
		d.clients = map[uint32]*Client{}
	}
	for d.lastClientID++; d.lastClientID == 0 || d.clients[d.lastClientID] != nil; {
		d.lastClientID++
	}
	c := newClient(d, d.lastClientID, origin)
	d.clients[c.id] = c
	return c, nil
}

// spareSockets let health probes reach a broker that has all the clients it can take.
const spareSockets = 8

// CountSocket counts a descriptor that may be a probe's as a connection, until release.
func (d *Dispatcher) CountSocket() (release func(), err error) {
	return d.countWithin(d.MaxClients + spareSockets)
}

// CountStream counts the descriptor of a client's further stream as a connection, until release.
func (d *Dispatcher) CountStream() (release func(), err error) { return d.countWithin(d.MaxClients) }

func (d *Dispatcher) countWithin(limit int) (release func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.clients)+d.extraSockets >= limit {
		d.Metrics.Hit(metrics.Connections)
		return nil, errTooManyClients
	}
	d.extraSockets++
	return sync.OnceFunc(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.extraSockets--
	}), nil
}

// ClientCount returns the number of open connections.
func (d *Dispatcher) ClientCount() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.clients)
}

func (d *Dispatcher) client(id uint32) *Client {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.clients[id]
}

func (d *Dispatcher) allClients() []*Client {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.SortedFunc(maps.Values(d.clients), func(a, b *Client) int { return int(a.id) - int(b.id) })
}
