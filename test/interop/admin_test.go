//go:build interop

package interop

import (
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func TestLogin(t *testing.T) {
	eachClient(t, outsideClients, func(t *testing.T, broker *galgotest.Broker, d *driver) {
		launch(t, d.name, broker.Addr, "wrong-password").refused(request{Op: "connect"}, "invalid credentials")
		d.do(request{Op: "ping"})
		d.do(request{Op: "logout"})
	})
}

func TestCreateListAndDelete(t *testing.T) {
	eachClient(t, outsideClients, func(t *testing.T, _ *galgotest.Broker, d *driver) {
		wantNames := func(op string, want ...string) {
			t.Helper()
			wantEqual(t, op, d.do(request{Op: op}).Names, append([]string{}, want...))
		}
		wantNames("list_streams")
		d.createTopic(3)
		d.do(request{Op: "create_stream", Stream: "logs"})
		d.do(request{Op: "create_topic", Topic: "paid", Partitions: 1})
		d.refused(request{Op: "create_stream"}, "already exists")
		d.refused(request{Op: "create_topic", Partitions: 1}, "already exists")
		d.write("send", 2, messages(0, 4, 0))

		wantNames("list_streams", defaultStream, "logs")
		wantNames("list_topics", defaultTopic, "paid")
		wantNames("get_stream", defaultTopic, "paid")
		wantEqual(t, "message counts", d.do(request{Op: "get_topic"}).Counts, []uint64{0, 0, 4})
		d.refused(request{Op: "poll", Partition: 3, Count: 1}, "not found")

		d.do(request{Op: "delete_topic"})
		wantNames("list_topics", "paid")
		wantEqual(t, "a deleted topic", d.do(request{Op: "get_topic"}).Counts, nil)
		d.refused(request{Op: "delete_topic"}, "not found")
		d.refused(request{Op: "send", Messages: messages(0, 1, 0)}, "not found")

		d.do(request{Op: "create_topic", Partitions: 3})
		d.write("send", 2, messages(0, 1, 9))
		d.wantRead(request{Op: "poll", Partition: 2, Count: 10}, messages(0, 1, 9))

		d.do(request{Op: "delete_stream"})
		wantNames("list_streams", "logs")
		wantEqual(t, "a deleted stream", d.do(request{Op: "get_stream"}).Names, nil)
	})
}

// Only the Python SDK has purge calls.
func TestPurge(t *testing.T) {
	d := connect(t, python, startBroker(t).Addr)
	d.createTopic(1)
	for _, op := range []string{"purge_topic", "purge_stream"} {
		d.write("send", 0, messages(0, 3, 0))
		d.do(request{Op: "store_offset", Consumer: "billing", Offset: 1})
		d.do(request{Op: op})
		d.wantRead(request{Op: "poll", From: "first", Count: 10}, nil)
		d.wantStored("billing", nil)
	}
}
