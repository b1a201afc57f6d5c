package cluster_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// ledBy is a cluster module whose every log has one leader, or none.
type ledBy struct {
	replication.Cluster
	leader string
}

func (ledBy) Roster() []replication.Node                             { return []replication.Node{{Name: "a"}} }
func (ledBy) Join(string, replication.Broker) replication.Replicator { return nil }

func (l ledBy) Status(replication.LogID) (replication.LogStatus, bool) {
	return replication.LogStatus{Leader: l.leader}, true
}

func TestAnErrandEndsInTimeAndNeverDeniesWhatMayHaveRun(t *testing.T) {
	const refused, unknown, moved = wire.StatusNotAccepted, wire.StatusOutcomeUnknown, wire.StatusNotPrimary
	for name, test := range map[string]struct {
		leader string
		effect cluster.Effect
		// The last of the attempts' outcomes is repeated.
		attempts []error
		want     error
		held     bool
	}{
		"no leader":                    {"", cluster.Repeatable, nil, refused, true},
		"an unreachable leader":        {"b", cluster.Repeatable, []error{relay.ErrNotSent}, refused, true},
		"a hung leader":                {"b", cluster.Repeatable, []error{relay.ErrNoReply}, unknown, true},
		"a hung leader, for a read":    {"b", cluster.Reads, []error{relay.ErrNoReply}, refused, true},
		"no reply, and no successor":   {"b", cluster.Repeatable, []error{relay.ErrNoReply, moved}, unknown, true},
		"no reply, then a refusal":     {"b", cluster.Repeatable, []error{relay.ErrNoReply, moved, refused}, unknown, false},
		"in doubt, then a purge":       {"b", cluster.Repeatable, []error{unknown, wire.StatusWrongIncarnation}, unknown, false},
		"in doubt, then a success":     {"b", cluster.Repeatable, []error{unknown, relay.ErrNotSent, nil}, nil, false},
		"what must not be tried again": {"b", cluster.Once, []error{moved, relay.ErrNoReply, nil}, unknown, false},
		"a plain refusal":              {"b", cluster.Once, []error{moved, refused, nil}, refused, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			node, err := cluster.Join(ledBy{leader: test.leader}, "a", "", hclog.NewNullLogger())
			if err != nil {
				t.Fatal(err)
			}
			defer node.Close()
			began, made := time.Now(), 0
			got := node.AtLeader(t.Context(), cluster.Errand{Effect: test.effect}, func(string) error {
				made++
				return test.attempts[min(made, len(test.attempts))-1]
			})
			if took := time.Since(began); !errors.Is(got, test.want) || took >= cluster.HoldTime != test.held || took > cluster.HoldTime+100*time.Millisecond {
				t.Errorf("%s: got %v after %v, want %v", name, got, took, test.want)
			}
		})
	}
}
