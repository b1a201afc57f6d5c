//go:build !race

package shard_test

const passingProducers = 1_000_000
