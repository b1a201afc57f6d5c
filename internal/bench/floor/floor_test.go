package floor

import (
	"bytes"
	"net"
	"os"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
)

// A floor that skipped the work would be no yardstick.
func TestTheFloorStoresAndServesRealBytes(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(err)
	defer listener.Close()
	dir := t.TempDir()
	go func() { _ = Serve(listener, dir, os.Stderr) }()
	c, err := client.New(client.Seeds(listener.Addr().String()), client.Credentials("any", "any"), client.RetryTimeout(0))
	check(err)
	defer c.Close()
	_, err = c.CreateTopic(t.Context(), "s", "t", 2, map[string]string{"durability": "persisted"})
	check(err)

	partition := c.Partition("s", "t", 1)
	payloads := [][]byte{[]byte("small"), bytes.Repeat([]byte("more than a socket holds"), 1<<19), []byte("last")}
	for i, payload := range payloads {
		var batch client.Batch
		check(batch.Append(client.Record{Payload: payload}))
		if offset, err := partition.Send(t.Context(), &batch); offset != uint64(i) || err != nil {
			t.Fatalf("send %d: offset %d, %v", i, offset, err)
		}
	}
	var polled client.Polled
	for i, payload := range payloads {
		check(partition.Poll(t.Context(), client.PollRequest{From: client.AtOffset(uint64(i))}, &polled))
		if m := polled.Messages; len(m) != 1 || m[0].Offset != uint64(i) || !bytes.Equal(m[0].Payload, payload) {
			t.Errorf("offset %d came back changed", i)
		}
	}
	check(partition.Poll(t.Context(), client.PollRequest{From: client.AtOffset(3)}, &polled))
	if len(polled.Messages) != 0 {
		t.Errorf("%d messages past the end", len(polled.Messages))
	}

	_, err = c.CreateTopic(t.Context(), "other", "t", 2, nil)
	check(err)
	for stream, want := range map[string]uint64{"s": 3, "other": 0} {
		if details, err := c.Topic(t.Context(), stream, "t"); details.Messages != want || err != nil {
			t.Errorf("stream %s has %d messages: %v", stream, details.Messages, err)
		}
	}

	check(c.DeleteStream(t.Context(), "other"))
	check(c.DeleteTopic(t.Context(), "s", "t"))
	if left, _ := os.ReadDir(dir); len(left) != 0 {
		t.Errorf("a deleted topic left %v", left)
	}
}
