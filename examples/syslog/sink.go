package syslog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// queueLength is how many messages may wait for the producer.
	queueLength = 1024
	retryPause  = 250 * time.Millisecond
)

// sink writes messages to the topic, with the rights of the block's `user`.
type sink struct {
	host            module.Host
	target          client.ProducerConfig
	stored, dropped module.Counter
	failing         atomic.Bool

	queue    chan client.Record
	stopping chan struct{}
	stopOnce sync.Once
	// life ends when nothing more can be stored.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

func newSink(host module.Host, topic string) (*sink, error) {
	s := &sink{host: host, queue: make(chan client.Record, queueLength), stopping: make(chan struct{})}
	s.target.Stream, s.target.Topic, _ = strings.Cut(topic, "/")
	s.life, s.end = context.WithCancel(context.Background())
	var err1, err2 error
	s.stored, err1 = host.Metrics().Counter("stored_messages_total", "Messages written to the topic.")
	s.dropped, err2 = host.Metrics().Counter("dropped_messages_total", "Messages that found the queue full, or that the broker refused.")
	return s, errors.Join(err1, err2)
}

// record has the sender's address as its key, so that the messages of one
// machine share a partition and keep their order.
func record(sender net.Addr, text []byte) client.Record {
	machine, _, _ := net.SplitHostPort(sender.String())
	return client.Record{Key: []byte(machine), Payload: text}
}

// put waits for room, which slows a TCP sender down.
func (s *sink) put(r client.Record) {
	select {
	case s.queue <- r:
	case <-s.life.Done():
		s.dropped.Add(1)
	}
}

// offer does not wait, as nothing can slow a UDP sender down.
func (s *sink) offer(r client.Record) {
	select {
	case s.queue <- r:
	default:
		s.dropped.Add(1)
	}
}

// start keeps trying until the user and the topic exist. Only a broker that has
// started can create them.
func (s *sink) start() {
	s.running.Go(func() {
		defer s.end()
		for last := false; ; {
			err := s.forward(s.life)
			if err == nil || last {
				return
			}
			s.report(err)
			select {
			case <-time.After(retryPause):
			case <-s.stopping:
				last = true
			}
		}
	})
}

// forward returns nil once the queue is closed and every message has its outcome.
func (s *sink) forward(ctx context.Context) error {
	session, err := s.host.OpenSession(ctx, module.Credential{}) // as the block's `user`
	if err != nil {
		return err
	}
	defer session.Close()
	c, err := client.New(client.Dialer(session.Dial))
	if err != nil {
		return err
	}
	defer c.Close()
	producer, err := c.NewProducer(ctx, s.target)
	if err != nil {
		return err
	}
	s.report(nil)
	for r := range s.queue {
		if err := producer.Produce(ctx, r, s.count); err != nil {
			s.count(client.Outcome{Err: err})
		}
	}
	_ = producer.Close(ctx) // count has seen each failure
	return nil
}

func (s *sink) count(outcome client.Outcome) {
	if s.report(outcome.Err); outcome.Err != nil {
		s.dropped.Add(1)
	} else {
		s.stored.Add(1)
	}
}

// report shows the latest failure in `galgo status`, and logs the first.
func (s *sink) report(err error) {
	wasFailing := s.failing.Swap(err != nil)
	if err != nil {
		err = fmt.Errorf("cannot store messages: %w", err)
		if !wasFailing {
			s.host.Logger().Warn(err.Error())
		}
	}
	if err != nil || wasFailing {
		s.host.ReportHealth(err)
	}
}

// stop calls endWriters, which must wait until nothing calls put any more, and
// then stores what is queued.
func (s *sink) stop(ctx context.Context, endWriters func()) {
	s.stopOnce.Do(func() {
		defer s.end()
		defer context.AfterFunc(ctx, s.end)()
		close(s.stopping)
		endWriters()
		close(s.queue)
		if s.running.Wait(); len(s.queue) > 0 {
			s.host.Logger().Warn("stopped with messages that could not be stored", "count", len(s.queue))
		}
	})
}
