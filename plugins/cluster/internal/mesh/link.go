package mesh

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

var (
	errUnknownNode = errors.New("neither the roster nor the catalog has its address")
	errSilent      = errors.New("it has stopped answering")
	errHungUp      = errors.New("it closed the connection")
)

// link is all that there is between this node and one peer.
type link struct {
	mesh  *Mesh
	name  string
	queue queue
	// called is signalled when the peer has dialled us, which shows that it is up.
	called chan struct{}
	open   context.Context
	close  context.CancelFunc

	mu sync.Mutex
	// latest is the peer's last proved hello.
	latest hello
	// alive ends, and every stream with it, when the peer falls silent or restarts.
	alive   context.Context
	bury    context.CancelFunc
	inbound *inbound
	// dialProblem is why the last connection to the peer failed.
	dialProblem error
	// turnedAway is why a connection from it was refused, at turnedAwayAt.
	turnedAway   refusal
	turnedAwayAt time.Time
	lastUsed     time.Time
}

func newLink(m *Mesh, name string) *link {
	l := &link{mesh: m, name: name, called: make(chan struct{}, 1), lastUsed: time.Now()}
	l.queue.filled = make(chan struct{}, 1)
	l.open, l.close = context.WithCancel(m.open)
	l.alive, l.bury = context.WithCancel(l.open)
	return l
}

// met records a hello, and returns the lifetime of the process that wrote it.
func (l *link) met(other hello) context.Context {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest.Process != "" && l.latest.Process != other.Process {
		l.renew()
	}
	l.latest, l.lastUsed = other, time.Now()
	return l.alive
}

// presumeDead ends the connections that share alive.
func (l *link) presumeDead(alive context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.alive == alive {
		l.renew()
	}
}

func (l *link) renew() {
	l.bury()
	l.alive, l.bury = context.WithCancel(l.open)
}

// retire ends the link, unless the peer still talks to us.
func (l *link) retire() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inbound != nil || time.Since(l.lastUsed) < l.mesh.Patience {
		return false
	}
	l.close()
	return true
}

func (l *link) describe() Peer {
	connected := l.queue.isOpen()
	l.mu.Lock()
	defer l.mu.Unlock()
	peer := Peer{Connected: connected, Version: l.latest.Version, Levels: l.latest.levels()}
	problem := l.dialProblem
	// A node that is refused keeps trying, so an old refusal has been dealt with.
	if _, refused := errors.AsType[refusal](problem); !refused && l.turnedAway != "" && time.Since(l.turnedAwayAt) < 3*maxPause {
		problem = l.turnedAway
	}
	if problem != nil {
		peer.Problem = problem.Error()
		_, peer.Refused = errors.AsType[refusal](problem)
	}
	return peer
}

// plainly words a connection's failure without its ports, which differ at each try.
func plainly(err error) error {
	switch failed, is := errors.AsType[*net.OpError](err); {
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return errSilent
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errHungUp
	case is:
		if call, is := errors.AsType[*os.SyscallError](failed.Err); is {
			return call.Err
		}
		return failed.Err
	}
	return err
}
