package tiering

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/galgo-mq/galgo/broker/internal/metrics"
)

type meters struct {
	lagBytes, lagSeconds, localBytes, remoteBytes, cacheBytes prometheus.Gauge

	uploads, uploadedBytes, uploadFailures, deletions prometheus.Counter

	coldReads, coldFailures, coldWaitSeconds, downloads, downloadedBytes prometheus.Counter
}

func newMeters(registry *metrics.Registry) *meters {
	gauge := func(name, help string) prometheus.Gauge {
		g := prometheus.NewGauge(prometheus.GaugeOpts{Name: "galgo_tiering_" + name, Help: help})
		registry.Add(g)
		return g
	}
	counter := func(name, help string) prometheus.Counter {
		c := prometheus.NewCounter(prometheus.CounterOpts{Name: "galgo_tiering_" + name + "_total", Help: help})
		registry.Add(c)
		return c
	}
	return &meters{
		lagBytes:    gauge("upload_lag_bytes", "Bytes of the sealed segments that this node has yet to upload."),
		lagSeconds:  gauge("upload_lag_seconds", "Age of the oldest sealed segment that this node has yet to upload."),
		localBytes:  gauge("local_bytes", "Bytes of this node's segment files that count against local_size."),
		remoteBytes: gauge("remote_bytes", "Bytes of the batches in the store, of the partitions that this node leads."),
		cacheBytes:  gauge("cache_bytes", "Memory that holds what was read from the store."),

		uploads:        counter("uploads", "Segments uploaded and committed."),
		uploadedBytes:  counter("uploaded_bytes", "Bytes of those uploads."),
		uploadFailures: counter("upload_failures", "Uploads that the store or the disk failed."),
		deletions:      counter("deleted_objects", "Objects deleted from the store."),

		coldReads:       counter("cold_reads", "Reads that needed a remote segment."),
		coldFailures:    counter("cold_read_failures", "Cold reads that met a failure, a timeout or a damaged object."),
		coldWaitSeconds: counter("cold_wait_seconds", "Time that cold reads spent waiting for the store."),
		downloads:       counter("downloads", "Ranged gets from the store, read-ahead included."),
		downloadedBytes: counter("downloaded_bytes", "Bytes that they returned."),
	}
}
