package dispatch_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAMalformedFrameGetsAnErrorAndHarmsNobodyElse(t *testing.T) {
	b := brokertest.Start(t)
	other := root(t, b, wire.V012).withTopic(1)
	for name, spoil := range map[string]func(frame []byte){
		"shorter than a header": func(frame []byte) { binary.LittleEndian.PutUint32(frame[48:], 255) },
		"larger than the limit": func(frame []byte) { binary.LittleEndian.PutUint32(frame[48:], wire.MaxRequestSize+1) },
		"not a request":         func(frame []byte) { frame[60] = byte(wire.FrameReply) },
		"not the protocol":      func(frame []byte) { copy(frame, strings.Repeat("GET / HTTP/1.1\r\n", 16)) },
	} {
		u := root(t, b, wire.V012)
		frame := u.Frame(wire.CommandSend, sending(0, "lost"))
		spoil(frame)
		equal(t, name, u.Exchange(frame).Status, wire.StatusInvalidFormat)
		equal(t, name+" closes", u.Next().Closed, true)
		other.send(0, "kept")
	}
	equal(t, "messages", other.all(0), words("kept kept kept kept"))
	equal(t, "limits hit", limitsHit(b, "frame"), 4)
}

func TestALargeFrameNeedsALogin(t *testing.T) {
	p := peer.Dial(t, brokertest.Start(t).Dial, wire.V012)
	equal(t, "a large send", p.Call(wire.CommandSend, sending(0, strings.Repeat("x", 20_000))).Eviction, wire.EvictNoSession)
	equal(t, "closed", p.Next().Closed, true)
}

func TestBadRequestsGetTheirStatusAndStoreNothing(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		u := root(t, brokertest.Start(t), dialect).withTopic(1)
		spoiled := func(spoil func(*wire.Send)) *wire.Send {
			send := sending(0, "one", "two")
			spoil(send)
			return send
		}
		u.Expect(wire.StatusBadMessageChecksum, wire.CommandSend, spoiled(func(s *wire.Send) { s.Batch[len(s.Batch)-1]++ }))
		u.Expect(wire.StatusBadBatchChecksum, wire.CommandSend, spoiled(func(s *wire.Send) { s.Batch[40]++ }))
		u.Expect(wire.StatusInvalidMessageCount, wire.CommandSend, spoiled(func(s *wire.Send) { s.Count++ }))
		u.Expect(wire.StatusInvalidBatchSize, wire.CommandSend, spoiled(func(s *wire.Send) { s.Batch = s.Batch[:300] }))
		u.Expect(wire.StatusInvalidMessageCount, wire.CommandSend, sending(0))
		u.Expect(wire.StatusInvalidCommand, 9999, nil)
		u.Expect(wire.StatusInvalidCommand, wire.CommandPoll, nil)
		u.Expect(wire.StatusInvalidCommand, wire.CommandJoinGroup, &theStream)

		unknown := u.Header(wire.CommandSend)
		unknown.Operation = 64
		equal(t, "an unknown operation", u.Exchange(peer.Assemble(unknown, nil)).Status, wire.StatusInvalidCommand)
		unnumbered := u.Header(wire.CommandSend)
		unnumbered.Request = 0
		equal(t, "a write without a number", u.Exchange(peer.Assemble(unnumbered, u.Encode(sending(0, "x")))).Status, wire.StatusInvalidCommand)
		equal(t, "messages", u.all(0), nil)
	})
}

func TestOnlyTheOldDialectsStampIsAHash(t *testing.T) {
	b := brokertest.Start(t)
	for dialect, want := range map[wire.Dialect]wire.Status{wire.V011: wire.StatusInvalidFormat, wire.V012: wire.StatusOK} {
		u := root(t, b, dialect)
		header := u.Header(wire.CommandCreateStream)
		header.Checksum[0] = 1
		equal(t, "a wrong stamp", u.Exchange(peer.Assemble(header, u.Encode(&wire.CreateStream{Name: "s"}))).Outcome, want)
	}
}

func TestStalledClientsAreClosed(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		working, halfway := root(t, b, wire.V012).withTopic(1), root(t, b, wire.V011)
		halfway.Post(halfway.Frame(wire.CommandSend, sending(0, "half"))[:300])
		peer.Dial(t, b.Dial, wire.V012)
		pinging := user{peer.Dial(t, b.Dial, wire.V012)}
		deaf, err := b.Dial(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		defer deaf.Close()
		if _, err := deaf.Write(pinging.Frame(wire.CommandPing, nil)); err != nil {
			t.Fatal(err)
		}

		pass(9*time.Second, working, pinging)
		equal(t, "connections before any timeout", b.Status().Connections, 5)
		pass(3*time.Second, working, pinging)
		equal(t, "connections after the time to log in", b.Status().Connections, 3)
		pass(20*time.Second, working, pinging)
		equal(t, "connections after the time to finish a frame", b.Status().Connections, 2)
		equal(t, "limits hit", []float64{limitsHit(b, "login_time"), limitsHit(b, "stalled_frame")}, []float64{2, 1})
		equal(t, "messages", working.all(0), nil)
	})
}

func TestHeadersThatPromiseHugeBodiesDelayNobody(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u, began := root(t, b, wire.V012).withTopic(1), time.Now()
		for range 8 {
			liar := root(t, b, wire.V012)
			frame := liar.Frame(wire.CommandSend, sending(0, "x"))
			binary.LittleEndian.PutUint32(frame[48:], wire.MaxRequestSize)
			liar.Post(frame)
		}
		u.send(0, strings.Repeat("x", 3<<20))
		equal(t, "time waited", time.Since(began), 0)
	})
}
