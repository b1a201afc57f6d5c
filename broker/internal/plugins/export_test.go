package plugins

import "testing"

// SetLimits changes them until the test ends. Call it before starting a broker.
func SetLimits(t *testing.T, change func(*Limits)) {
	old := limits
	t.Cleanup(func() { limits = old })
	change(&limits)
}

var Sweep = sweep
