package syslog_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/moduletest"
	"github.com/galgo-mq/galgo/sdk/wire"

	"example.com/syslog"
)

const patience = time.Minute

var settings = &syslog.Config{Listen: "127.0.0.1:0", Topic: "logs/syslog", MaxConnections: 1}

func TestContract(t *testing.T) {
	moduletest.Check(t, brokertest.Launch, syslog.Factory(), settings)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) *brokertest.Broker { return startWith(t, settings) }

func startWith(t *testing.T, settings *syslog.Config) *brokertest.Broker {
	return brokertest.Start(t, brokertest.Run(syslog.Factory(), settings), brokertest.Configure(func(c *config.Config) {
		c.Modules[len(c.Modules)-1].User = "ingest"
	}))
}

// provide creates the topic and the user, and returns a consumer of the topic.
func provide(t *testing.T, b *brokertest.Broker) *client.Consumer {
	root := b.Client()
	_, err := root.CreateStream(t.Context(), "logs")
	check(t, err)
	_, err = root.CreateTopic(t.Context(), "logs", "syslog", 3, nil)
	check(t, err)
	_, err = root.CreateUser(t.Context(), wire.CreateUser{Name: "ingest", Password: "unused", Permissions: &wire.Permissions{Global: wire.SendMessages}})
	check(t, err)
	consumer, err := root.NewConsumer(t.Context(), client.ConsumerConfig{Stream: "logs", Topic: "syslog"})
	check(t, err)
	return consumer
}

func send(t *testing.T, b *brokertest.Broker, network, text string) net.Conn {
	t.Helper()
	for _, m := range b.Status().Modules {
		for _, url := range m.Listening {
			if address, ok := strings.CutPrefix(url, "syslog+"+network+"://"); ok {
				conn, err := net.Dial(network, address)
				check(t, err)
				t.Cleanup(func() { conn.Close() })
				check(t, conn.SetDeadline(time.Now().Add(patience)))
				_, err = io.WriteString(conn, text)
				check(t, err)
				return conn
			}
		}
	}
	t.Fatalf("nothing listens on %s", network)
	return nil
}

func expect(t *testing.T, consumer *client.Consumer, want ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for len(want) > 0 {
		messages, err := consumer.Poll(ctx)
		check(t, err)
		for _, m := range messages {
			if len(want) == 0 || string(m.Payload) != want[0] || string(m.Key) != "127.0.0.1" {
				t.Fatalf("got %q from %q, want %.1q", m.Payload, m.Key, want)
			}
			want = want[1:]
		}
	}
}

func TestUDPAndTCP(t *testing.T) {
	b := start(t)
	consumer := provide(t, b)
	send(t, b, "udp", "<13>one\ndatagram\n")
	expect(t, consumer, "<13>one\ndatagram")
	send(t, b, "tcp", "<13>a line\n11 <13>counted")
	expect(t, consumer, "<13>a line", "<13>counted")
}

func TestTLSEncryptsTCPAndTurnsUDPOff(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server, secured := authority.Issue(t, "server"), *settings
	secured.TLS = &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile}
	b := startWith(t, &secured)
	consumer := provide(t, b)
	modules := b.Status().Modules
	listening := modules[len(modules)-1].Listening
	address, encrypted := strings.CutPrefix(listening[0], "syslog+tls://")
	if !encrypted || len(listening) != 1 {
		t.Fatalf("it listens on %v", listening)
	}

	plain, err := net.Dial("tcp", address)
	check(t, err)
	defer plain.Close()
	check(t, plain.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(plain, "<13>in the clear\n")
	check(t, err)
	_, _ = io.Copy(io.Discard, plain) // until it is closed or reset

	conn, err := tls.Dial("tcp", address, &tls.Config{RootCAs: authority.Pool})
	check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "13 <13>encrypted")
	check(t, err)
	expect(t, consumer, "<13>encrypted")
}

func TestATCPSenderLosesNothingWhileTheTopicIsMissing(t *testing.T) {
	b := start(t)
	var lines []string
	for i := range 3000 { // more than the queue holds
		lines = append(lines, fmt.Sprint("<13>", i))
	}
	send(t, b, "tcp", strings.Join(lines, "\n")).Close()
	expect(t, provide(t, b), lines...)
}

func TestASenderTooManyIsRefused(t *testing.T) {
	b := start(t)
	consumer := provide(t, b)
	send(t, b, "tcp", "<13>first\n")
	expect(t, consumer, "<13>first")
	if _, err := send(t, b, "tcp", "").Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the second sender got %v, want its connection closed", err)
	}
}

func TestStopDoesNotWaitForAMissingTopic(t *testing.T) {
	b := start(t)
	send(t, b, "tcp", strings.Repeat("<13>x\n", 3000))
	b.Restart()
	consumer := provide(t, b)
	send(t, b, "tcp", "<13>after\n")
	expect(t, consumer, "<13>after")
}
