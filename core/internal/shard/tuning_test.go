package shard_test

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

// tuning is a way to run a workload that must not change its answers.
type tuning struct {
	options rig.Options
	// restarts has a shard count for each restart along the way.
	restarts []int
}

// transcript runs a seeded workload, and returns every answer that it got.
func (tuned tuning) transcript(t *testing.T, seed uint64) (lines []string) {
	const steps, topics, partitions = 600, 2, 3
	n, r := newNode(t, tuned.options), rand.New(rand.NewPCG(seed, 0))
	for topic := range uint32(topics) {
		_, err := n.Create(topic, partitions)
		n.must(err)
	}
	for step := range steps {
		if every := steps/(len(tuned.restarts)+1) + 1; (step+1)%every == 0 {
			n.Shards = tuned.restarts[step/every]
			n.restart()
		}
		key := n.Key(r.Uint32N(topics), r.Uint32N(partitions))
		lines = append(lines, fmt.Sprintf("step %d: %s", step, n.randomRequest(r, key, uint64(step))))
	}
	for _, key := range n.Catalog.State().Live {
		lines = append(lines, "at the end: "+summarise(n.PollAll(key)))
	}
	return lines
}

func (n *node) randomRequest(r *rand.Rand, key core.Key, step uint64) string {
	consumer := core.Consumer{ID: r.Uint32N(2)}
	plan, err := n.Plan(key, consumer)
	n.must(err)
	offset := r.Uint64N(plan.End + 2)
	switch choice := r.IntN(200); {
	case choice < 80:
		payloads := make([]string, 1+r.IntN(8))
		for i := range payloads {
			payloads[i] = fmt.Sprint(step, i) + strings.Repeat("-", r.IntN(1<<r.IntN(17)))
		}
		send := n.sendAs(rig.Receipt(1, 1+step/8), key, payloads...) // some numbers come twice
		return fmt.Sprint("send ", send.Status, send.Result, send.Repeat)
	case choice < 175:
		query := core.Query{Offset: offset, Count: 1 + r.Uint32N(60), MaxBytes: 1 << (8 + r.IntN(13)), AtLeastOne: r.IntN(2) == 0}
		if from, err := n.Poll(key, offset, 1); r.IntN(3) == 0 && err == nil && len(from) > 0 {
			query.Offset, query.NotBefore = 0, from[0].Time
		}
		return fmt.Sprint("poll ", plan.Start, plan.End, plan.Stored, summarise(rig.Read(plan, query)))
	case choice < 193:
		return fmt.Sprint("store ", n.Store(key, consumer, offset))
	case choice < 199:
		return fmt.Sprint("trim ", n.Trim(key, offset/2))
	}
	_, err = n.Purge(key.Topic)
	return fmt.Sprint("purge ", err)
}

func summarise(messages []rig.Message, err error) string {
	summary := fmt.Sprint(err)
	for _, m := range messages {
		summary += fmt.Sprintf(" %d@%d:%x", m.Offset, m.Time, crc32.ChecksumIEEE([]byte(m.Payload)))
	}
	return summary
}

func TestTuningNeverChangesAnswers(t *testing.T) {
	usual := tuning{options: rig.Options{Shards: 1, SegmentSize: 1 << 30, CacheSize: 1024}}
	others := []tuning{
		{options: rig.Options{Shards: 2, SegmentSize: 1, CacheSize: 1}},
		{options: rig.Options{Shards: 3, SegmentSize: 4 << 10, CacheSize: 1024}},
		{options: rig.Options{Shards: 16, SegmentSize: 100 << 10, CacheSize: 2}},
		{options: rig.Options{Shards: 1, SegmentSize: 4 << 10, CacheSize: 16, Descriptors: 16}},
		{options: rig.Options{Shards: 4, SegmentSize: 1 << 30}, restarts: []int{1}},
		{options: rig.Options{Shards: 1, SegmentSize: 40 << 10, CacheSize: 3}, restarts: []int{5, 2, 7}},
	}
	for seed := range uint64(tuningSeeds) {
		want := usual.transcript(t, seed)
		for _, other := range others {
			for i, got := range other.transcript(t, seed) {
				if got != want[i] {
					t.Fatalf("seed %d, with %+v:\n got %s\nwant %s", seed, other, got, want[i])
				}
			}
		}
	}
}
