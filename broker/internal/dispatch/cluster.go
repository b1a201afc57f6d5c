package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// serveInCluster admits and runs a request on a node whose catalog may be behind.
//
// The way of a message trusts the local catalog, so that it goes on while that
// has no leader, and catches up only before it refuses. All else catches up first.
func (r *Request) serveInCluster(command *command, body wire.Body) error {
	if r.caller.Cluster.Retired() != nil {
		return wire.StatusNotAccepted
	}
	if command.kind == catalogWrite {
		arrived := time.Now()
		defer r.takeLane(core.Key{})()
		if time.Since(arrived) >= cluster.HoldTime {
			return wire.StatusNotAccepted
		}
	}
	if r.isCancellable() {
		if err := r.allowCancel(); err != nil {
			return err
		}
		r.mayCancel = true
		defer func() {
			r.mayCancel = false
			r.disallowCancel()
		}()
	}
	trusting := trustsCatalog[r.Header.Command()]
	if !trusting || r.namesTheFuture(body) {
		if err := r.catchUp(command); err != nil {
			return err
		}
	}
	position := r.caller.Catalog.Position()
	err := r.runAtLeader(command, body)
	if trusting && mayBeStale(err) && !r.forwarded {
		if err := r.catchUp(command); err != nil {
			return err
		}
		if r.caller.Catalog.Position() != position {
			r.startOver()
			err = r.runAtLeader(command, body)
		}
	}
	return r.finish(command, body, err)
}

// awaitWatermark says whether the catalog has what the client has seen, or soon
// gets it from its leader. It keeps the connection, as the next request needs it too.
func (r *Request) awaitWatermark() bool {
	r.stall()
	return r.caller.Cluster != nil && r.caller.Cluster.Await(r.life, r.Header.Fence.MetadataOp) == nil
}

var trustsCatalog = map[wire.Command]bool{
	wire.CommandSend: true, wire.CommandKeyedSend: true, wire.CommandFlush: true, wire.CommandRoute: true,
	wire.CommandPoll: true, wire.CommandPollRoute: true, wire.CommandPollOnPrimary: true, wire.CommandLongPoll: true,
	wire.CommandFetch: true, wire.CommandCancel: true, wire.CommandSyncGroup: true, wire.CommandAttach: true,
	wire.CommandGetOffset: true, wire.CommandOffsetRoute: true, wire.CommandStoreOffset: true, wire.CommandDeleteOffset: true,
	wire.CommandClusterMetadata: true, wire.CommandClusterStatus: true, wire.CommandStatus: true, wire.CommandSnapshot: true,
	wire.CommandReload: true, wire.CommandMetrics: true, wire.CommandProfile: true,
}

func mayBeStale(err error) bool {
	return isMissing(err) || isAny(err, wire.StatusPartitionNotFound, wire.StatusPartitionNotOwned, wire.StatusUnauthorized, wire.StatusUnauthenticated)
}

// namesTheFuture is for a fetch, which carries no watermark and is refused by sections.
func (r *Request) namesTheFuture(body wire.Body) bool {
	fetch, is := body.(*wire.Fetch)
	return is && slices.ContainsFunc(fetch.Targets, func(target wire.FetchTarget) bool {
		return target.Incarnation > r.caller.Catalog.View().LastIncarnation || target.OwnerGeneration > r.caller.Catalog.Position()
	})
}

func (r *Request) isCancellable() bool {
	return r.Header.Command() == wire.CommandLongPoll || r.Header.Command() == wire.CommandFetch
}

// catchUp keeps the connection for a write that has no lane yet, so that the next cannot overtake it.
func (r *Request) catchUp(command *command) error {
	if command.kind == partitionWrite {
		r.stall()
	} else {
		r.yield()
	}
	return r.caller.Cluster.CatchUp(r.life)
}

// startOver drops what an attempt that changed nothing has added to the reply.
func (r *Request) startOver() {
	r.dropSources()
	r.giveUpPlace()
	r.begin()
}

// runAtLeader has a request for a partition served where that is led, or tells its client to go there.
func (r *Request) runAtLeader(command *command, body wire.Body) error {
	if err := r.admit(command, body); err != nil {
		return err
	}
	key, named := r.partitionOf(body)
	_, isSend := body.(*wire.Send)
	fetch, isFetch := body.(*wire.Fetch)
	switch routes := r.client.routesItself() && r.Header.Command() != wire.CommandKeyedSend && r.Header.Command() != wire.CommandDeleteSegments; {
	case routes && named:
		return r.redirect(key, command.run(r, body))
	case isFetch && !routes:
		return r.forwardFetch(command, fetch)
	case named && !isSend:
		return r.forward(command, body, key)
	}
	return command.run(r, body) // a send finds its leader once it has picked its partition
}

// routesItself says whether the client can go to other nodes, and knows when to.
func (c *Client) routesItself() bool { return c.dialect() != wire.V011 && c.origin.Credential == nil }

// partitionOf returns the partition whose leader must serve the request.
func (r *Request) partitionOf(body wire.Body) (key core.Key, named bool) {
	var id uint32
	switch is := r.Header.Command(); body := body.(type) {
	case *wire.Send:
		id, named = body.Partitioning.ID, body.Partitioning.Kind == wire.PartitionByID
	case *wire.Poll:
		id, named = body.Partition, is != wire.CommandPollRoute
	case *wire.LongPoll:
		id, named = body.Partition, true
	case *wire.OffsetRef:
		id, named = body.Partition, is != wire.CommandOffsetRoute
	case *wire.StoreOffset:
		id, named = body.Partition, true
	case *wire.DeleteOffset:
		id, named = body.Partition, true
	case *wire.Flush:
		id, named = body.Partition, true
	case *wire.DeleteSegments:
		id, named = body.Partition, true
	}
	if !named || !r.topic.Has(id) {
		return key, false
	}
	return r.topic.Key(id), true
}

// redirect says "not the primary" only if another is known. After that status, a
// client accepts no route but one of a later term.
func (r *Request) redirect(key core.Key, err error) error {
	if node := r.caller.Cluster; isAny(err, wire.StatusNotPrimary) && cmp.Or(node.Locate(key, r.yield).Leader, node.Name) == node.Name {
		return wire.StatusNotAccepted
	}
	return err
}

// mend has a damaged range fetched from another replica, and says whether one may have it.
func (r *Request) mend(key core.Key, damage *core.Damage) bool {
	mend := &core.Mend{Call: core.Call{Key: key}, Damage: damage}
	return r.caller.Cluster != nil && r.caller.Do(mend, &mend.Call) == nil
}
