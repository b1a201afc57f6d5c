package syslog

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// transport reads messages from the network and hands them to its sink.
type transport struct {
	host     module.Host
	settings *Config
	sink     *sink
	clients  *listen.Clients
	cut      module.Counter

	tcp       net.Listener
	udp       net.PacketConn
	listening sync.WaitGroup
}

func newTransport(host module.Host, settings *Config) (module.Module, error) {
	clients, err1 := listen.NewClients(host)
	sink, err2 := newSink(host, settings.Topic)
	cut, err3 := host.Metrics().Counter("cut_messages_total", "Messages that were too long, or whose sender left in the middle.")
	return &transport{host: host, settings: settings, sink: sink, clients: clients, cut: cut}, errors.Join(err1, err2, err3)
}

func (t *transport) Start(ctx context.Context) (err error) {
	t.sink.start()
	endpoint := listen.Endpoint{Address: t.settings.Listen, TLS: t.settings.TLS, Scheme: "syslog+tcp", TLSScheme: "syslog+tls"}
	if t.tcp, err = listen.TCP(ctx, t.host, endpoint); err != nil {
		return err
	}
	if t.listening.Go(t.accept); t.settings.TLS != nil {
		return nil
	}
	if t.udp, err = listen.UDP(ctx, t.host, t.settings.Listen); err != nil {
		return err
	}
	t.listening.Go(t.readDatagrams)
	t.host.Listening("syslog+udp", t.udp.LocalAddr())
	return nil
}

// Stop stores the messages that have been read, for as long as ctx allows.
func (t *transport) Stop(ctx context.Context) error {
	if t.tcp != nil {
		t.tcp.Close()
	}
	if t.udp != nil {
		t.udp.Close()
	}
	t.listening.Wait()
	t.sink.stop(ctx, func() { t.clients.Drain(ctx) })
	return nil
}

func (t *transport) readDatagrams() {
	buffer := make([]byte, maxMessage)
	for {
		n, sender, err := t.udp.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if text := trim(buffer[:n]); len(text) > 0 {
			t.sink.offer(record(sender, bytes.Clone(text)))
		}
	}
}

func (t *transport) accept() {
	slots := make(chan struct{}, t.settings.MaxConnections)
	for {
		conn, err := t.tcp.Accept()
		if err != nil {
			return
		}
		select {
		case slots <- struct{}{}:
			t.clients.Go(func(ctx context.Context) {
				defer conn.Close()
				t.readStream(ctx, conn)
				<-slots
			}, func() { conn.Close() })
		default:
			t.host.Logger().Debug("refused a sender, as max_connections is reached", "sender", conn.RemoteAddr())
			conn.Close()
		}
	}
}

func (t *transport) readStream(ctx context.Context, conn net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	for stream := bufio.NewReader(conn); ; {
		text, cut, err := readMessage(stream)
		if cut {
			t.cut.Add(1)
		}
		if text = trim(text); len(text) > 0 {
			t.sink.put(record(conn.RemoteAddr(), text))
		}
		if err != nil {
			return
		}
	}
}
