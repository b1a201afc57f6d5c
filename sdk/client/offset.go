package client

import (
	"context"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// StoreOffset records the last message that consumer has dealt with.
func (p *Partition) StoreOffset(ctx context.Context, consumer string, offset uint64) error {
	return p.storeOffset(ctx, singleConsumer(consumer), offset)
}

// StoredOffset returns the offset that consumer stored last. If there is none,
// it fails with wire.StatusOffsetNotFound.
func (p *Partition) StoredOffset(ctx context.Context, consumer string) (uint64, error) {
	return p.storedOffset(ctx, singleConsumer(consumer))
}

// DeleteOffset forgets consumer's offset. If there is none, it fails with
// wire.StatusOffsetNotFound.
func (p *Partition) DeleteOffset(ctx context.Context, consumer string) error {
	return p.deleteOffset(ctx, singleConsumer(consumer))
}

// StoreExternalOffset stores an offset for a group whose members are managed
// elsewhere, as by a gateway. The group must exist. The caller need not be a
// member, and the offset may be any number.
func (p *Partition) StoreExternalOffset(ctx context.Context, group string, offset uint64) error {
	return p.storeOffset(ctx, externalGroup(group), offset)
}

// ExternalOffset is [Partition.StoredOffset] for [Partition.StoreExternalOffset].
func (p *Partition) ExternalOffset(ctx context.Context, group string) (uint64, error) {
	return p.storedOffset(ctx, externalGroup(group))
}

// DeleteExternalOffset is [Partition.DeleteOffset] for [Partition.StoreExternalOffset].
func (p *Partition) DeleteExternalOffset(ctx context.Context, group string) error {
	return p.deleteOffset(ctx, externalGroup(group))
}

func (p *Partition) storeOffset(ctx context.Context, owner wire.Consumer, offset uint64) error {
	body := wire.StoreOffset{OffsetRef: offsetRef(p.ref, owner), Offset: offset, Quorum: true}
	return p.writeOffset(ctx, "store an offset in", wire.CommandStoreOffset, owner, &body)
}

func (p *Partition) deleteOffset(ctx context.Context, owner wire.Consumer) error {
	body := wire.DeleteOffset{OffsetRef: offsetRef(p.ref, owner), Quorum: true}
	return p.writeOffset(ctx, "delete an offset in", wire.CommandDeleteOffset, owner, &body)
}

func (p *Partition) writeOffset(ctx context.Context, action string, code wire.Command, owner wire.Consumer, body wire.Body) error {
	r := request{command: code}
	err := p.checkConsumer(owner.ID.Name)
	if err == nil {
		err = r.encode(body)
	}
	if err == nil {
		_, err = p.do(ctx, &r, &p.readRoute, code == wire.CommandDeleteOffset)
	}
	if err != nil {
		return r.failure(describe(action, p.ref), err)
	}
	return nil
}

func (p *Partition) storedOffset(ctx context.Context, owner wire.Consumer) (uint64, error) {
	offset, err := p.readOffset(ctx, owner)
	if err != nil {
		return 0, rejected(describe("get the stored offset in", p.ref), err)
	}
	return offset, nil
}

func (p *Partition) readOffset(ctx context.Context, owner wire.Consumer) (uint64, error) {
	if err := p.checkConsumer(owner.ID.Name); err != nil {
		return 0, err
	}
	r := request{command: wire.CommandGetOffset}
	if err := r.encode(new(offsetRef(p.ref, owner))); err != nil {
		return 0, err
	}
	payload, err := p.do(ctx, &r, &p.readRoute, true)
	if err == nil && len(payload) == 0 {
		// A topic that has gone since it was routed has the same reply.
		if _, err = p.client.lookUpRoute(ctx, p.ref, p.client.do); err == nil {
			err = wire.StatusOffsetNotFound
		}
	}
	if err != nil {
		return 0, err
	}
	var stored wire.StoredOffset
	err = decode(payload, &stored)
	return stored.Offset, err
}

func offsetRef(ref wire.PartitionRef, owner wire.Consumer) wire.OffsetRef {
	return wire.OffsetRef{Consumer: owner, TopicRef: ref.TopicRef, HasPartition: true, Partition: ref.Partition}
}

// singleConsumer gives an unnamed consumer the id 0, under which nothing is stored.
func singleConsumer(name string) wire.Consumer {
	return wire.Consumer{Kind: wire.ConsumerSingle, ID: wire.Identifier{Name: name}}
}

func externalGroup(name string) wire.Consumer {
	return wire.Consumer{Kind: wire.ConsumerExternalGroup, ID: wire.Identifier{Name: name}}
}
