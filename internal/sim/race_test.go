//go:build race

package sim_test

// A run has one goroutine, so the race detector only slows it down.
const defaultSeeds = 40
