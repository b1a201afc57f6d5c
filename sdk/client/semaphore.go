package client

import (
	"context"
	"errors"
)

// semaphore admits as many holders as its capacity.
type semaphore chan struct{}

var errStopped = errors.New("stopped")

// acquire fails with errStopped if stop closes first.
func (s semaphore) acquire(ctx context.Context, stop <-chan struct{}) error {
	select {
	case s <- struct{}{}:
		return nil
	default:
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-stop:
		return errStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s semaphore) release() { <-s }
