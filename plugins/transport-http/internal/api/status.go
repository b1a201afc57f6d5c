package api

import (
	"net/http"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Galgo's own commands reply in JSON already, so their routes have no other shape.

func getStatus(c *call) (wire.NodeStatus, error) {
	return ask(c, wire.CommandStatus, nil, func(status *wire.NodeStatus) wire.NodeStatus { return *status })
}

func getClusterStatus(c *call) (wire.ClusterStatus, error) {
	status, err := ask(c, wire.CommandClusterStatus, nil, func(status *wire.ClusterStatus) wire.ClusterStatus {
		status.Problems = notNull(status.Problems)
		for i := range status.Nodes {
			status.Nodes[i].Problems = notNull(status.Nodes[i].Problems)
		}
		return *status
	})
	if is(err, wire.StatusFeatureUnavailable) {
		err = fault.HTTP(http.StatusNotFound, "this broker is in no cluster")
	}
	return status, err
}

func getLag(c *call) (wire.GroupLag, error) {
	query := &wire.LagQuery{GroupRef: wire.GroupRef{TopicRef: c.topic, Group: c.item}}
	return ask(c, wire.CommandGroupLag, query, func(lag *wire.GroupLag) wire.GroupLag {
		return wire.GroupLag{Partitions: notNull(lag.Partitions)}
	})
}

func notNull[T any](list []T) []T { return append([]T{}, list...) }
