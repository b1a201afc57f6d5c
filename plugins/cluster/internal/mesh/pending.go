package mesh

import (
	"net"
	"slices"
	"sync"
)

// The bounds on handshakes under way. The first few need no share of the
// clients' descriptors, so that clients cannot keep a peer out.
const (
	freePending = 8
	maxPending  = 512
)

// pendingSet ends the oldest handshake to make room for another, so that
// connections which say nothing cannot keep a peer out.
type pendingSet struct {
	mu      sync.Mutex
	sockets []net.Conn
	// counted has a release for each socket beyond the free ones.
	counted []func()
}

func (p *pendingSet) add(socket net.Conn, count func() (release func(), err error)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.sockets) >= freePending && !p.grow(count) {
		p.sockets[0].Close()
		p.sockets = slices.Delete(p.sockets, 0, 1)
	}
	p.sockets = append(p.sockets, socket)
}

func (p *pendingSet) grow(count func() (release func(), err error)) bool {
	if len(p.sockets) == maxPending {
		return false
	}
	release, err := count()
	if err == nil {
		p.counted = append(p.counted, release)
	}
	return err == nil
}

func (p *pendingSet) remove(socket net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.Index(p.sockets, socket)
	if at < 0 {
		return
	}
	p.sockets = slices.Delete(p.sockets, at, at+1)
	if last := len(p.counted) - 1; last >= 0 {
		p.counted[last]()
		p.counted = p.counted[:last]
	}
}
