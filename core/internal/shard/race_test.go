//go:build race

package shard_test

// The race detector finds nothing in a test that has one goroutine, and makes it slow.
const passingProducers = 50_000
