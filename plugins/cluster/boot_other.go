//go:build !linux && !darwin

package cluster

// bootID is unknown here, so every unclean stop counts as a power cut.
func bootID() string { return "" }
