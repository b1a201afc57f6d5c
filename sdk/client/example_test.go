package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Produce messages, and read them back.
func Example() {
	ctx := context.Background()
	address, stop := startBroker()
	defer stop()

	c, err := client.New(client.Seeds(address), client.Credentials("galgo", "example"))
	check(err)
	defer c.Close()
	_, err = c.CreateStream(ctx, "shop")
	check(err)
	_, err = c.CreateTopic(ctx, "shop", "orders", 1, map[string]string{"message_expiry": "7 days"})
	check(err)

	producer, err := c.NewProducer(ctx, client.ProducerConfig{Stream: "shop", Topic: "orders"})
	check(err)
	for _, order := range []string{"tea", "cake"} {
		check(producer.Produce(ctx, client.Record{Key: []byte("table-4"), Payload: []byte(order)}, nil))
	}
	check(producer.Close(ctx)) // waits for the acknowledgements

	consumer, err := c.NewConsumer(ctx, client.ConsumerConfig{Stream: "shop", Topic: "orders", StopAtEnd: true})
	check(err)
	for {
		messages, err := consumer.Poll(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		check(err)
		for _, m := range messages {
			fmt.Printf("%d %s %s\n", m.Offset, m.Key, m.Payload)
		}
	}
	// Output:
	// 0 table-4 tea
	// 1 table-4 cake
}

func ExampleProducer_Produce() {
	ctx := context.Background()
	c, stop := openShop()
	defer stop()

	producer, err := c.NewProducer(ctx, client.ProducerConfig{Stream: "shop", Topic: "orders"})
	check(err)
	check(producer.Produce(ctx, client.Record{Payload: []byte("tea")}, func(o client.Outcome) {
		switch {
		case o.Err == nil:
			fmt.Println("stored at offset", o.Offset)
		case errors.Is(o.Err, client.ErrRejected):
			fmt.Println("not stored, so it is safe to send again:", o.Err)
		default:
			fmt.Println("perhaps stored:", o.Err)
		}
	}))
	check(producer.Close(ctx))
	// Output: stored at offset 0
}

func ExampleClient_ConsumeGroup() {
	ctx := context.Background()
	c, stop := openShop("tea", "cake")
	defer stop()

	check(c.ConsumeGroup(ctx, client.GroupConfig{
		Stream: "shop", Topic: "orders", Group: "billing",
		StopAtEnd: true, // a service would run until ctx ends
		Notify:    func(e client.GroupEvent) { fmt.Println("partition", e.Partition, e.Kind) },
	}, func(_ context.Context, m client.Message) error {
		fmt.Printf("billing %s\n", m.Payload)
		return nil
	}))
	// Output:
	// partition 0 assigned
	// billing tea
	// billing cake
	// partition 0 handed over
}

func ExampleClient_ConsumeGroup_deadLetter() {
	ctx := context.Background()
	c, stop := openShop("tea")
	defer stop()
	_, err := c.CreateTopic(ctx, "shop", "failed", 1, nil)
	check(err)

	check(c.ConsumeGroup(ctx, client.GroupConfig{
		Stream: "shop", Topic: "orders", Group: "billing", StopAtEnd: true,
		Attempts: 2, OnFailure: client.DeadLetter, DeadLetterTopic: "failed",
	}, func(_ context.Context, m client.Message) error {
		return fmt.Errorf("no price for %s", m.Payload)
	}))

	var letters client.Polled
	check(c.Partition("shop", "failed", 0).Poll(ctx, client.PollRequest{}, &letters))
	headers, err := client.DecodeHeaders(letters.Messages[0].Headers)
	check(err)
	for _, h := range headers {
		fmt.Printf("%s: %s\n", h.Key.Bytes, h.Value.Bytes)
	}
	// Output:
	// galgo-source-stream: shop
	// galgo-source-topic: orders
	// galgo-source-partition: 0
	// galgo-source-offset: 0
	// galgo-source-group: billing
	// galgo-error: no price for tea
}

func ExampleClient_ResetGroup() {
	ctx := context.Background()
	c, stop := openShop("tea", "cake", "milk")
	defer stop()
	_, err := c.CreateGroup(ctx, "shop", "orders", "billing")
	check(err)

	lag, err := c.ResetGroup(ctx, "shop", "orders", "billing", client.GroupReset{To: wire.ResetToOffset, Offset: 2})
	check(err)
	fmt.Println("left to read:", lag.Partitions[0].Lag)
	// Output: left to read: 1
}

// Make a user that may only send, and log in with a token of its own.
func ExampleToken() {
	ctx := context.Background()
	address, stop := startBroker()
	defer stop()
	connect := func(login client.Option) *client.Client {
		c, err := client.New(client.Seeds(address), login)
		check(err)
		return c
	}

	root := connect(client.Credentials("galgo", "example"))
	defer root.Close()
	_, err := root.CreateUser(ctx, wire.CreateUser{Name: "till", Password: "secret", Permissions: &wire.Permissions{Global: wire.SendMessages}})
	check(err)

	till := connect(client.Credentials("till", "secret"))
	defer till.Close()
	token, err := till.CreateToken(ctx, "counter", 24*time.Hour)
	check(err)

	counter := connect(client.Token(token))
	defer counter.Close()
	_, err = counter.CreateStream(ctx, "shop")
	fmt.Println("refused:", errors.Is(err, wire.StatusUnauthorized))
	// Output: refused: true
}

// startBroker runs a broker in this process, so that the examples stand alone.
func startBroker() (address string, stop func()) {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "galgo-example")
	check(err)
	b, err := broker.New(config.Config{
		DataDir: dir,
		Logger:  hclog.NewNullLogger(),
		Modules: []config.Module{
			{Kind: module.KindTransport, Name: "tcp", Settings: &tcp.Config{Listen: "127.0.0.1:0"}},
			{Kind: module.KindAuth, Name: "builtin", Settings: &auth.BuiltinConfig{RootUsername: "galgo", RootPassword: "example"}},
		},
	}, tcp.Factory(), auth.Builtin())
	check(err)
	check(b.Start(ctx))
	for _, m := range b.Status().Modules {
		if len(m.Listening) > 0 {
			address = m.Listening[0]
		}
	}
	return address, func() {
		check(b.Stop(ctx))
		check(os.RemoveAll(dir))
	}
}

// openShop returns a client of a new broker whose topic shop/orders holds orders.
func openShop(orders ...string) (c *client.Client, stop func()) {
	ctx := context.Background()
	address, stopBroker := startBroker()
	c, err := client.New(client.Seeds(address), client.Credentials("galgo", "example"))
	check(err)
	_, err = c.CreateStream(ctx, "shop")
	check(err)
	_, err = c.CreateTopic(ctx, "shop", "orders", 1, nil)
	check(err)
	for _, order := range orders {
		var batch client.Batch
		check(batch.Append(client.Record{Payload: []byte(order)}))
		_, err = c.Partition("shop", "orders", 0).Send(ctx, &batch)
		check(err)
	}
	return c, func() {
		check(c.Close())
		stopBroker()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
