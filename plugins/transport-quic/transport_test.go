package quic_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	quicgo "github.com/quic-go/quic-go"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	quic "github.com/galgo-mq/galgo/plugins/transport-quic"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/moduletest"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	anyPort  = "127.0.0.1:0"
	instance = "transport.quic"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestContract(t *testing.T) {
	moduletest.Check(t, brokertest.Launch, quic.Factory(), &quic.Config{Listen: anyPort})

	authority := tlstest.NewAuthority(t)
	server := authority.Issue(t, "server")
	settings := &quic.Config{Listen: anyPort, TLS: &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile}}
	moduletest.CheckTransport(t, brokertest.Launch, quic.Factory(), settings, func(ctx context.Context, address string) (net.Conn, error) {
		return quic.Client().Dial(ctx, &url.URL{Scheme: "quic", Host: address}, &tls.Config{RootCAs: authority.Pool})
	})
}

func start(t *testing.T) *brokertest.Broker {
	return brokertest.Start(t, brokertest.Run(quic.Factory(), &quic.Config{Listen: anyPort}))
}

func generatedFile(b *brokertest.Broker, name string) string {
	return filepath.Join(b.Status().DataDir, "modules", instance, name)
}

func TestTheGeneratedCertificateIsKept(t *testing.T) {
	b := start(t)
	certificate, err := os.ReadFile(generatedFile(b, listen.GeneratedCertFile))
	must(t, err)
	copied := filepath.Join(t.TempDir(), "broker.pem")
	must(t, os.WriteFile(copied, certificate, 0o600))
	key, err := os.Stat(generatedFile(b, "key.pem"))
	if must(t, err); key.Mode().Perm() != 0o600 {
		t.Errorf("the key has mode %v", key.Mode())
	}

	b.Restart()
	address := client.Seeds("quic://" + b.AddrOf(instance))
	must(t, b.Client(address, client.Transports(quic.Client()), client.CAFile(copied)).Ping(t.Context()))
	err = b.Client(address, client.Transports(quic.Client())).Ping(t.Context())
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); !untrusted || !strings.Contains(err.Error(), "CA file") {
		t.Errorf("a client without the copy got %v", err)
	}
}

func TestTheTLSBlockNeedsBothFilesOrNeither(t *testing.T) {
	for block, valid := range map[listen.TLS]bool{
		{}: true, {ClientCAFile: "ca"}: true, {CertFile: "c", KeyFile: "k"}: true, {CertFile: "c"}: false, {KeyFile: "k"}: false,
	} {
		if err := (&quic.Config{Listen: anyPort, TLS: &block}).Validate(); (err == nil) != valid {
			t.Errorf("%+v: got %v", block, err)
		}
	}
}

// caller has a stream for each request, as Iggy's clients do. Its peer only
// makes the frames.
type caller struct {
	*peer.Peer
	t    *testing.T
	conn *quicgo.Conn
}

var theTopic = wire.TopicRef{Stream: wire.Identifier{Name: "s"}, Topic: wire.Identifier{Name: "t"}}

func login(t *testing.T, b *brokertest.Broker) caller {
	t.Helper()
	conn, err := quicgo.DialAddr(t.Context(), b.AddrOf(instance), &tls.Config{InsecureSkipVerify: true}, nil)
	must(t, err)
	t.Cleanup(func() { _ = conn.CloseWithError(0, "") })
	c := caller{&peer.Peer{T: t, Dialect: wire.V012, Client: wire.ClientID{1}, Secret: wire.BindSecret{1}}, t, conn}
	var loggedIn wire.LoggedIn
	c.do(wire.CommandLogin, &wire.Login{SDK: peer.SDK, BindSecret: c.Secret, Username: brokertest.Username, Secret: brokertest.Password}, &loggedIn)
	c.Session = loggedIn.Session
	var topic wire.TopicDetails
	c.do(wire.CommandCreateStream, &wire.CreateStream{Name: "s"}, &wire.StreamDetails{})
	c.do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: theTopic.Stream, Name: "t", Partitions: 1}, &topic)
	c.Fence.Incarnation = topic.Partitions[0].Fence.Incarnation
	return c
}

func (c caller) post(frame []byte) *quicgo.Stream {
	c.t.Helper()
	stream, err := c.conn.OpenStreamSync(c.t.Context())
	must(c.t, err)
	_, err = stream.Write(frame)
	must(c.t, errors.Join(err, stream.Close()))
	return stream
}

// reply requires exactly one frame, and then the end of the stream.
func (c caller) reply(stream *quicgo.Stream) (wire.Status, []byte) {
	c.t.Helper()
	frame, err := io.ReadAll(stream)
	if must(c.t, err); len(frame) < wire.HeaderSize {
		c.t.Fatalf("the stream had %d bytes", len(frame))
	}
	if _, size := wire.PeekFrame(frame); int(size) != len(frame) {
		c.t.Fatalf("the stream had %d bytes, and its frame %d", len(frame), size)
	}
	header := wire.ParseReplyHeader(frame)
	if header.Status != wire.StatusOK {
		return header.Status, nil
	}
	status, payload, err := wire.CutResult(frame[wire.HeaderSize:], header.Operation)
	must(c.t, err)
	return status, payload
}

