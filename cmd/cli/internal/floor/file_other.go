//go:build !linux

package floor

import (
	"net"
	"os"
	"slices"
	"sync"
)

func syncData(file *os.File) error { return file.Sync() }

var replies = sync.Pool{New: func() any { return new([]byte) }}

// sendFile sends head and then a range of file, by one read and one write.
func sendFile(socket *net.TCPConn, head []byte, file *os.File, position, length int64) error {
	reply := replies.Get().(*[]byte)
	defer replies.Put(reply)
	size := len(head) + int(length)
	*reply = slices.Grow((*reply)[:0], size)[:size]
	if _, err := file.ReadAt((*reply)[copy(*reply, head):], position); err != nil {
		return err
	}
	_, err := socket.Write(*reply)
	return err
}
