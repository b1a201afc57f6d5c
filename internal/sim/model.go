package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/core"
)

// maxDoubt bounds the logs that a model keeps.
const maxDoubt = 4096

// model follows one incarnation of a partition. Its requests take effect in the
// order that they were submitted, so their answers are judged in that order. As
// a crash leaves some writes in doubt, it keeps every log that could explain the
// answers so far. If none can, a guarantee is broken.
type model struct {
	key    core.Key
	logs   []log
	events []*event
}

// event is something that a model has yet to judge.
type event struct {
	name string
	// explain is nil until the event is over.
	explain explanation
}

// explanation returns what a log may have become, or nothing if the event
// could not have happened to it.
type explanation func(log) []log

func unchanged(l log) []log { return []log{l} }

func (s *simulation) model(key core.Key) *model {
	if s.models[key] == nil {
		s.models[key] = &model{key: key, logs: []log{{}}}
	}
	return s.models[key]
}

// begin gives an event its place in the order.
func (m *model) begin(name string) *event {
	m.events = append(m.events, &event{name: name})
	return m.events[len(m.events)-1]
}

// end judges an event, as soon as those before it are over too.
func (s *simulation) end(m *model, e *event, explain explanation) {
	e.explain = explain
	for ; len(m.events) > 0 && m.events[0].explain != nil; m.events = m.events[1:] {
		var next []log
		for _, before := range m.logs {
			for _, after := range m.events[0].explain(before) {
				if !slices.ContainsFunc(next, after.equal) {
					next = append(next, after)
				}
			}
		}
		if len(next) == 0 {
			s.failf("%s: nothing explains %s\n%s", keyName(m.key), m.events[0].name, m.describe())
		}
		if len(next) > maxDoubt {
			s.failf("%s: the simulator has lost track, with %d possible logs", keyName(m.key), len(next))
		}
		m.logs = next
	}
}

// tell has something happen to a partition, after the requests so far.
func (s *simulation) tell(key core.Key, name string, explain explanation) {
	m := s.model(key)
	s.end(m, m.begin(name), explain)
}

func (s *simulation) tellAll(name string, explain explanation) {
	for _, key := range s.catalog.last.Live {
		s.tell(key, name, explain)
	}
}

func (m *model) describe() string {
	const maxLogs, maxRecords = 2, 8
	var b strings.Builder
	for i, l := range m.logs[:min(len(m.logs), maxLogs)] {
		fmt.Fprintf(&b, "possible log %d of %d, durable up to record %d, ends:\n", i+1, len(m.logs), l.durable)
		for _, r := range l.records[max(len(l.records)-maxRecords, 0):] {
			fmt.Fprintf(&b, "  record %d at offset %d: %s\n", r.index, r.offset, r.write)
		}
	}
	return b.String()
}

func keyName(key core.Key) string {
	return fmt.Sprintf("t%d-p%d-i%d", key.Topic, key.Partition, key.Incarnation)
}
