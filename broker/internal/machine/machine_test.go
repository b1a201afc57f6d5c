package machine

import "testing"

func TestShardsFollowTheUsableCPUs(t *testing.T) {
	for _, test := range []struct{ cpus, usable, want int }{{1, 1, 1}, {1, 8, 1}, {2, 1, 2}, {64, 4, 4}, {64, 64, 64}, {4096, 4096, 1024}} {
		if got := shardsFor(test.cpus, test.usable); got != test.want {
			t.Errorf("%d CPUs, %d usable: got %d shards, want %d", test.cpus, test.usable, got, test.want)
		}
	}
}

func TestDescriptorsLeaveAReserve(t *testing.T) {
	for _, limit := range []uint64{64, 1024, 1 << 20, 1<<64 - 1} {
		segments, connections := divideDescriptors(limit)
		if segments < 16 || connections < 16 || uint64(segments)+uint64(connections)+16 > limit {
			t.Errorf("a limit of %d gives %d segments and %d connections", limit, segments, connections)
		}
	}
}
