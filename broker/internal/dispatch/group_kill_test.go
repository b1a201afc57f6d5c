package dispatch_test

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Unlike a stop, a kill leaves the members of both dialects in the catalog.
func TestEveryPartitionFlowsWithinALeaseOfAKill(t *testing.T) {
	const sweep = time.Second
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
			admin := root(t, b, wire.V012).withTopic(3).withGroup()
			for partition := range uint32(3) {
				admin.send(partition, "a")
			}
			dead := member(t, b, dialect)
			equal(t, "read and never committed", dead.poll(polling(asGroup, 0, fromNext, 9)), words("a"))
			synctest.Wait()
			remains := t.TempDir()
			if err := os.CopyFS(remains, os.DirFS(b.Status().DataDir)); err != nil {
				t.Fatal(err)
			}
			b.Restart(brokertest.Configure(func(c *config.Config) { c.DataDir = remains }))

			fresh := member(t, b, wire.V012)
			pass(sessions.Lease+sweep, fresh)
			equal(t, "partitions", fresh.assigned(), "[0 1 2]")
			for partition := range uint32(3) {
				equal(t, "read", fresh.poll(polling(asGroup, partition, fromNext, 9)), words("a"))
			}
		})
	})
}
