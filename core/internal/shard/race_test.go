//go:build race

package shard_test

// The race detector finds nothing in tests that have one goroutine, and makes them slow.
const (
	passingProducers = 50_000
	clusterSeeds     = 5
	tuningSeeds      = 1
)
