package dispatch

import (
	"bytes"

	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// operation classes a request that has been answered.
func (r *Request) operation() metrics.Operation {
	switch r.Header.Command() {
	case wire.CommandSend, wire.CommandKeyedSend:
		return metrics.Send
	case wire.CommandPoll, wire.CommandPollOnPrimary, wire.CommandLongPoll, wire.CommandFetch:
		if r.waited {
			return metrics.LongPoll
		}
		return metrics.Poll
	case wire.CommandGetOffset, wire.CommandStoreOffset, wire.CommandDeleteOffset:
		return metrics.Offset
	case wire.CommandLogin, wire.CommandBind, wire.CommandLogout:
		return metrics.Login
	}
	if r.Header.Operation != wire.OperationRead {
		return metrics.Change
	}
	return metrics.Other
}

// scrape is open to any login, as Iggy's metrics are. Names of topics and groups are not.
func scrape(r *Request) error {
	r.yield()
	r.takePlace(nil, r.client.loaded)
	text := bytes.NewBuffer(r.out)
	err := r.client.Metrics.Write(text, r.holds(wire.ReadServers, r.target()))
	r.out = text.Bytes()
	return err
}
