package plugins

import (
	"bufio"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/secrets"
)

// maxLine is where a longer line is cut in two.
const maxLine = 64 << 10

// log joins a process's output to the broker's log.
type log struct {
	logger hclog.Logger
	// hider knows the secrets that the process has been given so far.
	hider atomic.Pointer[secrets.Hider]

	mu sync.Mutex
	// last is the last plain line, or the one that began a Go program's crash.
	last     string
	crashing bool
}

func (l *log) hide(text string) string { return (*l.hider.Load())(text) }

func (l *log) copy(lines *bufio.Reader) {
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if text := string(line); strings.TrimSpace(text) != "" && !l.structured(text) {
			text = l.hide(text)
			l.logger.Log(l.notePlain(text), text)
		}
	}
}

func (l *log) structured(line string) bool {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(line), &fields) != nil || fields["@message"] == nil {
		return false
	}
	var pairs []any
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !strings.HasPrefix(key, "@") {
			pairs = append(pairs, key, l.hide(textOf(fields[key])))
		}
	}
	level := hclog.LevelFromString(textOf(fields["@level"]))
	if level < hclog.Trace || level > hclog.Error {
		level = hclog.Info
	}
	l.logger.Log(level, l.hide(textOf(fields["@message"])), pairs...)
	return true
}

func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func (l *log) notePlain(line string) hclog.Level {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.crashing {
		l.last, l.crashing = line, strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
	}
	if l.crashing {
		return hclog.Error
	}
	return hclog.Info
}

func (l *log) lastWords() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}
