//go:build !linux

package vfs

func (osFile) Allocate(_, _ int64) {}
