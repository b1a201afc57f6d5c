//go:build race

package consensus_test

// A run has one goroutine, so the race detector only slows it down.
const defaultSeeds = 4
