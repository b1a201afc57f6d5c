package catalog

import (
	"cmp"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// ClusterID tells a cluster, or a single node, from every other.
type ClusterID string

func (id ClusterID) apply(t *transaction) wire.Status {
	t.next.ClusterID = cmp.Or(t.next.ClusterID, string(id))
	return wire.StatusOK
}
