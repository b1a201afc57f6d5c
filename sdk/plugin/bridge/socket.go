package bridge

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"google.golang.org/protobuf/proto"
)

const (
	lengthSize = 4
	// maxOpening has room for the longest chain that TLS takes.
	maxOpening = 512 << 10
)

func unixDialer(path string) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
}

// Send writes a message behind its length, with the descriptor of attached unless that is nil.
func Send(socket *net.UnixConn, message proto.Message, attached *net.TCPConn) error {
	bytes, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, lengthSize), message)
	if err != nil {
		return err
	}
	binary.LittleEndian.PutUint32(bytes, uint32(len(bytes)-lengthSize))
	if attached != nil {
		raw, err := attached.SyscallConn()
		if err != nil {
			return err
		}
		var sendErr error
		err = raw.Control(func(fd uintptr) { _, _, sendErr = socket.WriteMsgUnix(bytes[:1], syscall.UnixRights(int(fd)), nil) })
		if err = errors.Join(err, sendErr); err != nil {
			return err
		}
		bytes = bytes[1:]
	}
	_, err = socket.Write(bytes)
	return err
}

// Receive reads no more than what one Send wrote. attached is nil if no descriptor came.
func Receive(socket *net.UnixConn, message proto.Message) (attached net.Conn, err error) {
	length, control := make([]byte, lengthSize), make([]byte, syscall.CmsgSpace(4))
	n, controlSize, flags, _, err := socket.ReadMsgUnix(length, control)
	if err != nil {
		return nil, err
	}
	files := filesIn(control[:controlSize])
	for _, file := range files {
		defer file.Close()
	}
	if flags&syscall.MSG_CTRUNC != 0 || len(files) > 1 {
		return nil, errors.New("could not take the descriptor: there are several, or too many files are open")
	}
	if _, err := io.ReadFull(socket, length[n:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(length)
	if size > maxOpening {
		return nil, fmt.Errorf("a message of %d bytes exceeds the limit of %d", size, maxOpening)
	}
	bytes := make([]byte, size)
	if _, err := io.ReadFull(socket, bytes); err != nil {
		return nil, err
	}
	if err := proto.Unmarshal(bytes, message); err != nil || len(files) == 0 {
		return nil, err
	}
	return net.FileConn(files[0])
}

func filesIn(control []byte) (files []*os.File) {
	messages, _ := syscall.ParseSocketControlMessage(control)
	for _, message := range messages {
		descriptors, _ := syscall.ParseUnixRights(&message)
		for _, fd := range descriptors {
			files = append(files, os.NewFile(uintptr(fd), "a plugin's client"))
		}
	}
	return files
}
