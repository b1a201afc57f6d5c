//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// transports has the connection string of each scheme. CA stands for a file.
var transports = []struct{ scheme, module, connection string }{
	{"tcp", "", "iggy+tcp://ADDR"},
	{"tls", "tcp.tls", "iggy+tcp://ADDR?tls=true&tls_domain=localhost&tls_ca_file=CA"},
	{"quic", "quic", "iggy+quic://ADDR"},
	{"ws", "ws", "iggy+ws://ADDR"},
	{"wss", "ws", "iggy+ws://ADDR?tls=true&tls_domain=localhost&tls_ca_file=CA&tls_validate_certificate=true"},
	{"http", "http", "iggy+http://ADDR"},
}

// route is one transport of a broker.
type route struct {
	broker *galgotest.Broker
	scheme string
	// connection lacks only the credentials.
	connection string
}

// eachTransport runs test for each named client and transport, against a broker of its own.
func eachTransport(t *testing.T, names []string, test func(*testing.T, route, *driver)) {
	t.Parallel()
	authority := tlstest.NewAuthority(t)
	server := authority.Issue(t, "server")
	for _, name := range names {
		for _, transport := range transports {
			t.Run(name+"/"+transport.scheme, func(t *testing.T) {
				t.Parallel()
				options, set := galgotest.Options{RootPassword: password}, "--set=transport."+transport.module
				if transport.module != "" {
					options.Args = []string{set + ".listen=127.0.0.1:0"}
				}
				if strings.Contains(transport.connection, "CA") {
					options.Args = append(options.Args, set+".tls.cert_file="+server.CertFile, set+".tls.key_file="+server.KeyFile)
				}
				r := route{broker: galgotest.Start(t, options), scheme: transport.scheme}
				addr := strings.TrimPrefix(r.broker.URL(r.scheme), r.scheme+"://")
				r.connection = strings.NewReplacer("ADDR", addr, "CA", authority.File).Replace(transport.connection)
				test(t, r, connect(t, name, r.connection))
			})
		}
	}
}

func TestEveryTransportCarriesTheCalls(t *testing.T) {
	eachTransport(t, outsideClients, func(t *testing.T, r route, d *driver) {
		d.do(request{Op: "ping"})
		d.createTopic(2)
		d.refused(request{Op: "create_stream"}, "exist")
		wantEqual(t, "topics", d.do(request{Op: "list_topics"}).Names, []string{defaultTopic})

		all := messages(0, 1010, 1000)
		d.write("send", 1, all[:10])
		d.write("send", 1, all[10:])
		d.wantRead(request{Op: "poll", Partition: 1, From: "first", Count: 2000}, all)
		d.wantRead(request{Op: "poll", Partition: 0, From: "first", Count: 1}, nil)
		next := request{Op: "poll", Partition: 1, From: "next", Count: 4, AutoCommit: true}
		d.wantRead(next, all[:4])
		d.wantRead(next, all[4:8])
		wantEqual(t, "counts", d.do(request{Op: "get_topic"}).Counts, []uint64{0, 1010})
		connect(t, ours, r.broker.Addr).wantRead(request{Op: "poll", Partition: 1, Count: 2000}, all)

		d.do(request{Op: "delete_stream"})
		wantEqual(t, "streams", len(d.do(request{Op: "list_streams"}).Names), 0)
		d.do(request{Op: "logout"})
	})
}

// Iggy's clients accept a reply of 10 MB on QUIC, and a WebSocket frame of 16 MiB.
func TestEveryTransportCarriesLargeMessages(t *testing.T) {
	eachTransport(t, outsideClients, func(t *testing.T, r route, d *driver) {
		d.createTopic(2)
		backlog := messages(0, 11, 1e6)
		d.write("send", 0, backlog)
		var got []message
		for range 2 {
			got = append(got, d.do(request{Op: "poll", Offset: uint64(len(got)), Count: 100}).Messages...)
		}
		wantMessages(t, "a batch that no one reply holds", got, backlog)

		// A message cannot be cut, so there the client must raise its limit.
		if r.scheme == "quic" {
			d = connect(t, d.name, r.connection+"?response_buffer_size=20000000")
		}
		huge := messages(0, 1, 17<<20)
		d.write("send", 1, huge)
		d.wantRead(request{Op: "poll", Partition: 1, Count: 1}, huge)
	})
}

// The consumer has long polls in flight beside its other requests, and cancels them.
func TestRustConsumerWaitsOnEveryTransport(t *testing.T) {
	eachTransport(t, []string{rust}, func(t *testing.T, r route, consumer *driver) {
		producer, op, all := connect(t, rust, r.connection), "produce", messages(0, 30, 1000)
		if producer.createTopic(1); r.scheme == "http" {
			op = "send" // the SDK has no idempotent producer there
		} else {
			producer.do(request{Op: "open_producer"})
		}
		consumer.do(request{Op: "open_consumer", From: "next", AutoCommit: true})
		for first := 0; first < len(all); first += 10 {
			consumer.start(request{Op: "consume", Count: 10})
			producer.write(op, 0, all[first:first+10])
			wantMessages(t, "after waiting", consumer.succeed("consume").Messages, all[first:first+10])
		}
		consumer.do(request{Op: "close_consumer"})
		consumer.wantStored("reader", &all[29].Offset)
	})
}
