package frames

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// Otherwise one transport's slow clients could hold up the stop of another.
func TestAWaitForTheBudgetEndsWithItsStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b budget
		b.init(10)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := b.charge(ctx, &Link{}, &exchange{}, 11); err != nil {
			t.Fatalf("overdrawing: %v", err)
		}
		if err := b.charge(ctx, &Link{}, &exchange{}, 6); !errors.Is(err, context.DeadlineExceeded) || b.isShort() || b.free != 10 {
			t.Errorf("got %v, with %d waiting and %d free", err, b.waiting, b.free)
		}
	})
}
