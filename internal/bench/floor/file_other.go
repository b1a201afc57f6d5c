//go:build !linux

package floor

import (
	"errors"
	"net"
	"os"
)

const canSendFile = false

func sendFile(*net.TCPConn, []byte, *os.File, int64, int64) error { return errors.ErrUnsupported }
