package client_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestRawRequestsThroughLostReplies(t *testing.T) {
	l := startLive(t, 1)
	var route wire.Route
	must(wire.Decode(get(l.admin.Do(l.ctx, wire.CommandRoute, wire.Fence{}, &wire.PartitionRef{})), wire.V012, &route))
	sendOf := func(payload string) wire.Send {
		batch := wire.AppendMessage(make([]byte, wire.BatchHeaderSize), &wire.Message{Payload: []byte(payload)})
		wire.SealBatch(batch, wire.BatchHeader{})
		return wire.Send{Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: 1, Batch: batch}
	}
	read := wire.Poll{OffsetRef: wire.OffsetRef{Consumer: wire.Consumer{Kind: wire.ConsumerSingle}}, Strategy: wire.Strategy{Kind: wire.FromNext}, Count: 1}
	committing := read
	committing.AutoCommit = true

	for _, test := range []struct {
		command wire.Command
		body    wire.Body
		want    error
	}{
		{wire.CommandCreateStream, &wire.CreateStream{Name: "once"}, nil},
		{wire.CommandSend, new(sendOf("plain")), nil},
		{wire.CommandKeyedSend, &wire.KeyedSend{Key: "k", Send: sendOf("keyed")}, client.ErrOutcomeUnknown},
		{wire.CommandPoll, &read, nil},
		{wire.CommandPoll, &committing, client.ErrOutcomeUnknown},
	} {
		link := &lossy{command: test.command, every: 100}
		if _, err := l.Client(link.option(l)).Do(l.ctx, test.command, wire.Fence{Incarnation: route.Incarnation}, test.body); !errors.Is(err, test.want) {
			t.Errorf("command %d gave %v, want %v", test.command, err, test.want)
		}
		link.wantLosses(t, 1)
	}
	if got := l.payloads(); !slices.Equal(got, []string{"plain", "keyed"}) {
		t.Errorf("the topic holds %q", got)
	}
	if _, err := l.admin.Do(l.ctx, wire.CommandLogout, wire.Fence{}, nil); !errors.Is(err, client.ErrRejected) {
		t.Errorf("a raw logout gave %v", err)
	}
}
