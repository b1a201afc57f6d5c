package api

import (
	"net/http"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func getOffset(c *call, query *shape.Consumer) (shape.StoredOffset, error) {
	ref := query.Ref(c.topic)
	payload, err := c.atOffset(wire.CommandGetOffset, &ref, &ref, nil)
	if err != nil {
		return shape.StoredOffset{}, missingForRead(err)
	}
	if len(payload) == 0 {
		return shape.StoredOffset{}, fault.HTTP(http.StatusNotFound, "%s", c.reason(wire.StatusOffsetNotFound))
	}
	stored, err := decode[wire.StoredOffset](payload)
	if err != nil {
		return shape.StoredOffset{}, err
	}
	return shape.StoredOffset(*stored), nil
}

func storeOffset(c *call, body *shape.StoreOffset) (nothing, error) {
	if body.PartitionID == nil {
		return nothing{}, noPartition()
	}
	request := wire.StoreOffset{OffsetRef: body.Ref(c.topic), Offset: body.Offset, Quorum: true}
	_, err := c.atOffset(wire.CommandStoreOffset, &request.OffsetRef, &request, body.Context)
	return nothing{}, missingForWrite(err)
}

func deleteOffset(c *call, query *shape.Place) (nothing, error) {
	if query.PartitionID == nil {
		return nothing{}, noPartition()
	}
	request := wire.DeleteOffset{OffsetRef: query.Ref(c.topic, c.item), Quorum: true}
	_, err := c.atOffset(wire.CommandDeleteOffset, &request.OffsetRef, &request, nil)
	return nothing{}, missingForWrite(err)
}

// noPartition has the number that the protocol gives it.
func noPartition() error { return fault.New(wire.StatusNotFound, "partition_id is missing") }

func (c *call) atOffset(command wire.Command, ref *wire.OffsetRef, request wire.Body, given *shape.Context) ([]byte, error) {
	c.item = ref.Consumer.ID
	return c.inPartition(ref.Partition, given.Fence(), func(fence wire.Fence) ([]byte, error) { return c.do(command, fence, request) })
}
