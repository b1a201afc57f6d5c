//go:build !race

package shard_test

const (
	passingProducers = 1_000_000
	clusterSeeds     = 50
	tuningSeeds      = 4
)
