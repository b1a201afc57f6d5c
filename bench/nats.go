package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/internal/bench/rig"
)

// natsReader is the one consumer of each of NATS's streams.
const natsReader = "reader"

// serveNATS runs JetStream with its defaults, which write a message to the
// operating system before they acknowledge it. persisted adds a sync.
func serveNATS(dir, durability string, log io.Writer) error {
	s, err := natsserver.NewServer(&natsserver.Options{
		Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, NoSigs: true,
		JetStream: true, StoreDir: dir, SyncAlways: durability == persisted,
	})
	if err != nil {
		return err
	}
	s.Start()
	if !s.ReadyForConnections(time.Minute) {
		return errors.New("NATS did not start")
	}
	fmt.Fprintln(log, "listening on", s.ClientURL())
	s.WaitForShutdown()
	return nil
}

func (r *run) natsWith(durability string) starter {
	return func(ctx context.Context, dir string) (*server, error) {
		s, err := r.launch(ctx, dir, "", rig.Command{Args: []string{natsMode, dir, durability}, CPUs: r.oneCore})
		if err == nil {
			s.topics = natsTopics{s.address}
		}
		return s, err
	}
}

// natsTopics has a stream for each partition, whose one subject is its name.
type natsTopics struct{ address string }

func natsStream(topic string, partition int) string { return fmt.Sprintf("%s-%d", topic, partition) }

func (n natsTopics) connect() (*nats.Conn, error) {
	return nats.Connect(n.address, nats.NoReconnect(), nats.Timeout(time.Minute))
}

func (n natsTopics) manage(do func(jetstream.JetStream) error) error {
	conn, err := n.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	return do(js)
}

func (n natsTopics) create(ctx context.Context, name string, shape load.Shape) error {
	return n.manage(func(js jetstream.JetStream) error {
		for partition := range shape.Partitions {
			stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: natsStream(name, partition), Storage: jetstream.FileStorage})
			if err != nil {
				return err
			}
			// Like a poll by offset, this stores no position and needs no acknowledgements.
			reader := jetstream.ConsumerConfig{Durable: natsReader, AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true}
			if _, err := stream.CreateConsumer(ctx, reader); err != nil {
				return err
			}
		}
		return nil
	})
}

func (n natsTopics) remove(ctx context.Context, name string) error {
	return n.manage(func(js jetstream.JetStream) (err error) {
		list := js.StreamNames(ctx)
		for stream := range list.Name() {
			if strings.HasPrefix(stream, name+"-") {
				err = errors.Join(err, js.DeleteStream(ctx, stream))
			}
		}
		return errors.Join(err, list.Err())
	})
}
