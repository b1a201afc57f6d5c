package reconciler

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core/internal/shard"
)

func TestPlan(t *testing.T) {
	now := time.Unix(1000, 0)
	spec := func(topic uint32, incarnation uint64) shard.Spec {
		return shard.Spec{Key: shard.Key{Stream: 1, Topic: topic, Incarnation: incarnation}}
	}
	a, b, c, purgedA := spec(1, 1), spec(2, 2), spec(3, 3), spec(1, 4)
	wanted, buried := Want{Partitions: []shard.Spec{a}}, Want{Tombstones: []shard.Key{a.Key}}
	tests := []struct {
		name    string
		want    Want
		have    Have
		actions []Action
	}{
		{"nothing", Want{}, nil, nil},
		{"new", wanted, nil, []Action{{Build, a}}},
		{"on disk and closed", wanted, Have{a.Key: {}}, []Action{{Build, a}}},
		{"being built", wanted, Have{a.Key: {Phase: Building}}, nil},
		{"open", wanted, Have{a.Key: {Phase: Open}}, nil},
		{"backing off", wanted, Have{a.Key: {Failures: 1, RetryAt: now.Add(1)}}, nil},
		{"backed off", wanted, Have{a.Key: {Failures: 1, RetryAt: now}}, []Action{{Build, a}}},
		{"deleted while open", buried, Have{a.Key: {Phase: Open}}, []Action{{Retire, a}}},
		{"deleted while being built", buried, Have{a.Key: {Phase: Building}}, nil},
		{"deleted and closed", buried, Have{a.Key: {}}, []Action{{Remove, a}}},
		{"being removed", buried, Have{a.Key: {Phase: Removing}}, nil},
		{"removal backing off", buried, Have{a.Key: {Failures: 1, RetryAt: now.Add(1)}}, nil},
		{"removed", buried, nil, []Action{{Forget, a}}},
		{"unwanted with no tombstone", Want{}, Have{a.Key: {}}, nil},
		{
			"purged", Want{Partitions: []shard.Spec{purgedA}, Tombstones: []shard.Key{a.Key}}, Have{a.Key: {Phase: Open}},
			[]Action{{Build, purgedA}, {Retire, a}},
		},
		{
			"retired in the order of their keys", Want{}, Have{c.Key: {Phase: Open}, a.Key: {Phase: Open}, b.Key: {Phase: Open}},
			[]Action{{Retire, a}, {Retire, b}, {Retire, c}},
		},
	}
	for _, test := range tests {
		before := maps.Clone(test.have)
		if got := Plan(test.want, test.have, now); !slices.Equal(got, test.actions) {
			t.Errorf("%s: got %v, want %v", test.name, got, test.actions)
		}
		if !maps.Equal(before, test.have) {
			t.Errorf("%s: Plan changed what it was given", test.name)
		}
	}
}

func TestOnlyOurOwnDirectoryNamesParse(t *testing.T) {
	key := shard.Key{Stream: 1, Topic: 20, Partition: 300, Incarnation: 1 << 40}
	if got, ok := ParseDirName(filepath.Base(Layout("/data").Dir(key))); !ok || got != key {
		t.Errorf("got %+v, %t", got, ok)
	}
	for _, name := range []string{"", "lost+found", "s1-t1-p0", "s1-t1-p0-i0", "s01-t1-p0-i1", "s1-t1-p0-i1.bak", "s4294967296-t1-p0-i1"} {
		if _, ok := ParseDirName(name); ok {
			t.Errorf("%q passed for a partition", name)
		}
	}
}
