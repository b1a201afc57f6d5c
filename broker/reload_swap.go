package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/host"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// drainTimeout is how long a reload lets a module finish its requests.
	drainTimeout = 10 * time.Second
	// startTimeout is how long it lets one start.
	startTimeout = 15 * time.Second
)

// swap replaces the modules of one kind, wholly or not at all, as they may
// depend on each other: one takes another's port, or its place in the order.
type swap struct {
	broker *Broker
	kind   module.Kind
	// An unchanged instance is in both lists.
	before, after []*host.Instance
	via           *carrier
}

func (s *swap) outgoing() []*host.Instance { return without(s.before, s.after) }
func (s *swap) incoming() []*host.Instance { return without(s.after, s.before) }
func (s *swap) changesAny() bool           { return len(s.outgoing())+len(s.incoming()) > 0 }

func without(instances, others []*host.Instance) []*host.Instance {
	return slices.DeleteFunc(slices.Clone(instances), func(i *host.Instance) bool { return slices.Contains(others, i) })
}

func (s *swap) run(ctx context.Context, report *wire.ReloadReport) {
	if slices.Equal(s.before, s.after) {
		return
	}
	outgoing := s.outgoing()
	if s.kind == module.KindAuth && len(outgoing) > 0 {
		s.broker.services.Dispatcher.Auths.Suspend()
	}
	if found := slices.IndexFunc(outgoing, s.via.is); found >= 0 {
		s.via.beginStop(ctx, s.broker, outgoing[found])
	}
	s.broker.retire(ctx, slices.DeleteFunc(outgoing, s.via.is)...)
	s.finish(ctx, report)
}

// finish starts the new instances or, failing that, the old ones again. If the
// carrier may be in the way of both, it starts neither and reports them as pending.
func (s *swap) finish(ctx context.Context, report *wire.ReloadReport) {
	failure := s.startIncoming(ctx)
	if failure == nil {
		s.describe(report)
		s.endSessionsOfRemoved(ctx, report)
		s.publish(s.after)
		return
	}
	mayBeInTheWay := s.via.isStopping()
	restored, down := s.restore(context.WithoutCancel(ctx))
	if len(down) > 0 && mayBeInTheWay {
		s.broker.retire(ctx, without(restored, s.before)...)
		for _, instance := range s.incoming() {
			report.Pending = append(report.Pending, instance.Config.ID())
		}
		return
	}
	s.publish(restored)
	report.Errors = append(report.Errors, strings.Split(failure.Error(), "\n")...)
	for _, instance := range without(restored, s.before) {
		report.Errors = append(report.Errors, instance.Config.ID()+" runs with its old settings again")
	}
	if len(s.outgoing()) == 0 {
		report.Errors = append(report.Errors, fmt.Sprintf("no %s module was added", s.kind))
	}
	report.Errors = append(report.Errors, down...)
}

// startIncoming leaves none of them running if one fails.
func (s *swap) startIncoming(ctx context.Context) error {
	for i, instance := range s.after {
		if slices.Contains(s.before, instance) {
			continue
		}
		err := s.via.retry(ctx, func() (err error) {
			s.after[i], err = s.broker.launch(ctx, s.after[i])
			return err
		})
		if err != nil {
			s.broker.retire(ctx, without(s.after[:i], s.before)...)
			return err
		}
	}
	return nil
}

// restore returns the old list, started again, and a line for each that would not start.
func (s *swap) restore(ctx context.Context) (restored []*host.Instance, down []string) {
	restored = slices.Clone(s.before)
	for i, old := range s.before {
		if slices.Contains(s.after, old) {
			continue
		}
		if again, err := s.broker.launch(ctx, old); err == nil {
			restored[i] = again
		} else {
			old.MarkDown(err)
			down = append(down, fmt.Sprintf("%s is down until the next reload, as its old settings fail too: %v", old.Config.ID(), err))
		}
	}
	return restored, down
}

func (s *swap) describe(report *wire.ReloadReport) {
	var oldOrder, newOrder []string
	for _, instance := range s.before {
		if id := instance.Config.ID(); byID(s.after, id) == nil {
			report.Stopped = append(report.Stopped, id)
		} else {
			oldOrder = append(oldOrder, id)
		}
	}
	for _, instance := range s.after {
		id := instance.Config.ID()
		old := byID(s.before, id)
		if old == nil {
			report.Started = append(report.Started, id)
			continue
		}
		if newOrder = append(newOrder, id); old != instance {
			report.Restarted = append(report.Restarted, id)
		}
	}
	if s.kind == module.KindAuth && !slices.Equal(oldOrder, newOrder) {
		report.Applied = append(report.Applied, "the order of auth modules")
	}
}

func (s *swap) endSessionsOfRemoved(ctx context.Context, report *wire.ReloadReport) {
	for _, instance := range s.before {
		if id := instance.Config.ID(); s.kind == module.KindAuth && byID(s.after, id) == nil {
			if err := instance.EndSessions(context.WithoutCancel(ctx)); err != nil {
				report.Errors = append(report.Errors, fmt.Sprintf("the sessions of %s may last until the broker is restarted: %v", id, err))
			}
		}
	}
}

func (s *swap) publish(instances []*host.Instance) {
	s.broker.setInstances(append(without(s.broker.instances(), s.before), instances...))
	if s.kind == module.KindAuth {
		s.broker.publishAuths()
	}
}

// launch starts an instance, or one like it if it has been used. The result is never nil.
func (b *Broker) launch(ctx context.Context, instance *host.Instance) (*host.Instance, error) {
	if instance.Used() {
		fresh, err := b.newInstance(instance.Config)
		if err != nil {
			return instance, err
		}
		instance = fresh
	}
	bounded, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	err := instance.Start(bounded)
	if err != nil {
		b.retire(ctx, instance)
	}
	return instance, err
}

// retire only logs a failure to stop, as the instance has lost its clients all the same.
func (b *Broker) retire(ctx context.Context, instances ...*host.Instance) {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	for _, instance := range slices.Backward(instances) {
		b.warnOfStop(instance.Stop(ctx))
	}
}

func (b *Broker) warnOfStop(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		b.services.Logger.Warn("reload: a module did not stop cleanly", "error", err)
	}
}
