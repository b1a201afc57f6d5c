package mesh

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"
)

func selfSigned(t *testing.T) *TLS {
	secured, err := SelfSigned()
	if err != nil {
		t.Fatal(err)
	}
	return secured
}

func plainAndSecured(t *testing.T, test func(t *testing.T, a, b *testNode)) {
	for _, mode := range []string{"plain", "tls"} {
		t.Run(mode, func(t *testing.T) {
			a, b := pair(t)
			if mode == "tls" {
				a.tls, b.tls = selfSigned(t), selfSigned(t)
			}
			start(t, a, b)
			a.awaitConnected(t, "b")
			test(t, a, b)
		})
	}
}

func TestMessagesArriveWholeAndInOrder(t *testing.T) {
	plainAndSecured(t, func(t *testing.T, a, b *testNode) {
		source := rand.NewChaCha8([32]byte{1})
		random, pool := rand.New(source), make([]byte, 1<<20)
		_, _ = source.Read(pool)
		sizes := []int{0, 1, 100, copyLimit - 1, copyLimit, readAhead + 1, 300_000}
		var sent [][]byte
		for range 200 {
			parts := make([][]byte, random.IntN(4))
			for i := range parts {
				parts[i] = pool[random.IntN(1000):][:sizes[random.IntN(len(sizes))]]
			}
			if sent = append(sent, bytes.Join(parts, nil)); !a.Send("b", parts...) {
				t.Fatal("a message was dropped")
			}
		}
		for i, want := range sent {
			if got := b.next(t); got.from != "a" || got.disconnected || !bytes.Equal(got.message, want) {
				t.Fatalf("message %d: %d bytes from %q, want %d", i, len(got.message), got.from, len(want))
			}
		}
		if peer := a.Peer("b"); peer.Version != "v-b" || peer.Levels.Max != 1 || peer.Problem != "" {
			t.Errorf("the peer is %+v", peer)
		}
		if a.Send("nobody", nil) || a.Send("b", make([]byte, testMaxMessage+1)) {
			t.Error("a message that cannot be delivered was taken")
		}
	})
}

func TestAStreamKnowsItsDialerAndEndsWithTheMesh(t *testing.T) {
	plainAndSecured(t, func(t *testing.T, a, b *testNode) {
		conn, err := a.Dial(t.Context(), "b")
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, " is here")
		got := make([]byte, len("a is here"))
		if _, err := io.ReadFull(conn, got); string(got) != "a is here" {
			t.Fatalf("read %q, %v", got, err)
		}
		b.Close()
		awaitHangUp(t, conn)
		if _, err := a.Dial(t.Context(), "c"); err == nil || !strings.Contains(err.Error(), "address") {
			t.Errorf("dialling an unknown node: %v", err)
		}
	})
}

func TestCloseWritesWhatIsQueued(t *testing.T) {
	plainAndSecured(t, func(t *testing.T, a, b *testNode) {
		a.Send("b", []byte("take over"))
		a.Close()
		if first, second := b.next(t), b.next(t); string(first.message) != "take over" || !second.disconnected {
			t.Fatalf("got %+v, then %+v", first, second)
		}
	})
}

func TestANewConnectionEndsTheOldBeforeItDelivers(t *testing.T) {
	a, b := pair(t)
	b.events = make(chan event) // So the old connection is stuck in a delivery.
	start(t, b)
	old := dialAs(t, a, b)
	writeMessage(t, old, "one")
	b.next(t)
	writeMessage(t, old, "two")
	eventually(t, "the second delivery", func() bool { return b.Received.Load() == 2*(headerSize+3) })
	current := dialAs(t, a, b)
	writeMessage(t, current, "new")
	awaitHangUp(t, old)
	if x, y, z := b.next(t), b.next(t), b.next(t); string(x.message) != "two" || !y.disconnected || string(z.message) != "new" {
		t.Errorf("got %+v, %+v, %+v", x, y, z)
	}
	current.Close()
	b.next(t)
}

