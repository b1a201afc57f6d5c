package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Ping checks that a broker is there and accepts the client's login.
func (c *Client) Ping(ctx context.Context) error {
	return c.run(ctx, command{action: "ping", code: wire.CommandPing})
}

// Status describes the node that the client is connected to.
func (c *Client) Status(ctx context.Context) (status wire.NodeStatus, err error) {
	err = c.run(ctx, command{action: "get status", code: wire.CommandStatus, reply: &status})
	return status, err
}

// Reload makes the node that the client is connected to read its settings again.
// What it could not apply is in the report's Errors, not in err.
func (c *Client) Reload(ctx context.Context) (report wire.ReloadReport, err error) {
	err = c.run(ctx, command{action: "reload", code: wire.CommandReload, reply: &report, noReceipt: true})
	return report, err
}

// Stats gives figures of the node's process, its machine and what it stores.
func (c *Client) Stats(ctx context.Context) (stats wire.Stats, err error) {
	err = c.run(ctx, command{action: "get stats", code: wire.CommandStats, reply: &stats})
	return stats, err
}

// Cluster lists the nodes.
func (c *Client) Cluster(ctx context.Context) (cluster wire.Cluster, err error) {
	err = c.run(ctx, command{action: "get cluster metadata", code: wire.CommandClusterMetadata, reply: &cluster})
	return cluster, err
}

// Clients lists the node's connections.
func (c *Client) Clients(ctx context.Context) ([]wire.Client, error) {
	var list wire.ClientList
	err := c.run(ctx, command{action: "list clients", code: wire.CommandListClients, reply: &list})
	return list, err
}

// ClientByID describes one of the node's connections. If there is none with
// that id, it fails with wire.StatusNotFound.
func (c *Client) ClientByID(ctx context.Context, id uint32) (details wire.ClientDetails, err error) {
	err = c.run(ctx, command{
		action: fmt.Sprint("get client ", id), code: wire.CommandGetClient,
		body: &wire.ClientRef{ID: id}, reply: &details, ifEmpty: notFound("client"),
	})
	return details, err
}

// Me describes this client's connection, with its user and its groups.
func (c *Client) Me(ctx context.Context) (details wire.ClientDetails, err error) {
	err = c.run(ctx, command{action: "get this client", code: wire.CommandGetMe, reply: &details})
	return details, err
}

// Snapshot returns a ZIP file of diagnostics, with all parts if none is named.
// It is not a backup.
func (c *Client) Snapshot(ctx context.Context, parts ...wire.SnapshotPart) ([]byte, error) {
	const deflate = 2
	if len(parts) == 0 {
		parts = []wire.SnapshotPart{wire.SnapshotAll}
	}
	cmd := command{action: "get a snapshot", code: wire.CommandSnapshot, body: &wire.Snapshot{Compression: deflate, Parts: parts}}
	if len(parts) > 1 && slices.Contains(parts, wire.SnapshotAll) {
		cmd.check(errors.New("name all parts or some, not both"))
	}
	return c.runRaw(ctx, cmd)
}

// Profile returns a profile of the node's process, for `go tool pprof`. It takes
// as long as the request's Seconds, and ending ctx ends the sampling. If another
// is being sampled, it fails at once with wire.StatusNotAccepted.
func (c *Client) Profile(ctx context.Context, request wire.Profile) ([]byte, error) {
	return c.runRaw(ctx, command{action: "take a profile", code: wire.CommandProfile, body: &request, wait: time.Duration(request.Seconds) * time.Second})
}

// notFound words wire.StatusNotFound for one kind of thing.
type notFound string

func (kind notFound) Error() string {
	return fmt.Sprintf("no such %s (status %d)", string(kind), uint32(wire.StatusNotFound))
}

func (notFound) Unwrap() error { return wire.StatusNotFound }
