package metrics

import (
	"iter"
	"slices"
	"sync"
	"time"
)

// surveyPatience is well within the 10 s that Prometheus gives a scrape.
const surveyPatience = 3 * time.Second

// surveyor visits the partitions on behalf of scrapes. A stalled disk holds up
// its shard for any time, and the other metrics matter most just then.
type surveyor struct {
	topics iter.Seq[Topic]

	mu      sync.Mutex
	running *survey
}

type survey struct {
	done   chan struct{}
	topics []Topic
}

// await returns the topics, unless they take too long. They must not be changed.
func (s *surveyor) await() (topics []Topic, inTime bool) {
	shared, late := s.join(), time.NewTimer(surveyPatience)
	defer late.Stop()
	select {
	case <-shared.done:
		return shared.topics, true
	case <-late.C:
		return nil, false
	}
}

// join starts a survey unless one is under way, so that none pile up behind a stall.
func (s *surveyor) join() *survey {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = &survey{done: make(chan struct{})}
		go s.run(s.running)
	}
	return s.running
}

func (s *surveyor) run(begun *survey) {
	begun.topics = slices.Collect(s.topics)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = nil
	close(begun.done)
}
