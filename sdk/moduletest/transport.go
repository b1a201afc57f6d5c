package moduletest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

var transportChecks = slices.Concat(
	inBothDialects("large messages", checkLargeMessages),
	inBothDialects("pipelining", checkPipelining),
	inBothDialects("split frames", checkSplitFrames),
	[]check{
		{"parked long poll", checkParkedPoll},
		{"bad frames", checkBadFrames},
		{"draining", checkDraining},
	},
)

func inBothDialects(name string, run func(*peer)) []check {
	in := func(dialect wire.Dialect) func(testing.TB, subject) {
		return func(t testing.TB, s subject) { run(s.login(t, s.start(t, s.factory), dialect).createTopic()) }
	}
	return []check{{name + " in 0.11", in(wire.V011)}, {name + " in 0.12", in(wire.V012)}}
}

// checkLargeMessages passes the sizes at which libraries stop by default.
func checkLargeMessages(p *peer) {
	for i, size := range []int{1, 70 << 10, 17 << 20} {
		payload := noise(byte(i), size)
		p.call("a large send", wire.CommandSend, sending(payload), nil)
		p.wantStored(uint64(i), payload)
	}
}

func checkPipelining(p *peer) {
	const count = 200
	sent, frames := map[uint64][]byte{}, [][]byte{}
	for i := range count {
		payload := noise(byte(i), 1+i*37)
		sent[p.header.Request] = payload
		frames = append(frames, p.frame(wire.CommandSend, sending(payload)))
	}
	p.write(frames...)
	p.wantEachStoredOnce(sent)
}

// wantEachStoredOnce takes the replies to sends, in any order, and reads back
// the whole partition. sent has their payloads by request number.
func (p *peer) wantEachStoredOnce(sent map[uint64][]byte) {
	p.t.Helper()
	stored := make([][]byte, len(sent))
	for range stored {
		var confirmed wire.Sent
		r := p.receive("one of several sends")
		p.decode(r, &confirmed)
		if sent[r.Request] == nil || len(confirmed) != 1 || confirmed[0].BaseOffset >= uint64(len(stored)) {
			p.t.Fatalf("an unexpected reply, to request %d: %+v", r.Request, confirmed)
		}
		stored[confirmed[0].BaseOffset] = sent[r.Request]
		delete(sent, r.Request)
	}
	p.wantStored(0, stored...)
}

// checkSplitFrames has cuts in headers and bodies, and several frames in a piece.
func checkSplitFrames(p *peer) {
	sent, pieces := map[uint64][]byte{}, [][]byte{}
	for _, size := range []int{1, 7, wire.HeaderSize - 1, wire.HeaderSize, wire.HeaderSize + 1, 1000, 1 << 20} {
		var frames []byte
		for range 3 {
			payload := noise(byte(len(sent)), 100)
			sent[p.header.Request] = payload
			frames = append(frames, p.frame(wire.CommandSend, sending(payload))...)
		}
		pieces = slices.AppendSeq(pieces, slices.Chunk(frames, size))
	}
	p.write(pieces...)
	p.wantEachStoredOnce(sent)
}

func checkParkedPoll(t testing.TB, s subject) {
	broker := s.start(t, s.factory)
	p := s.login(t, broker, wire.V012).createTopic()
	parked, payload := p.park(), noise(0, 100)
	s.login(t, broker, wire.V012).call("another client's ping", wire.CommandPing, nil, nil)

	p.write(p.frame(wire.CommandSend, sending(payload)))
	woken, other := p.receive("a send behind a long poll"), p.receive("a long poll that a send has woken")
	if woken.Request != parked {
		woken = other
	}
	var polled wire.Polled
	p.decode(woken, &polled)
	p.wantPayloads(polled, payload)
}

func checkBadFrames(t testing.TB, s subject) {
	broker := s.start(t, s.factory)
	bystander := s.login(t, broker, wire.V012).createTopic()
	sized := func(size uint32) []byte {
		header := make([]byte, wire.HeaderSize)
		(&wire.RequestHeader{Size: size, Operation: wire.OperationRead, Code: uint32(wire.CommandPing)}).Put(header)
		return header
	}
	s.connect(t, broker, wire.V012).write(sized(wire.HeaderSize + 100)) // and stalls
	for i, bad := range [][]byte{bytes.Repeat([]byte("GET / \r\n"), 100), sized(1), sized(wire.MaxRequestSize + 1)} {
		offender := s.login(t, broker, wire.V012)
		offender.write(bad)
		if r, err := offender.next(); errors.Is(err, errSilence) || err == nil && r.err == nil {
			t.Fatalf("bad frame %d was neither refused nor ended its connection", i)
		}
		offender.leave()
		payload := noise(byte(i), 100)
		bystander.call("a send after another client's bad frame", wire.CommandSend, sending(payload), nil)
		bystander.wantStored(uint64(i), payload)
	}
	s.login(t, broker, wire.V011)
	bystander.call("a last ping", wire.CommandPing, nil, nil)
}

// checkDraining has a request under way, and two clients that never leave.
func checkDraining(t testing.TB, s subject) {
	broker := s.start(t, s.factory)
	waiting := s.login(t, broker, wire.V012).createTopic()
	idle, stranger := s.login(t, broker, wire.V011), s.connect(t, broker, wire.V012)
	stranger.call("a ping before the login", wire.CommandPing, nil, nil)
	parked := waiting.park()

	var answer reply
	var lost error
	s.succeed(t, "Stop with clients connected", func(ctx context.Context) error {
		stopped := make(chan error, 1)
		go func() { stopped <- broker.Stop(ctx) }()
		answer, lost = waiting.next()
		return <-stopped
	})
	if lost != nil || answer.Request != parked {
		t.Fatalf("Stop did not answer the request under way: %v", lost)
	}
	for _, p := range []*peer{waiting, idle, stranger} {
		if _, err := p.next(); err == nil || errors.Is(err, errSilence) {
			t.Errorf("a connection outlasted Stop")
		}
	}
}
