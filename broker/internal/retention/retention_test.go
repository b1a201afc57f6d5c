package retention

import (
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestATrimSparesTheRecentSegmentsThatAReplicaLacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		opened, err := store.Open(store.Config{Dir: t.TempDir(), Shards: 1, Descriptors: 64, OpenSegments: 8, Logger: hclog.NewNullLogger()})
		must(err)
		defer opened.Close()
		caller := opened.NewCaller()
		values, err := options.NewPolicy(config.Topics{SegmentSize: 1 << 20, MaxTopicSize: config.Unlimited}).Create(wire.ScopeTopic, nil)
		must(err)
		stream, err := caller.Commit(&catalog.Command{CreateStream: &catalog.CreateStream{Name: "s"}})
		must(err)
		target := catalog.Target{StreamIncarnation: stream.Incarnation}
		_, err = caller.Commit(&catalog.Command{CreateTopic: &catalog.CreateTopic{Target: target, Name: "t", Partitions: 1, Options: values}})
		must(err)
		key := slices.Collect(opened.Catalog.View().Topics())[0].Key(0)
		// Each segment has one record, and they are 16, 12, 8 and 4 seconds old.
		for range 4 {
			send := rig.Append(key, strings.Repeat("x", 1<<20))
			must(caller.Do(send, &send.Call))
			time.Sleep(4 * time.Second)
		}
		plan, err := caller.Glance(key)
		must(err)

		for _, c := range []struct{ below, firstLacked, want uint64 }{{4, math.MaxUint64, 4}, {4, 4, 3}, {4, 1, 2}, {1, 1, 1}} {
			if got := spareLacked(plan, c.below, c.firstLacked); got != c.want {
				t.Errorf("with record %d lacked, a trim below %d became one below %d, want %d", c.firstLacked, c.below, got, c.want)
			}
		}
	})
}