func TestAnAddressIsLookedUpAtEachDial(t *testing.T) {
	a, b := pair(t)
	b.listener.Close()
	start(t, a)
	eventually(t, "a problem", func() bool { return strings.Contains(a.Peer("b").Problem, "cannot connect to "+b.address()) })
	b.listener = listenOnLoopback(t)
	a.learn("b", b.address())
	start(t, b)
	a.awaitConnected(t, "b")
	if problem := a.Peer("b").Problem; problem != "" {
		t.Errorf("the problem %q outlived its cause", problem)
	}
}

func TestANodeAnswersOneThatItHasNotHeardOf(t *testing.T) {
	a, d := newNode(t, "a"), newNode(t, "d")
	d.learn("a", a.address())
	start(t, a, d)
	a.awaitConnected(t, "d")
}

func TestARestartedPeerReplacesAHalfOpenConnection(t *testing.T) {
	a, b := pair(t)
	a.config.Patience = time.Hour
	start(t, a)
	ghost := answerAs(t, b)
	a.awaitConnected(t, "b")

	start(t, b)
	awaitHangUp(t, ghost)
	eventually(t, "a message to the new process", func() bool { return a.Send("b", []byte("x")) && len(b.events) > 0 })
}

// answerAs accepts one connection, and then neither reads nor writes.
func answerAs(t *testing.T, n *testNode) net.Conn {
	socket, err := n.listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	if _, err := New(n.config, n).shake(t.Context(), socket, (*handshake).answer); err != nil {
		t.Fatal(err)
	}
	return socket
}

func TestAPeerThatDoesNotReadFillsABoundedQueue(t *testing.T) {
	a, b := pair(t)
	a.config.Patience = time.Hour
	start(t, a)
	answerAs(t, b)
	a.awaitConnected(t, "b")
	message, taken := make([]byte, 1<<20), 0
	for ; a.Send("b", message); taken += len(message) {
		if taken > 3*maxQueued {
			t.Fatal("the queue has no bound")
		}
	}
	if taken < maxQueued || a.Dropped.Load() != 1 {
		t.Errorf("took %d bytes and counted %d drops", taken, a.Dropped.Load())
	}
}

func TestSilenceIsNoticedAtBothEnds(t *testing.T) {
	a, b := pair(t)
	a.config.Patience = 500 * time.Millisecond
	start(t, a)
	out := answerAs(t, b)
	dialAs(t, b, a)
	stranger := dialRaw(t, a.address())
	if !a.next(t).disconnected {
		t.Error("a silent dialer was not reported")
	}
	awaitHangUp(t, out)
	awaitHangUp(t, stranger)
	eventually(t, "the cause", func() bool { return strings.Contains(a.Peer("b").Problem, errSilent.Error()) })
}

func TestSilentStrangersCannotKeepAPeerOut(t *testing.T) {
	for strangers, noDescriptor := range map[int]error{maxPending: nil, freePending: errors.New("clients have them all")} {
		a, b := pair(t)
		b.config.Patience = time.Hour
		b.config.CountSocket = func() (func(), error) { return func() {}, noDescriptor }
		start(t, b)
		oldest := dialRaw(t, b.address())
		for range strangers {
			dialRaw(t, b.address())
		}
		awaitHangUp(t, oldest)
		start(t, a)
		a.awaitConnected(t, "b")
	}
}

func BenchmarkLargeMessages(bench *testing.B) {
	a, b := pair(bench)
	start(bench, a, b)
	a.awaitConnected(bench, "b")
	head, body := make([]byte, 40), make([]byte, 1<<20)
	bench.SetBytes(int64(len(body)))
	bench.ReportAllocs()
	for range 8 {
		a.Send("b", head, body)
	}
	for bench.Loop() {
		a.Send("b", head, body)
		<-b.events
	}
}
