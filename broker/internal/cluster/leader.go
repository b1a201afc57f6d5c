package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// HoldTime is how long a request waits for its log to have a leader.
	HoldTime = 4 * time.Second
	// callTime is how long another node may take to answer.
	callTime = 5 * time.Second
	// glanceTime is that for a question that has a fallback.
	glanceTime = time.Second
	// lagTime is how long a request waits for the local catalog to apply what
	// another node, or a client, has seen.
	lagTime = 2 * time.Second
)

// Leads says whether this node leads a log, and in which term.
func (n *Node) Leads(key core.Key) (term uint64, leads bool) {
	status, open := n.module.Status(key)
	return status.Term, open && status.Leader == n.Name
}

// Lacked returns the first record of a log led here that a running replica has yet to get, or 0.
func (n *Node) Lacked(key core.Key) uint64 {
	status, _ := n.module.Status(key)
	return status.Lacked
}

// Leadership is who leads a log. Leader is empty if nobody is known to.
type Leadership struct {
	Leader string
	Term   uint64
}

// hints remembers the leaders of the partitions that this node has no replica of.
type hints struct {
	mu    sync.Mutex
	known map[core.Key]Leadership
}

const maxHints = 1 << 17

func (h *hints) get(key core.Key) Leadership {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.known[key]
}

func (h *hints) set(key core.Key, to Leadership) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.known == nil || len(h.known) == maxHints {
		h.known = map[core.Key]Leadership{}
	}
	h.known[key] = to
}

// Locate returns who leads a log, by this node's replica or else by asking the others.
func (n *Node) Locate(key core.Key, beforeWait func()) Leadership {
	return n.locate(key, false, beforeWait)
}

// Guess is Locate, but content with what other nodes said earlier.
func (n *Node) Guess(key core.Key, beforeWait func()) Leadership {
	return n.locate(key, true, beforeWait)
}

func (n *Node) locate(key core.Key, trustHint bool, beforeWait func()) Leadership {
	// A replica that is still to be filled may not have heard from its leader.
	if status, open := n.module.Status(key); key == (core.Key{}) || open && (status.Leader != "" || status.CaughtUp) {
		return Leadership{status.Leader, status.Term}
	}
	if hint := n.hints.get(key); trustHint && hint.Leader != "" {
		return hint
	}
	beforeWait()
	var found Leadership
	if report := n.Survey([]core.Key{key})[0]; report.FromLeader {
		found = Leadership{report.Leader, report.Term}
	}
	n.hints.set(key, found)
	return found
}

// AwaitLeader is Locate, for a log that may be holding an election.
func (n *Node) AwaitLeader(ctx context.Context, key core.Key, beforeWait func()) (led Leadership, err error) {
	for began := time.Now(); ; {
		if led = n.Locate(key, beforeWait); led.Leader != "" {
			return led, nil
		}
		beforeWait()
		if time.Since(began) >= lagTime || !n.sleep(ctx, 10*time.Millisecond) {
			return led, wire.StatusNotAccepted
		}
	}
}

// Effect says what may be done about an attempt whose outcome is unknown.
type Effect uint8

// The effects of a request.
const (
	// Reads changes nothing.
	Reads Effect = iota
	// Repeatable is applied at most once, however often it is tried.
	Repeatable
	// Once must not be tried again.
	Once
)

// Errand is a request that only a log's leader can serve.
type Errand struct {
	Key    core.Key
	Effect Effect
	// Since is when it began to wait, if that was before now.
	Since time.Time
	// Among, unless 0, is how many partitions a write's own was picked from.
	Among int
	// BeforeWait, unless nil, is called before each wait.
	BeforeWait func()
}

// AtLeader makes attempts with whoever leads, until one gets an answer other than
// "not the leader" or HoldTime is over. After an attempt whose outcome is
// unknown, it never says that the request was refused.
func (n *Node) AtLeader(ctx context.Context, errand Errand, attempt func(leader string) error) error {
	if errand.BeforeWait == nil {
		errand.BeforeWait = func() {}
	}
	if errand.Since.IsZero() {
		errand.Since = time.Now()
	}
	unsure, trustHint := false, true
	for pause := time.Millisecond; ; pause, trustHint = min(2*pause, 50*time.Millisecond), false {
		var err error = wire.StatusNotPrimary
		if errand.Key != (core.Key{}) && n.Catalog.View().PlacementOf(errand.Key) == nil {
			err = wire.StatusWrongIncarnation
		} else if leader := n.locate(errand.Key, trustHint, errand.BeforeWait).Leader; leader != "" {
			if leader != n.Name {
				errand.BeforeWait()
				n.forwarded.Add(1)
			}
			err = attempt(leader)
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(err, wire.StatusOutcomeUnknown), errors.Is(err, relay.ErrNoReply):
			if unsure = errand.Effect != Reads; errand.Effect == Once {
				return wire.StatusOutcomeUnknown
			}
		case errors.Is(err, wire.StatusNotPrimary), errors.Is(err, relay.ErrNotSent):
		case unsure:
			return wire.StatusOutcomeUnknown
		default:
			return err
		}
		errand.BeforeWait()
		if time.Since(errand.Since) >= HoldTime || n.isLastToStop() || !n.sleep(ctx, pause) {
			if unsure {
				return wire.StatusOutcomeUnknown
			}
			return wire.StatusNotAccepted
		}
	}
}

// isLastToStop says that this node is stopping, and that those which stay can elect nobody.
func (n *Node) isLastToStop() bool {
	if !n.stopping.Load() {
		return false
	}
	voters, staying := n.currentMembers().catalog.Replicas, 1
	for _, peer := range n.module.Peers() {
		if peer.Up && !peer.Leaving && slices.Contains(voters, peer.Name) {
			staying++
		}
	}
	return staying <= len(voters)/2
}

func (n *Node) sleep(ctx context.Context, pause time.Duration) bool {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
	case <-n.life.Done():
	}
	return false
}

// Explain corrects the kernel's refusal for a partition that is live on other
// nodes, which it cannot tell from one that is gone.
func (n *Node) Explain(key core.Key, status wire.Status) wire.Status {
	placement := n.Catalog.View().PlacementOf(key)
	if placement != nil && (status == wire.StatusWrongIncarnation || status == wire.StatusNotAccepted && !placement.Holds(n.Name)) {
		return wire.StatusNotPrimary
	}
	return status
}

// Ask calls another node, once that has applied as much of the catalog as this one.
// wait is how much longer than usual it may take.
func Ask[A, Q any](ctx context.Context, n *Node, node string, wait time.Duration, call relay.Call[Q]) (A, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime+wait)
	defer cancel()
	call.Position = n.Catalog.Position()
	return relay.Ask[A](ctx, n.client, node, call)
}

// Tell calls every other member that is up, and names the members that did not confirm.
func Tell[Q any](n *Node, method relay.Method, fields Q) (silent []string) {
	var mu sync.Mutex
	var calls sync.WaitGroup
	roster := n.Catalog.View().Roster
	for _, peer := range n.module.Peers() {
		calls.Go(func() {
			if peer.Up && roster.Node(peer.Name) != nil {
				if _, err := Ask[struct{}](n.life, n, peer.Name, 0, relay.Call[Q]{Method: method, Fields: fields}); err == nil {
					return
				}
			}
			mu.Lock()
			defer mu.Unlock()
			silent = append(silent, peer.Name)
		})
	}
	calls.Wait()
	return silent
}
