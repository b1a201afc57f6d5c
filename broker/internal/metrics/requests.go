package metrics

import (
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Operation is a class of requests whose latencies are alike.
type Operation uint8

// The operations.
const (
	Other Operation = iota
	Send
	Poll
	// LongPoll is a read that waited for messages, so its time is not the broker's.
	LongPoll
	Offset
	Change
	Login
	operationCount
)

var operationNames = [operationCount]string{
	Other: "other", Send: "send", Poll: "poll", LongPoll: "long_poll", Offset: "offset", Change: "change", Login: "login",
}

// maxStatuses is above the number that the broker gives. A module may make up more.
const maxStatuses = 128

// alarming statuses are there from the start, as a rate misses the first count of a new series.
var alarming = []wire.Status{
	wire.StatusError, wire.StatusUnauthorized, wire.StatusInvalidCredentials,
	wire.StatusOutcomeUnknown, wire.StatusNotAccepted, wire.StatusCannotRead,
}

type requests struct {
	epoch     time.Time
	durations [operationCount]prometheus.Observer
	errors    *prometheus.CounterVec

	statusesMu sync.RWMutex
	statuses   map[wire.Status]prometheus.Counter
}

func (r *Registry) addRequests() {
	durations := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "galgo_request_duration_seconds", Help: "Time from having read a request to having its reply.", Buckets: latencyBuckets,
	}, []string{"operation"})
	r.Add(durations)
	for operation, name := range operationNames {
		r.durations[operation] = durations.WithLabelValues(name)
	}
	r.errors = r.counters("galgo_request_errors_total", "Requests that failed, by the protocol's status.", "status")
	r.epoch, r.statuses = time.Now(), map[wire.Status]prometheus.Counter{}
	for _, status := range alarming {
		r.failures(status)
	}
}

// Now reads only the monotonic clock, which is half the cost of time.Now.
func (r *requests) Now() time.Duration { return time.Since(r.epoch) }

// Answered counts a request that began at a reading of Now.
func (r *requests) Answered(operation Operation, began time.Duration) {
	r.durations[operation].Observe((r.Now() - began).Seconds())
}

// Failed counts a request's error, and the limit that it stands for.
func (r *Registry) Failed(status wire.Status) {
	r.failures(status).Inc()
	if limit, is := limitOfStatus[status]; is {
		r.Hit(limit)
	}
}

func (r *requests) failures(status wire.Status) prometheus.Counter {
	r.statusesMu.RLock()
	counter := r.statuses[status]
	r.statusesMu.RUnlock()
	if counter != nil {
		return counter
	}
	r.statusesMu.Lock()
	defer r.statusesMu.Unlock()
	if len(r.statuses) >= maxStatuses {
		return r.errors.WithLabelValues("")
	}
	r.statuses[status] = r.errors.WithLabelValues(strconv.FormatUint(uint64(status), 10))
	return r.statuses[status]
}
