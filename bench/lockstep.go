package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// lockstep manages topics in dialect 0.11, which is all that Iggy 0.9 speaks
// and the Go client does not.
type lockstep struct {
	conn    net.Conn
	header  wire.RequestHeader
	release func() bool
}

func (s *server) logIn(ctx context.Context) (*lockstep, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	l := &lockstep{conn: conn, release: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	rand.Read(l.header.Client[:])
	var session wire.LoggedIn
	if err := l.call(wire.CommandLogin, &wire.Login{SDK: wire.SDK{Name: "galgo-bench", Version: "0"}, Username: user, Secret: s.password}, &session); err != nil {
		l.close()
		return nil, err
	}
	l.header.Session = session.Session
	return l, nil
}

func (l *lockstep) close() {
	l.release()
	_ = l.conn.Close()
}

// createTopic makes a stream, and in it a topic with one partition.
func (l *lockstep) createTopic(ref wire.TopicRef, options map[string]string) error {
	if err := l.call(wire.CommandCreateStream, &wire.CreateStream{Name: ref.Stream.Name}, nil); err != nil {
		return err
	}
	create := wire.CreateTopic{Stream: ref.Stream, Name: ref.Topic.Name, Partitions: 1}
	for key, value := range options {
		create.Options = append(create.Options, wire.Option{Key: key, Value: wire.TextValue(value)})
	}
	return l.call(wire.CommandCreateTopic, &create, nil)
}

// call makes one request. reply may be nil.
func (l *lockstep) call(command wire.Command, request, reply wire.Body) error {
	payload, err := l.exchange(command, request)
	if err == nil && reply != nil {
		err = wire.Decode(payload, wire.V011, reply)
	}
	if err != nil {
		return fmt.Errorf("command %d: %w", command, err)
	}
	return nil
}

func (l *lockstep) exchange(command wire.Command, request wire.Body) ([]byte, error) {
	frame, err := wire.Append(make([]byte, wire.HeaderSize), wire.V011, request)
	if err != nil {
		return nil, err
	}
	l.header.Size = uint32(len(frame))
	l.header.SetCommand(command)
	l.header.Put(frame)
	if l.header.Operation != wire.OperationRead {
		l.header.Request++
	}
	_ = l.conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := l.conn.Write(frame); err != nil {
		return nil, err
	}

	head := frame[:wire.HeaderSize]
	if _, err := io.ReadFull(l.conn, head); err != nil {
		return nil, err
	}
	switch kind, size := wire.PeekFrame(head); {
	case kind == wire.FrameEviction:
		return nil, wire.ParseEviction(head).Reason.Status()
	case size < wire.HeaderSize || size > wire.MaxRequestSize:
		return nil, wire.StatusInvalidFormat
	}
	header := wire.ParseReplyHeader(head)
	body := make([]byte, header.Size-wire.HeaderSize)
	if _, err := io.ReadFull(l.conn, body); err != nil {
		return nil, err
	}
	if header.Status != wire.StatusOK {
		return nil, header.Status
	}
	result, payload, err := wire.CutResult(body, l.header.Operation)
	if result != wire.StatusOK {
		return nil, result
	}
	return payload, err
}
