package rig

import (
	"slices"
	"sort"
	"time"

	"github.com/galgo-mq/galgo/internal/clock"
)

// Clock moves only when it is told to.
type Clock struct {
	now time.Time
	// timers is in the order that they will fire.
	timers []*timer
}

type timer struct {
	clock *Clock
	at    time.Time
	fire  func()
}

// NewClock returns a clock that always starts at the same time.
func NewClock() *Clock { return &Clock{now: time.Unix(1_800_000_000, 0)} }

func (c *Clock) Now() time.Time { return c.now }

func (c *Clock) AfterFunc(d time.Duration, f func()) clock.Timer {
	t := &timer{c, c.now.Add(d), f}
	place := sort.Search(len(c.timers), func(i int) bool { return c.timers[i].at.After(t.at) })
	c.timers = slices.Insert(c.timers, place, t)
	return t
}

func (t *timer) Stop() bool {
	i := slices.Index(t.clock.timers, t)
	if i >= 0 {
		t.clock.timers = slices.Delete(t.clock.timers, i, i+1)
	}
	return i >= 0
}

// Advance moves the time on, and fires the timers that fall due.
func (c *Clock) Advance(d time.Duration) {
	until := c.now.Add(d)
	for len(c.timers) > 0 && !c.timers[0].at.After(until) {
		due := c.timers[0]
		c.timers, c.now = slices.Delete(c.timers, 0, 1), due.at
		due.fire()
	}
	if until.After(c.now) { // a timer may have advanced it further
		c.now = until
	}
}

// Timers returns how many timers are armed.
func (c *Clock) Timers() int { return len(c.timers) }
