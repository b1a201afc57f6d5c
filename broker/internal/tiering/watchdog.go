package tiering

import (
	"context"
	"fmt"
	"time"
)

// watchdog ends a transfer that has stopped moving.
type watchdog struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
}

func newWatchdog(parent context.Context, patience time.Duration) *watchdog {
	w := &watchdog{patience: patience}
	w.ctx, w.cancel = context.WithCancelCause(parent)
	w.timer = time.AfterFunc(patience, func() { w.cancel(fmt.Errorf("the store made no progress for %v", patience)) })
	return w
}

func (w *watchdog) feed() { w.timer.Reset(w.patience) }

// end returns the transfer's error, or else the reason for which it was broken off.
func (w *watchdog) end(err error) error {
	if err != nil && w.ctx.Err() != nil {
		err = context.Cause(w.ctx)
	}
	w.timer.Stop()
	w.cancel(nil)
	return err
}
