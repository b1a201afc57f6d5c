package client

import (
	"context"
	"errors"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// ClusterStatus describes every node of the cluster, and its partitions. A broker
// that is in no cluster answers wire.StatusFeatureUnavailable.
func (c *Client) ClusterStatus(ctx context.Context) (status wire.ClusterStatus, err error) {
	err = c.run(ctx, command{action: "get the cluster's status", code: wire.CommandClusterStatus, reply: &status})
	return status, err
}

// ChangeCluster begins to add, remove or replace a node, and [Client.ClusterStatus]
// shows how far that is. A change that would be unsafe fails with the reason.
func (c *Client) ChangeCluster(ctx context.Context, change wire.ClusterChange) error {
	var changed wire.ClusterChanged
	cmd := command{action: "change the cluster", code: wire.CommandChangeCluster, body: &change, reply: &changed}
	if err := c.run(ctx, cmd); err != nil || changed.Refusal == "" {
		return err
	}
	return rejected(cmd.action, errors.New(changed.Refusal))
}
