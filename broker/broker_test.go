package broker_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestMain(m *testing.M) {
	serveIfPlugin()
	goleak.VerifyTestMain(m)
}

func newBroker(t *testing.T, dir string) *broker.Broker {
	t.Helper()
	b, err := broker.New(config.Config{DataDir: dir, Logger: hclog.NewNullLogger()}, auth.Builtin())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { equal(t, "stopping", b.Stop(context.Background()), nil) })
	return b
}

func TestNewTouchesNothingAndABrokerRunsOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "nested", "data")
	b := newBroker(t, dir)
	equal(t, "shards before the start", b.Status().Shards, 0)
	if _, err := os.Stat(filepath.Dir(dir)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("New made a directory: %v", err)
	}
	equal(t, "starting", b.Start(t.Context()), nil)
	equal(t, "stopping", b.Stop(t.Context()), nil)
	if b.Start(t.Context()) == nil {
		t.Error("it started twice")
	}
}

func TestADataDirectoryHasOneBrokerAtATime(t *testing.T) {
	dir := t.TempDir()
	first := newBroker(t, dir)
	equal(t, "the first start", first.Start(t.Context()), nil)
	if err := newBroker(t, dir).Start(t.Context()); err == nil || !strings.Contains(err.Error(), "locked") {
		t.Errorf("the second start: %v", err)
	}
	equal(t, "stopping", first.Stop(t.Context()), nil)

	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	if err := newBroker(t, dir).Start(abandoned); !errors.Is(err, context.Canceled) {
		t.Errorf("an abandoned start: %v", err)
	}
	equal(t, "a start after those", newBroker(t, dir).Start(t.Context()), nil)
}

func TestTwoBrokersShareAProcessAndNothingElse(t *testing.T) {
	one, other := brokertest.Start(t), brokertest.Start(t)
	if _, err := one.Client().CreateStream(t.Context(), "orders"); err != nil {
		t.Fatal(err)
	}
	if _, err := other.Client().Stream(t.Context(), "orders"); !errors.Is(err, wire.StatusStreamNotFound) {
		t.Errorf("the other broker: %v", err)
	}
}

func TestDataOutlastsAnOddPathAndAnotherShardCount(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mes données [1]", "100% cafe\u0301")
	withShards := func(shards config.Shards) brokertest.Option {
		return brokertest.Configure(func(c *config.Config) { c.DataDir, c.Kernel.Shards = dir, shards })
	}
	b := brokertest.Start(t, withShards(1))
	visit := func() visitor {
		v := visitor{peer.Dial(t, b.Dial, wire.V011), wire.TopicRef{Stream: shop, Topic: wire.Identifier{Name: "orders"}}}
		v.Login(brokertest.Username, brokertest.Password)
		return v
	}
	visit().create(2).send(1, "kept")
	equal(t, "shards", b.Status().Shards, 1)

	b.Restart(withShards(3))
	equal(t, "shards after the restart", b.Status().Shards, 3)
	equal(t, "problems", b.Status().Problems, []string{})
	equal(t, "messages", visit().all(1), []string{"kept"})
	if _, err := os.Stat(filepath.Join(dir, "FORMAT")); err != nil {
		t.Error(err)
	}
}
