package dispatch

import (
	"testing"

	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// One failed sync leaves every pipelined write in doubt, and no test can make a
// real broker's disk fail.
func TestAnOldStyleWriteInDoubtIsNeverCalledUnapplied(t *testing.T) {
	c := newClient(&Dispatcher{Metrics: metrics.New()}, 1, Origin{})
	for i, step := range []struct {
		request uint64
		failure error
		want    wire.Status
	}{
		{5, wire.StatusOutcomeUnknown, wire.StatusOutcomeUnknown},
		{7, wire.StatusOutcomeUnknown, wire.StatusOutcomeUnknown},
		{6, wire.StatusOutcomeUnknown, wire.StatusOutcomeUnknown},
		{5, wire.StatusNotAccepted, wire.StatusOutcomeUnknown},
		{7, wire.StatusNotAccepted, wire.StatusOutcomeUnknown},
		{6, eviction(wire.EvictNoSession), wire.StatusOutcomeUnknown},
		{8, wire.StatusNotAccepted, wire.StatusNotAccepted},
		{9, eviction(wire.EvictNoSession), wire.StatusUnauthenticated},
	} {
		r := &Request{client: c, Header: wire.RequestHeader{Request: step.request}, handling: handling{dialect: wire.V011}}
		r.Header.SetCommand(wire.CommandSend)
		r.begin()
		frame := r.conclude(step.failure)[0].Bytes
		got := wire.ParseReplyHeader(frame).Status
		if kind, _ := wire.PeekFrame(frame); kind == wire.FrameEviction {
			got = wire.ParseEviction(frame).Reason.Status()
		}
		if got != step.want {
			t.Errorf("step %d, request %d: got %v, want %v", i, step.request, got, step.want)
		}
	}
}
