package wire_test

import (
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

var billing = wire.GroupRef{
	TopicRef: wire.TopicRef{Stream: wire.Identifier{Name: "shop"}, Topic: wire.Identifier{ID: 7}},
	Group:    wire.Identifier{Name: "billing"},
}

// ownBodies pins the JSON of Galgo's own commands, which no vector covers.
var ownBodies = []struct {
	body wire.Body
	text string
}{
	{&wire.LagQuery{GroupRef: billing}, `{"stream":{"name":"shop"},"topic":{"id":7},"group":{"name":"billing"}}`},
	{&wire.ResetGroup{To: wire.ResetToOffset, Offset: 1<<64 - 1}, `{"stream":{},"topic":{},"group":{},"to":"offset","offset":18446744073709551615}`},
	{
		&wire.ResetGroup{GroupRef: billing, To: wire.ResetToTime, Time: time.Date(2030, 1, 2, 3, 4, 5, 6000, time.UTC), Partitions: []uint32{0, 2}, DryRun: true},
		`{"stream":{"name":"shop"},"topic":{"id":7},"group":{"name":"billing"},"to":"time","time":"2030-01-02T03:04:05.000006Z","partitions":[0,2],"dry_run":true}`,
	},
	{
		&wire.GroupLag{Partitions: []wire.PartitionLag{{Start: 1, End: 9, Next: 4, Lag: 5, Member: new(uint32(0))}, {Partition: 1}}},
		`{"partitions":[{"partition":0,"start":1,"end":9,"next":4,"lag":5,"member":0},{"partition":1,"start":0,"end":0,"next":0,"lag":0}]}`,
	},
}

func TestOwnCommandsAreJSON(t *testing.T) {
	for _, own := range ownBodies {
		for _, dialect := range []wire.Dialect{wire.V011, wire.V012} {
			wantEqual(t, "text", string(must(wire.Append(nil, dialect, own.body))), own.text)
			got := zeroLike(own.body)
			wantError(t, wire.Decode([]byte(own.text), dialect, got), nil)
			wantEqual(t, "body", got, own.body)
			for n := range len(own.text) {
				wantError(t, wire.Decode([]byte(own.text[:n]), dialect, zeroLike(own.body)), wire.StatusInvalidCommand)
			}
		}
	}
}
