package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/galgo-mq/galgo/core"
)

// AddKernel adds the kernel's counters.
func (r *Registry) AddKernel(kernel *core.Kernel) {
	r.Add(collect(func(out sink) {
		count := func(name, help string, n uint64) { out.counter("galgo_kernel_"+name, help, n) }
		c := kernel.Counters()
		count("fallbacks_total", "Requests that found no row in the router's table.", c.Fallbacks)
		count("parked_total", "Requests that waited for their partition to be built.", c.Parked)
		count("duplicates_total", "Repeated writes that were not stored again.", c.Duplicates)
		count("dedup_evictions_total", "Dedup entries that made room for others.", c.Evictions)
		count("cache_hits_total", "Readers that found a sealed segment open.", c.CacheHits)
		count("cache_misses_total", "Readers that had to open a sealed segment.", c.CacheMisses)
		count("segment_opens_total", "Existing segment files opened.", c.SegmentOpens)
		count("index_rebuilds_total", "Indexes rebuilt from their segments.", c.IndexRebuilds)
		count("syncs_total", "Syncs of logs.", c.Syncs)
		count("checkpoints_total", "Checkpoints saved.", c.Checkpoints)
		count("reconciler_plans_total", "Passes of the reconciler that had something to look at.", c.Plans)
		refused := out.family(prometheus.CounterValue, "galgo_kernel_refused_total", "Requests turned away with a retriable status.", "reason")
		for reason, n := range c.Refused {
			refused(float64(n), reason)
		}
		out.gauge("galgo_kernel_open_handles", "Segment files that are open now.", float64(c.OpenHandles))
	}))
}

func (r *Registry) addSyncs() {
	r.syncs = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "galgo_kernel_sync_duration_seconds", Help: "Time that the disk took for a sync of a log.", Buckets: latencyBuckets,
	})
	r.Add(r.syncs)
}

// Synced counts a sync of a log.
func (r *Registry) Synced(took time.Duration) { r.syncs.Observe(took.Seconds()) }
