package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sync/errgroup"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var notInFileName = regexp.MustCompile(`\W+`)

// profiler saves a CPU profile of Galgo for each pass.
type profiler struct {
	dir, prefix string
	seconds     uint32
}

// profileEach gives Galgo one more round, as sampling would slow those that count.
func (r *run) profileEach(ctx context.Context, section string, contenders []contender, servers []*server) error {
	for i, s := range servers {
		if r.profiles == "" || s == nil || s.program != r.galgo {
			continue
		}
		// A profile's length is set beforehand. The time after its pass adds no samples.
		seconds := min(math.Ceil(r.duration.Seconds()*1.5), wire.MaxProfileSeconds)
		s.profiler = &profiler{r.profiles, section + " " + contenders[i].name, uint32(seconds)}
		if _, err := r.takeTurn(ctx, contenders[i].turn, s); err != nil {
			return fmt.Errorf("profiling %s: %w", s.profiler.prefix, err)
		}
	}
	return nil
}

func (p *profiler) around(ctx context.Context, s *server, name string, pass func() (load.Pass, error)) func() (load.Pass, error) {
	return func() (result load.Pass, err error) {
		admin, err := s.connect()
		if err != nil {
			return result, err
		}
		defer admin.Close()
		if err := admin.Ping(ctx); err != nil { // so that the login does not delay the sampling
			return result, err
		}
		var group errgroup.Group
		group.Go(func() error {
			profile, err := admin.Profile(ctx, wire.Profile{Kind: wire.ProfileCPU, Seconds: p.seconds})
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(p.dir, notInFileName.ReplaceAllString(p.prefix+" "+name, "-")+".pprof"), profile, 0o644)
		})
		group.Go(func() (err error) {
			result, err = pass()
			return err
		})
		err = group.Wait()
		return result, err
	}
}
