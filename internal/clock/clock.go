// Package clock is the kernel's time, as an interface so that tests can step it.
package clock

import "time"

// Clock tells the time and runs timers.
type Clock interface {
	Now() time.Time
	// AfterFunc calls f after d, and never from within AfterFunc.
	AfterFunc(d time.Duration, f func()) Timer
}

// Timer is a call that has been put off.
type Timer interface {
	// Stop prevents the call, and says whether it was in time to.
	Stop() bool
}

// System is the real clock.
type System struct{}

func (System) Now() time.Time { return time.Now() }

func (System) AfterFunc(d time.Duration, f func()) Timer { return time.AfterFunc(d, f) }
