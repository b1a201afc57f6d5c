package api

import (
	"bytes"
	"errors"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
)

func TestBodiesBeyondTheBudgetTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const budget = 1 << 20
		a := &API{Settings: Settings{StallTimeout: time.Second}, bodies: newBodyBudget(budget), life: t.Context()}
		read := func(size int) (*call, error) {
			sent := bytes.Repeat([]byte("abc"), size/3)
			c := &call{API: a, w: httptest.NewRecorder(), r: httptest.NewRequest("POST", "/", bytes.NewReader(sent))}
			body, err := c.readBody(8 * budget)
			if err == nil && !bytes.Equal(body, sent) {
				t.Errorf("a body of %d bytes was changed", size)
			}
			return c, err
		}
		first, err := read(4 * budget)
		if err != nil {
			t.Fatalf("a body larger than the budget: %v", err)
		}
		if _, err := read(1000); err != nil {
			t.Errorf("a small body: %v", err)
		}
		second, err := read(4 * budget)
		if refusal, is := errors.AsType[*fault.Error](err); !is || refusal.Code != "server_busy" {
			t.Errorf("a second large body gave %v", err)
		}
		second.finish()

		time.AfterFunc(time.Second/2, first.finish)
		third, err := read(4 * budget)
		if third.finish(); err != nil || !a.bodies.bytes.TryAcquire(budget) {
			t.Errorf("after the first has ended, a third gave %v, or the budget is not whole", err)
		}
	})
}

// As messages, short lines are 25 times their size.
func TestTheHeadersOfLinesCountAgainstTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := &API{Settings: Settings{MaxBodySize: 1 << 20, StallTimeout: time.Second}, bodies: newBodyBudget(1 << 20), life: t.Context()}
		read := func(lines int) error {
			c := &call{API: a, w: httptest.NewRecorder(), r: httptest.NewRequest("POST", "/", strings.NewReader(strings.Repeat("x\n", lines)))}
			c.r.Header.Set("Content-Type", "text/plain")
			return c.readBatch(new(shape.Batch), new(shape.SendQuery))
		}
		if err := errors.Join(read(500_000), read(1000)); err != nil {
			t.Fatalf("a send beyond the budget, and a small one: %v", err)
		}
		if refusal, is := errors.AsType[*fault.Error](read(30_000)); !is || refusal.Code != "server_busy" {
			t.Errorf("a further 1.4 MB of messages gave %v", refusal)
		}
	})
}

func TestLargeBodiesLeaveRoomForSmallerOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const budget = 1 << 20
		a := &API{Settings: Settings{StallTimeout: time.Second}, bodies: newBodyBudget(budget), life: t.Context()}
		afford := func(size int64) error {
			return (&call{API: a, r: httptest.NewRequest("POST", "/", nil)}).afford(size, size)
		}
		// The second would leave nothing, and so takes the overdraft.
		if err := errors.Join(afford(budget/2), afford(budget/2)); err != nil {
			t.Fatal(err)
		}
		if afford(budget/2) == nil {
			t.Error("a third large body took the rest of the budget")
		}
		if err := afford(budget / 4); err != nil {
			t.Errorf("a smaller body: %v", err)
		}
	})
}