func (c caller) await(stream *quicgo.Stream, into wire.Body) {
	c.t.Helper()
	status, payload := c.reply(stream)
	c.Decode(peer.Reply{Outcome: status, Payload: payload}, into)
}

func (c caller) do(command wire.Command, body, into wire.Body) {
	c.t.Helper()
	c.await(c.post(c.Frame(command, body)), into)
}

func sending(payload string) *wire.Send {
	return &wire.Send{TopicRef: theTopic, Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: 1, Batch: peer.Batch(wire.BatchHeader{}, payload)}
}

// park returns once the broker has the whole of a long poll, which a later
// packet's reply shows.
func (c caller) park() *quicgo.Stream {
	stream := c.post(c.Frame(wire.CommandLongPoll, &wire.LongPoll{
		Poll: wire.Poll{
			OffsetRef: wire.OffsetRef{Consumer: wire.Consumer{Kind: wire.ConsumerSingle}, TopicRef: theTopic, HasPartition: true},
			Strategy:  wire.Strategy{Kind: wire.FromOffset}, Count: 1,
		},
		MinCount: 1, MaxBytes: 1 << 20, WaitMicros: 30e6, TimeoutMicros: 31e6,
	}))
	c.do(wire.CommandGetTopic, &theTopic, &wire.TopicDetails{})
	return stream
}

func TestParkedPollsShareTheLoginAndOutlastTheirSideOfTheStream(t *testing.T) {
	c := login(t, start(t))
	var parked []*quicgo.Stream
	for range 64 {
		parked = append(parked, c.park())
	}
	c.do(wire.CommandSend, sending("hello"), &wire.Sent{})
	for _, stream := range parked {
		var polled wire.Polled
		if c.await(stream, &polled); !bytes.HasSuffix(polled.Batches, []byte("hello")) {
			t.Fatalf("a poll got %d messages", polled.Count)
		}
	}
}

// There are more of them than a connection may have streams or waiting reads.
func TestStoppedStreamsGiveBackTheirPlaces(t *testing.T) {
	c := login(t, start(t))
	for range 500 {
		c.park().CancelRead(0)
	}
	last := c.park()
	c.do(wire.CommandSend, sending("hello"), &wire.Sent{})
	c.await(last, &wire.Polled{})
}

func TestABadStreamSparesItsConnection(t *testing.T) {
	c := login(t, start(t))
	if status, _ := c.reply(c.post(bytes.Repeat([]byte("junk"), 100))); status != wire.StatusInvalidFormat {
		t.Errorf("junk got %v", status)
	}
	if rest, err := io.ReadAll(c.post(c.Frame(wire.CommandSend, sending("cut short"))[:300])); len(rest) > 0 || err != nil {
		t.Errorf("half a frame got %d bytes, %v", len(rest), err)
	}
	var sent wire.Sent
	if c.do(wire.CommandSend, sending("hello"), &sent); sent[0].BaseOffset != 0 {
		t.Errorf("stored at %d", sent[0].BaseOffset)
	}
}

// Streams that waited for the broker's budget would fill the connection's window
// with unread bytes, and so starve the one that could finish and free it.
func TestManyLargeSendsAtOnceAreAllAnswered(t *testing.T) {
	c := login(t, start(t))
	send := *sending(strings.Repeat("x", 4<<20+1))
	batch := send.Batch
	send.Batch = nil
	streams := make([]*quicgo.Stream, 40)
	var writing sync.WaitGroup
	defer writing.Wait()
	for i := range streams {
		stream, err := c.conn.OpenStreamSync(t.Context())
		must(t, err)
		// By its number alone, a send that many others overtake is too old to judge.
		fields := c.Encode(&wire.KeyedSend{Key: strconv.Itoa(i), Send: send})
		header, head := c.Header(wire.CommandKeyedSend), make([]byte, wire.HeaderSize)
		header.Size = uint32(wire.HeaderSize + len(fields) + len(batch))
		header.Put(head)
		streams[i] = stream
		writing.Go(func() {
			defer stream.Close()
			_, _ = (&net.Buffers{head, fields, batch}).WriteTo(stream) // its reply shows a failure
		})
	}
	var stored uint64
	for _, stream := range streams {
		switch status, _ := c.reply(stream); status {
		case wire.StatusOK:
			stored++
		case wire.StatusNotAccepted:
		default:
			t.Errorf("a send got %v", status)
		}
	}
	var sent wire.Sent
	if c.do(wire.CommandSend, sending("last"), &sent); sent[0].BaseOffset != stored || stored < 16 {
		t.Errorf("%d sends were confirmed, and %d stored", stored, sent[0].BaseOffset)
	}
}
