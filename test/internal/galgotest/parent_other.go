//go:build !linux

package galgotest

import "os/exec"

// dieWithParent does nothing here: only Linux ties a child to its parent.
func dieWithParent(*exec.Cmd) {}
