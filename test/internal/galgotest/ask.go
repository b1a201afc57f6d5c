package galgotest

import (
	"strconv"
	"strings"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// ask tries until this very node answers, on a connection of its own.
func (b *Broker) ask(command wire.Command) (payload []byte) {
	b.t.Helper()
	Until(b.t, "the broker answers", func() bool {
		c, err := client.New(client.Dialer(b.Dial), client.Credentials(RootUser, b.Options.RootPassword))
		if err != nil {
			b.t.Fatal(err)
		}
		defer c.Close()
		payload, err = c.Do(b.t.Context(), command, wire.Fence{}, nil)
		return err == nil
	})
	return payload
}

// Status needs a RootPassword.
func (b *Broker) Status() (status wire.NodeStatus) {
	b.t.Helper()
	if err := wire.Decode(b.ask(wire.CommandStatus), wire.V012, &status); err != nil {
		b.t.Fatal(err)
	}
	return status
}

// Metrics returns the values of a scrape, by name and labels. It needs a RootPassword.
func (b *Broker) Metrics() map[string]float64 {
	b.t.Helper()
	values := map[string]float64{}
	for line := range strings.Lines(string(b.ask(wire.CommandMetrics))) {
		if end := strings.LastIndexByte(line, ' '); end > 0 && line[0] != '#' {
			values[line[:end]], _ = strconv.ParseFloat(strings.TrimSpace(line[end:]), 64)
		}
	}
	return values
}
