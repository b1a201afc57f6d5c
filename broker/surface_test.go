package broker_test

import (
	"fmt"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/sim/surface"
)

// Nodes exchange these structs as JSON, so a field's name is part of their protocol.
func TestSurface(t *testing.T) {
	var facts []string
	for method, handler := range clustertest.Start(t, "a").Broker("a").PeerServer().Handlers {
		facts = append(facts, surface.JSON(fmt.Sprintf("method %02d: request", method), handler.Request)...)
		facts = append(facts, surface.JSON(fmt.Sprintf("method %02d: answer", method), handler.Answer)...)
	}
	surface.Check(t, "peer-calls", facts)
}
