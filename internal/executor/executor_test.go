package executor

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

// The bubble also fails the test if a worker outlives its work.
func TestAFullLaneQueuesItsTasksAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool Pool
		var started atomic.Int64
		var all sync.WaitGroup
		disk := make(chan struct{})
		for range 3 * workerLimits[Build] {
			all.Add(1)
			pool.Go(Build, func() {
				defer all.Done()
				started.Add(1)
				<-disk
			})
		}
		synced := make(chan struct{})
		pool.Go(Sync, func() { close(synced) })
		<-synced
		if synctest.Wait(); started.Load() != int64(workerLimits[Build]) {
			t.Errorf("%d tasks run at once, want %d", started.Load(), workerLimits[Build])
		}
		close(disk)
		all.Wait()
	})
}
