package client

import (
	"context"
	"errors"
	"time"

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

// secondOpinionTime is how long a status with no leader waits for another.
const secondOpinionTime = 2 * time.Second

type opinion struct {
	seed   seed
	status wire.ClusterStatus
	err    error
}

// askAround prefers the word of a node that knows of a leader, as another may be cut off.
func (c *Client) askAround(ctx context.Context) (best wire.ClusterStatus, err error) {
	seeds := c.candidates()
	opinions := make(chan opinion, len(seeds))
	for _, seed := range seeds {
		if !c.spawn(func() { opinions <- c.askWithoutSession(ctx, seed) }) {
			return best, ErrClosed
		}
	}
	var unreachable unreachableError
	var enough <-chan time.Time
	for range seeds {
		var got opinion
		select {
		case got = <-opinions:
		case <-enough:
			return best, nil
		case <-ctx.Done():
			return best, ctx.Err()
		}
		switch link, broken := errors.AsType[linkError](got.err); {
		case got.err == nil && got.status.Leader != "":
			return got.status, nil
		case got.err == nil && enough == nil:
			best, enough = got.status, time.After(secondOpinionTime)
		case broken:
			unreachable = append(unreachable, seedError{got.seed.address, link.error})
		case got.err != nil:
			err = got.err
		}
	}
	switch {
	case enough != nil:
		return best, nil
	case err == nil:
		err = unreachable
	}
	return best, err
}

func (c *Client) askWithoutSession(ctx context.Context, seed seed) opinion {
	got := opinion{seed: seed}
	conn, err := c.dialSeed(seed, func(conn *conn) error {
		payload, err := c.showCredentials(ctx, conn, wire.CommandClusterStatusAs)
		if err != nil {
			return err
		}
		return decode(payload, &got.status)
	})
	if got.err = err; err == nil {
		conn.fail(errRetired)
	}
	return got
}

// ChangeCluster begins to add, remove or replace a node, and [Client.ClusterStatus]
// shows how far that is. A change that would be unsafe fails with the reason.
func (c *Client) ChangeCluster(ctx context.Context, change wire.ClusterChange) error {
	var changed wire.ClusterChanged
	cmd := command{action: "change the cluster", code: wire.CommandChangeCluster, body: &change, reply: &changed, noReceipt: true}
	if err := c.run(ctx, cmd); err != nil || changed.Refusal == "" {
		return err
	}
	return rejected(cmd.action, errors.New(changed.Refusal))
}
