//go:build !linux

package frames

import (
	"net"

	"github.com/galgo-mq/galgo/core"
)

func quickAcknowledger(net.Conn) func() { return func() {} }

func directSender(net.Conn, func()) func([]core.Part) error { return nil }
