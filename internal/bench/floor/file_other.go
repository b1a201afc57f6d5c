//go:build !linux

package floor

import (
	"errors"
	"net"
	"os"
)

const canSendFile = false

func syncData(file *os.File) error { return file.Sync() }

func sendFile(*net.TCPConn, []byte, *os.File, int64, int64) error { return errors.ErrUnsupported }
