//go:build !linux

package cli

import "syscall"

// trialAttributes leave a node in the terminal's process group, whose signals then end it.
func trialAttributes() *syscall.SysProcAttr { return nil }
