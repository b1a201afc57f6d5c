package floor

import (
	"errors"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

const canSendFile = true

// sendFile sends head and then a range of file.
func sendFile(socket *net.TCPConn, head []byte, file *os.File, position, length int64) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	const flags = unix.MSG_NOSIGNAL | unix.MSG_MORE // so that head shares a packet with what follows
	source, end := int(file.Fd()), position+length
	var failure error
	err = raw.Write(func(fd uintptr) (done bool) {
		for len(head) > 0 || position < end {
			var n int
			var err error
			if len(head) > 0 {
				n, err = unix.SendmsgN(int(fd), head, nil, nil, flags)
				head = head[max(n, 0):]
			} else {
				n, err = unix.Sendfile(int(fd), source, &position, int(end-position))
			}
			switch {
			case errors.Is(err, unix.EAGAIN):
				return false
			case errors.Is(err, unix.EINTR):
			case err != nil:
				failure = err
				return true
			case n == 0:
				failure = io.ErrUnexpectedEOF
				return true
			}
		}
		return true
	})
	return errors.Join(err, failure)
}
