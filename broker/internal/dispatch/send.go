package dispatch

import (
	"crypto/sha256"
	"fmt"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func send(r *Request, body *wire.Send) error { return r.send(body, r.identity()) }

func keyedSend(r *Request, body *wire.KeyedSend) error {
	user := r.session.Principal()
	hash := sha256.Sum256(fmt.Appendf(nil, "%q %d %q %q", r.session.Auth, user.UserID, user.Name, body.Key))
	if body.Partitioning.Kind == wire.PartitionBalanced {
		body.Partitioning = wire.Partitioning{Kind: wire.PartitionByKey, Key: []byte(body.Key)}
	}
	if id := body.Partitioning.ID; r.Header.Fence.Incarnation == 0 && r.topic.Has(id) {
		r.Header.Fence.Incarnation = r.topic.Key(id).Incarnation
	}
	return r.send(&body.Send, core.Identity{HasKey: true, Client: wire.ClientID(hash[:16]), Digest: body.Digest})
}

func (r *Request) send(body *wire.Send, identity core.Identity) error {
	// This is the one pass over the payloads, and it is outside the shard.
	batch, err := wire.VerifyBatch(body.Batch)
	if err != nil {
		return err
	}
	header := batch.Header()
	switch {
	case header.Count != body.Count:
		return wire.StatusInvalidMessageCount
	case header.HasProducer && (r.dialect == wire.V011 || identity.HasKey):
		return wire.StatusReservedFieldSet
	case header.HasProducer && body.Partitioning.Kind != wire.PartitionByID:
		return wire.StatusPartitionRequired
	}
	key, earlier, err := r.pickPartition(&body.Partitioning, header.Checksum)
	if err != nil {
		return err
	}

	a := &r.append
	a.Identity, a.Sync, a.Batch = identity, r.client.Policy.SyncsSends(r.topic.Options), batch
	if r.caller.Cluster != nil && (!r.client.routesItself() || identity.HasKey || body.Partitioning.Kind != wire.PartitionByID) {
		err = r.appendAtLeader(key, earlier, body.Partitioning.Kind)
	} else {
		err = r.appendOnce(key, earlier)
	}
	if identity.HasKey && isAny(err, wire.StatusInvalidCommand) {
		return wire.StatusKeyReused
	} else if err != nil {
		return err
	}
	if !a.Repeat {
		r.client.Metrics.MessagesIn.Add(float64(header.Count))
		r.client.Metrics.BytesIn.Add(float64(header.Length))
	}
	r.commitAt(a.Result.Index)
	r.sent = append(r.sent[:0], wire.Confirmation{Stream: key.Stream, Topic: key.Topic, Partition: a.Key.Partition, BaseOffset: a.Result.Offset})
	return r.respond(&r.sent)
}

// appendOnce runs r.append at key, unless an earlier partition has its receipt.
func (r *Request) appendOnce(key core.Key, earlier []core.Key) error {
	a, mayYield := &r.append, r.mayYield
	// Until it has its place, the connection's next send must not overtake it.
	r.mayYield, a.OnlyRepeat = false, true
	for _, a.Key = range earlier {
		if err := r.caller.Do(a, &a.Call); !isAny(err, wire.StatusNotFound) {
			return err
		}
	}
	r.mayYield, a.OnlyRepeat, a.Key = mayYield, false, key
	return r.caller.Do(a, &a.Call)
}

// partition returns a partition of the request's topic, if it is the
// incarnation that a 0.12 client means.
func (r *Request) partition(id uint32, incarnation uint64) (core.Key, error) {
	if !r.topic.Has(id) {
		return core.Key{}, wire.StatusPartitionNotFound
	}
	key := r.topic.Key(id)
	if r.dialect != wire.V011 && incarnation != key.Incarnation {
		return key, wire.StatusWrongIncarnation
	}
	return key, nil
}

// flush has nothing to do but sync, as every acknowledged send has been written.
// An empty trim is a record that waits for all before it.
func flush(r *Request, body *wire.Flush) error {
	key, err := r.partition(body.Partition, 0)
	if err != nil || !body.Sync {
		return err
	}
	var barrier core.Trim
	barrier.Key, barrier.Sync = key, true
	return r.caller.Do(&barrier, &barrier.Call)
}
