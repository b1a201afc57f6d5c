package machine

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// ErrProfiling means that another timed profile is under way in the process.
var ErrProfiling = errors.New("another profile is being taken")

// sampling is global because the runtime's profilers are.
var sampling sync.Mutex

// The runtime samples one in so many contended locks, and about one wait in so many nanoseconds.
const mutexFraction, blockRate = 10, 10_000

// Profile returns one of the process's profiles, in pprof's format. A timed
// kind is sampled for d, or until ctx ends.
func Profile(ctx context.Context, kind wire.ProfileKind, d time.Duration) ([]byte, error) {
	var out bytes.Buffer
	if kind.IsTimed() {
		if err := sample(ctx, kind, d, &out); err != nil || kind == wire.ProfileCPU {
			return out.Bytes(), err
		}
	}
	if kind == wire.ProfileHeap || kind == wire.ProfileAllocs {
		runtime.GC() // these two tell of the last collection
	}
	err := pprof.Lookup(string(kind)).WriteTo(&out, 0)
	return out.Bytes(), err
}

func sample(ctx context.Context, kind wire.ProfileKind, d time.Duration, cpu *bytes.Buffer) error {
	if !sampling.TryLock() {
		return ErrProfiling
	}
	defer sampling.Unlock()
	switch kind {
	case wire.ProfileCPU:
		if pprof.StartCPUProfile(cpu) != nil {
			return ErrProfiling // by a program that embeds the broker
		}
		defer pprof.StopCPUProfile()
	case wire.ProfileMutex:
		defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(mutexFraction))
	case wire.ProfileBlock:
		runtime.SetBlockProfileRate(blockRate)
		defer runtime.SetBlockProfileRate(0)
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
