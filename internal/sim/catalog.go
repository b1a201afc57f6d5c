package sim

import (
	"fmt"
	"slices"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// catalogModel follows the catalog across restarts.
type catalogModel struct {
	last *rig.State
	// unsure counts, by topic, the changes that are unanswered or were lost.
	unsure map[uint32]int
	// fenced has the incarnations whose purge or deletion has been answered.
	fenced map[core.Key]bool
}

func (c *catalogModel) obsolete(key core.Key) bool {
	return key != core.Key{} && c.last.Incarnation(key) != key.Incarnation
}

// observeCatalog checks that the catalog moves only forwards, and only when asked.
func (s *simulation) observeCatalog() {
	if s.process.node == nil || s.process.dead() {
		return
	}
	last, now := s.catalog.last, s.process.node.Catalog.State()
	if now == last {
		return
	}
	same := slices.Equal(now.Live, last.Live) && slices.Equal(now.Dead, last.Dead)
	if now.Index < last.Index || now.Index == last.Index && !same {
		s.failf("the catalog went back from %+v to %+v", last, now)
	}
	for topic := uint32(1); topic <= s.profile.topics; topic++ {
		was, is := last.Key(topic, 0).Incarnation, now.Key(topic, 0).Incarnation
		if was != is && (s.catalog.unsure[topic] == 0 || is != 0 && is <= last.Index) {
			s.failf("topic %d went from incarnation %d to %d unasked", topic, was, is)
		}
	}
	s.catalog.last = now
}

// change commits a change and then fences, as the broker does before it replies.
func (s *simulation) change(change rig.Change) {
	p, command := s.process, change.Command()
	name := fmt.Sprintf("%s topic %d", change.Verb, change.Topic)
	s.catalog.unsure[change.Topic]++
	s.submit(name, command, &command.Call, func(how ending) {
		if how != lost {
			s.catalog.unsure[change.Topic]--
		}
		if how != judged {
			return
		}
		state, index := s.catalog.last, command.Result.Index
		incarnation := state.Key(change.Topic, 0).Incarnation
		done := map[rig.Verb]bool{rig.Create: incarnation != 0, rig.Delete: incarnation == 0, rig.Purge: incarnation == 0 || incarnation == index}
		if command.Status != wire.StatusOK || state.Index != index || !done[change.Verb] {
			s.failf("%s was answered %d at record %d, and the catalog is %+v", name, command.Status, index, state)
		}
		s.tally[string(change.Verb)+"s"]++
		p.node.Kernel.Fence(func() {
			for _, key := range state.Dead {
				s.catalog.fenced[key] = true
			}
		})
	})
}
