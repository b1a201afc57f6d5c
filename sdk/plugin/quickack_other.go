//go:build !linux

package plugin

import "net"

func quickAcknowledger(net.Conn) func() { return func() {} }
