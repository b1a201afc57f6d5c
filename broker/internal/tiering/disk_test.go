package tiering_test

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/broker/internal/tiering"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestANearlyFullDiskSendsFilesAwayEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, logger := t.TempDir(), hclog.NewNullLogger()
		opened, err := store.Open(store.Config{Dir: dir, Shards: 1, Descriptors: 64, OpenSegments: 8, Logger: logger})
		must(t, err)
		defer opened.Close()
		caller := opened.NewCaller()
		values, err := options.NewPolicy(config.Topics{SegmentSize: 1 << 20, MaxTopicSize: config.Unlimited}).Create(wire.ScopeTopic, nil)
		must(t, err)
		stream, err := caller.Commit(&catalog.Command{CreateStream: &catalog.CreateStream{Name: "s"}})
		must(t, err)
		target := catalog.Target{StreamIncarnation: stream.Incarnation}
		_, err = caller.Commit(&catalog.Command{CreateTopic: &catalog.CreateTopic{Target: target, Name: "t", Partitions: 1, Options: values}})
		must(t, err)
		key := slices.Collect(opened.Catalog.View().Topics())[0].Key(0)
		for range 4 {
			send := rig.Append(key, strings.Repeat("x", 1<<20))
			must(t, caller.Do(send, &send.Call))
		}
		local := func() uint64 {
			plan, _ := caller.Glance(key)
			_, bytes := plan.View.LocalExtent(0)
			return bytes
		}

		var room atomic.Uint64 // for the segments, and what is free
		room.Store(1 << 40)
		defer tiering.New(tiering.Config{
			Tiering: config.Tiering{LocalRetention: time.Hour, LocalSize: config.Unlimited, UploadRate: config.Unlimited, Uploads: 1, ColdReads: 1},
			Objects: newMemStore(), DataDir: dir, Logger: logger, Metrics: metrics.New(),
			FreeSpace: func(string) (uint64, error) {
				plan, _ := opened.NewCaller().Glance(key)
				_, bytes := plan.View.LocalExtent(0)
				return room.Load() - bytes, nil
			},
		}).Start(opened)()
		for _, step := range []struct{ room, megabytes uint64 }{{1 << 40, 4}, {1<<30 + 5<<19, 2}, {32 << 20, 0}} {
			room.Store(step.room)
			time.Sleep(10 * time.Second)
			if got := local() >> 20; got != step.megabytes {
				t.Errorf("with room for %d bytes, %d MiB stayed, want %d", step.room, got, step.megabytes)
			}
		}
	})
}
