//go:build interop

package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
)

// asMember is the first argument with which this test binary runs runGoMember
// instead of the tests. A member needs a process of its own to be killed.
const asMember = "member"

func runGoMember(rawURL, stream, topic, group string) error {
	broker, err := url.Parse(rawURL)
	if err != nil {
		return err
	}
	secret, _ := broker.User.Password()
	c, err := client.New(client.Seeds(broker.Host), client.Credentials(broker.User.Username(), secret))
	if err != nil {
		return err
	}
	defer c.Close()

	var pause atomic.Int64
	readPause := func() bool {
		var millis int64
		_, err := fmt.Scanln(&millis)
		pause.Store(millis)
		return err == nil
	}
	readPause()
	ctx, leave := context.WithCancel(context.Background())
	defer leave()
	go func() {
		defer leave()
		for readPause() {
		}
	}()
	events := json.NewEncoder(os.Stdout)
	config := client.GroupConfig{Stream: stream, Topic: topic, Group: group, MaxMessages: 20}
	return c.ConsumeGroup(ctx, config, func(_ context.Context, m client.Message) error {
		err := events.Encode(event{Partition: m.Partition, Offset: m.Offset, Payload: string(m.Payload)})
		time.Sleep(time.Duration(pause.Load()) * time.Millisecond)
		return err
	})
}
