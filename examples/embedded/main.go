// Embedded is an application with a broker inside it. It adds its arguments to
// a journal, and prints the whole journal. It opens no port.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const stream, topic = "app", "journal"

func main() {
	if err := run(context.Background(), "galgo-data", os.Args[1:], os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dataDir string, entries []string, out io.Writer) (err error) {
	// Add a transport's factory, such as tcp.Factory(), to let others in too.
	b, err := broker.New(config.Config{DataDir: dataDir, LogLevel: "error"}, auth.Builtin())
	if err != nil {
		return err
	}
	if err := b.Start(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Stop(ctx)) }()

	c, err := client.New(client.Dialer(b.Dialer("galgo"))) // the root user
	if err != nil {
		return err
	}
	defer c.Close()

	if err := add(ctx, c, entries); err != nil {
		return err
	}
	return show(ctx, c, out)
}

func add(ctx context.Context, c *client.Client, entries []string) error {
	if _, err := c.CreateStream(ctx, stream); err != nil && !errors.Is(err, wire.StatusStreamExists) {
		return err
	}
	if _, err := c.CreateTopic(ctx, stream, topic, 1, nil); err != nil && !errors.Is(err, wire.StatusTopicExists) {
		return err
	}
	producer, err := c.NewProducer(ctx, client.ProducerConfig{Stream: stream, Topic: topic})
	if err != nil {
		return err
	}
	for _, entry := range entries {
		err = errors.Join(err, producer.Produce(ctx, client.Record{Payload: []byte(entry)}, nil))
	}
	return errors.Join(err, producer.Close(ctx)) // which waits until they are on disk
}

func show(ctx context.Context, c *client.Client, out io.Writer) error {
	consumer, err := c.NewConsumer(ctx, client.ConsumerConfig{Stream: stream, Topic: topic, StopAtEnd: true})
	if err != nil {
		return err
	}
	for {
		messages, err := consumer.Poll(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, m := range messages {
			fmt.Fprintf(out, "%d %s\n", m.Offset, m.Payload)
		}
	}
}
