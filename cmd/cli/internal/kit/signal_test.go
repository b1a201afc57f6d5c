package kit

import (
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyARealSecondSignalCounts(t *testing.T) {
	for _, c := range []struct {
		second os.Signal
		after  time.Duration
		counts bool
	}{
		{syscall.SIGTERM, time.Millisecond, false},
		{syscall.SIGTERM, time.Second, true},
		{syscall.SIGINT, 0, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			signals, firsts := make(chan os.Signal), 0
			go func() {
				signals <- syscall.SIGTERM
				time.Sleep(c.after)
				signals <- c.second
				close(signals)
			}()
			if got := awaitSecondSignal(signals, func() { firsts++ }); got != c.counts || firsts != 1 {
				t.Errorf("%+v: got %v, after %d first signals", c, got, firsts)
			}
		})
	}
}
