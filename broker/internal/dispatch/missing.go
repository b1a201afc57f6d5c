package dispatch

import (
	"errors"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// The protocol has several ways to say that something is not there.

func isAny(err error, statuses ...wire.Status) bool {
	status, is := errors.AsType[wire.Status](err)
	return is && slices.Contains(statuses, status)
}

func isMissing(err error) bool {
	return isAny(err, wire.StatusNotFound, wire.StatusStreamNotFound, wire.StatusTopicNotFound, wire.StatusGroupNotFound)
}

func emptyIfMissing(_ *Request, _ wire.Body, err error) error {
	if isMissing(err) {
		return nil
	}
	return err
}

func noTopicsIfMissing(r *Request, _ wire.Body, err error) error {
	if isMissing(err) {
		return r.respond(&wire.TopicList{})
	}
	return err
}

func noOffsetIfMissing(r *Request, body wire.Body, err error) error {
	if r.dialect == wire.V011 || isAny(err, wire.StatusGroupNotFound) {
		return emptyIfMissing(r, body, err)
	}
	return err
}

// vagueIn011 keeps the one status that 0.11 applications may match on.
func vagueIn011(r *Request, _ wire.Body, err error) error {
	if r.dialect == wire.V011 && (isMissing(err) || isAny(err, wire.StatusPartitionNotFound, wire.StatusPartitionNotOwned)) {
		return wire.StatusNotFound
	}
	return err
}

// resyncIn011 tells a group member to ask for its assignment again.
func resyncIn011(r *Request, body wire.Body, err error) error {
	lost := isMissing(err) || isAny(err, wire.StatusPartitionNotFound, wire.StatusPartitionNotOwned)
	if !lost || r.dialect != wire.V011 || body.(*wire.Poll).Consumer.Kind != wire.ConsumerGroup {
		return err
	}
	r.dropSources()
	return r.respond(&wire.Polled{Partition: wire.ResyncPartition})
}
