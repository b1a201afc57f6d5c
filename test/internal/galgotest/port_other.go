//go:build !linux

package galgotest

import "testing"

// reserveAddr leaves the choice to the broker: only Linux lets it share a port
// with a socket that holds it.
func reserveAddr(testing.TB) string { return "127.0.0.1:0" }
