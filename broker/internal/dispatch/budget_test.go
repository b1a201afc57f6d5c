package dispatch_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestClientsThatTrickleCannotHoldTheWholeBudget(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1)
		// Half of the largest frame earns room for all of it. The third client overdraws.
		half := make([]byte, wire.MaxRequestSize/2+1)
		for _, sent := range [][]byte{half, half, half[:1]} {
			slow := root(t, b, wire.V011)
			header := slow.Frame(wire.CommandSend, nil)
			binary.LittleEndian.PutUint32(header[48:], wire.MaxRequestSize)
			slow.Post(header)
			slow.Post(sent)
			go func() {
				for range 20 {
					if _, err := slow.Conn.Write([]byte{0}); err != nil {
						return
					}
					time.Sleep(time.Second)
				}
			}()
		}
		pass(10*time.Second, u)
		equal(t, "connections while nobody waits", b.Status().Connections, 4)
		began := time.Now()
		u.send(0, strings.Repeat("x", 100_000))
		if waited := time.Since(began); waited > 5*time.Second {
			t.Errorf("a send waited %v", waited)
		}
		pass(2*time.Second, u)
		equal(t, "connections afterwards", b.Status().Connections, 1)
		equal(t, "the wait was counted", limitsHit(b, "request_memory") > 0, true)
	})
}
