package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
)

// accept outlasts every error but Close: the usual one, a lack of descriptors, passes.
func (m *Mesh) accept(listener net.Listener) {
	pause := minPause
	for {
		socket, err := listener.Accept()
		if err == nil {
			pause = minPause
			m.pending.add(socket, m.CountSocket)
			m.running.Go(func() { m.serve(socket) })
			continue
		}
		if m.open.Err() == nil && pause == minPause {
			m.Logger.Error("cannot accept peers; will keep trying", "error", err)
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, maxPause)
		case <-m.open.Done():
			return
		}
	}
}

func (m *Mesh) serve(socket net.Conn) {
	defer socket.Close()
	h, err := m.shake(m.open, socket, (*handshake).answer)
	m.pending.remove(socket)
	if err != nil {
		if why, refused := errors.AsType[refusal](err); refused {
			m.turnAway(h, why)
		}
		return
	}
	l, err := m.ensureLink(h.other.From, true)
	if err != nil {
		return
	}
	alive := l.met(h.other)
	defer context.AfterFunc(alive, func() { socket.Close() })()
	if h.other.Purpose == forStream {
		m.node.Serve(l.name, h.conn)
	} else if err := l.read(h.conn, socket); errors.Is(plainly(err), errSilent) {
		l.presumeDead(alive)
	} else if m.open.Err() == nil {
		m.Logger.Debug("a peer's connection ended", "peer", l.name, "cause", err)
	}
}

func (m *Mesh) turnAway(h *handshake, why refusal) {
	m.Refused.Add(1)
	host, _, _ := net.SplitHostPort(h.conn.RemoteAddr().String())
	who := host
	if l := m.link(h.other.From); l != nil {
		who = l.name
		l.mu.Lock()
		// Anyone can claim a name, so that alone casts no doubt on a peer that is connected.
		if h.proved || l.inbound == nil {
			l.turnedAway, l.turnedAwayAt = why, time.Now()
		}
		if h.proved && l.inbound == nil {
			l.latest.Version, l.latest.MinLevel, l.latest.MaxLevel = h.other.Version, h.other.MinLevel, h.other.MaxLevel
		}
		l.mu.Unlock()
	}
	if m.firstTime(who, string(why)) {
		m.Logger.Error("refused a connection to the peer port", "from", host, "peer", fmt.Sprintf("%.64s", h.other.From), "cause", why)
	}
}

// inbound is the connection that carries a peer's messages to us.
type inbound struct {
	socket net.Conn
	ended  chan struct{}
}

// read delivers messages, once the peer's older connection can deliver no more.
func (l *link) read(conn, socket net.Conn) error {
	current := &inbound{socket, make(chan struct{})}
	l.mu.Lock()
	older := l.inbound
	l.inbound, l.turnedAway = current, ""
	l.mu.Unlock()
	if older != nil {
		older.socket.Close()
		<-older.ended
	}
	defer func() {
		l.mesh.node.Disconnected(l.name)
		l.mu.Lock()
		if l.inbound == current {
			l.inbound = nil
		}
		l.mu.Unlock()
		close(current.ended)
	}()
	signal(l.called)

	frames := newFrameReader(&pacedReader{mesh: l.mesh, conn: conn}, l.mesh.MaxMessage)
	for {
		switch body, note, err := frames.next(); {
		case err != nil:
			return err
		case !note:
			l.mesh.Received.Add(uint64(headerSize + len(body)))
			l.mesh.node.Receive(l.name, body)
		case !l.mesh.node.Admit(string(body)):
			// The next handshake tells both ends why.
			return errors.New("it has joined another cluster")
		}
	}
}

// pacedReader shows the writer that we read, and fails if nothing comes.
type pacedReader struct {
	mesh  *Mesh
	conn  net.Conn
	shown time.Time
}

func (r *pacedReader) Read(p []byte) (int, error) {
	if now := time.Now(); now.Sub(r.shown) >= r.mesh.beat() {
		r.shown = now
		_ = r.conn.SetDeadline(now.Add(r.mesh.Patience))
		// If this fails, what has arrived is still to be read, and the read fails after it.
		_, _ = r.conn.Write([]byte{0})
	}
	return r.conn.Read(p)
}
