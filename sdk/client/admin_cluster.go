package client

import (
	"context"
	"errors"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// ClusterStatus describes every node of the cluster, and its partitions. A broker
// that is in no cluster answers wire.StatusFeatureUnavailable.
//
// A client that is not connected asks without logging in, so this works while
// the cluster has no majority.
func (c *Client) ClusterStatus(ctx context.Context) (status wire.ClusterStatus, err error) {
	cmd := command{action: "get the cluster's status", code: wire.CommandClusterStatus, reply: &status}
	if conn := c.current.Load(); conn != nil && conn.usable() {
		err = c.run(ctx, cmd)
	} else if status, err = c.askAround(ctx); err != nil {
		err = rejected(cmd.action, err)
	}
	return status, err
}

// askAround prefers the word of a node that knows of a leader, as another may be cut off.
func (c *Client) askAround(ctx context.Context) (best wire.ClusterStatus, err error) {
	var unreachable unreachableError
	for _, seed := range c.candidates() {
		status, failure := c.askWithoutSession(ctx, seed)
		switch link, broken := errors.AsType[linkError](failure); {
		case failure == nil && status.Leader != "":
			return status, nil
		case failure == nil && best.ID == "":
			best = status
		case failure == nil:
		case broken:
			unreachable = append(unreachable, seedError{seed.address, link.error})
		case !isPassing(failure):
			return best, failure
		default:
			err = failure
		}
	}
	switch {
	case best.ID != "":
		return best, nil
	case err == nil:
		err = unreachable
	}
	return best, err
}

func (c *Client) askWithoutSession(ctx context.Context, seed seed) (status wire.ClusterStatus, err error) {
	answered := make(chan error, 1)
	var payload []byte
	if !c.spawn(func() {
		conn, err := c.dialSeed(seed, func(conn *conn) (err error) {
			payload, err = c.showCredentials(ctx, conn, wire.CommandClusterStatusAs)
			return err
		})
		if answered <- err; err == nil {
			conn.fail(errRetired)
		}
	}) {
		return status, ErrClosed
	}
	select {
	case err = <-answered:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err == nil {
		err = decode(payload, &status)
	}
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
