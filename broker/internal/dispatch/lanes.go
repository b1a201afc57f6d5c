package dispatch

import (
	"sync"

	"github.com/galgo-mq/galgo/core"
)

// httpLaneWidth is how many of HTTP's calls go at once. They share a connection and
// have no order, but one must not be overtaken by more than dedup remembers.
const httpLaneWidth = 8

// lanes keep a connection's writes to one log in order while they look for its
// leader, by letting one go at a time. They are bounded by its requests in flight.
type lanes struct {
	mu    sync.Mutex
	byLog map[core.Key]*lane
}

type lane struct {
	// latest has a channel for each of the last few writes, closed when that is over.
	latest []chan struct{}
	users  int
}

// takeLane waits for the connection's earlier writes to a log. It must come
// before the request yields.
func (r *Request) takeLane(key core.Key) (leave func()) {
	all, over, width := &r.client.lanes, make(chan struct{}), 1
	if r.client.origin.Transport == "http" && key != (core.Key{}) {
		width = httpLaneWidth
	}
	all.mu.Lock()
	l := all.byLog[key]
	if l == nil {
		if l = new(lane); all.byLog == nil {
			all.byLog = map[core.Key]*lane{}
		}
		all.byLog[key] = l
	}
	// Any that are older were waited for by these.
	ahead := l.latest[:max(len(l.latest)+1-width, 0)]
	l.latest = append(l.latest[max(len(l.latest)+2-2*width, 0):], over)
	l.users++
	all.mu.Unlock()

	for _, earlier := range ahead {
		r.yield()
		<-earlier
	}
	return func() {
		close(over)
		all.mu.Lock()
		defer all.mu.Unlock()
		if l.users--; l.users == 0 {
			delete(all.byLog, key)
		}
	}
}
