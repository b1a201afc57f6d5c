package galgotest

import (
	"regexp"
	"strings"
	"sync"
)

// log collects a process's output, and lets a test wait for some of it.
type log struct {
	mu   sync.Mutex
	text strings.Builder
	// grew is closed by the next write. It is nil while nobody waits.
	grew chan struct{}
}

func (l *log) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grew != nil {
		close(l.grew)
		l.grew = nil
	}
	return l.text.Write(b)
}

func (l *log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// find returns the first match at or after start, or else a channel that is
// closed once there is more to search.
func (l *log) find(pattern *regexp.Regexp, start int) (match []string, grew <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grew == nil {
		l.grew = make(chan struct{})
	}
	return pattern.FindStringSubmatch(l.text.String()[start:]), l.grew
}
