package client_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// In a cluster, a repeat would end up at another node.
func TestAProfileIsNotAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := brokertest.Start(t, brokertest.InMemory())
		c, request, first := b.Client(), wire.Profile{Kind: wire.ProfileMutex, Seconds: 10}, make(chan error)
		if err := c.Ping(t.Context()); err != nil {
			t.Fatal(err)
		}
		go func() {
			_, err := c.Profile(t.Context(), request)
			first <- err
		}()
		synctest.Wait()
		if _, err := c.Profile(t.Context(), request); !errors.Is(err, wire.StatusNotAccepted) {
			t.Errorf("a profile during another gave %v", err)
		}
		b.Restart()
		if err := <-first; err == nil {
			t.Error("the next broker gave the profile of one that stopped")
		}
	})
}
