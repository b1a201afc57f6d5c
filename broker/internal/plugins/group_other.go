//go:build !linux

package plugins

import (
	"os"
	"syscall"
)

func groupAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// killAtEnd leaves it to the plugin to read its lifeline.
func killAtEnd(*os.File, int) {}
