//go:build !race

package consensus_test

const defaultSeeds = 200
