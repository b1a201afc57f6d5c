package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// plan is what the user asks of a run.
type plan struct {
	args                     []string
	sections, loads, servers []string
	rounds                   int
	duration, idleTime       time.Duration
	volume                   int64
	rate, many               int
	noPin                    bool
	// These are paths, and empty if not given.
	galgo, baseline, iggyServer, iggyBench string
	dir, out, profiles, saved              string
}

func parsePlan(args []string, log io.Writer) (*plan, error) {
	p := &plan{args: args, volume: 1e9}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	choose(flags, &p.sections, "sections", namesOf(sections, func(s section) string { return s.name }))
	choose(flags, &p.loads, "loads", namesOf(standardLoads, func(l namedLoad) string { return l.name }))
	choose(flags, &p.servers, "peers", []string{floorName, natsName, iggyName})
	flags.IntVar(&p.rounds, "rounds", 3, "measure `N` rounds, after one to warm up")
	flags.DurationVar(&p.duration, "duration", time.Second, "end a pass of writes after this `TIME`")
	flags.Func("volume", "or after this many `BYTES` (default 1GB)", func(text string) error {
		bytes, err := humanize.ParseBytes(text)
		p.volume = int64(min(bytes, 1<<50))
		return err
	})
	flags.IntVar(&p.rate, "rate", 5000, "send `N` messages a second in the section fixed-rate, or a fifth of that if synced")
	flags.IntVar(&p.many, "many", 1000, "take `N` as many partitions or connections")
	flags.DurationVar(&p.idleTime, "idle-time", 12*time.Second, "leave partitions alone for this `TIME` before they count as idle")
	flags.BoolVar(&p.noPin, "no-pin", false, "let the servers and the load share all CPUs")
	flags.StringVar(&p.galgo, "galgo", "", "measure this `PROGRAM`, and do not build cmd/galgo")
	flags.StringVar(&p.baseline, "baseline", "", "add another build of galgo as a peer, to judge a change: its `PROGRAM`")
	flags.StringVar(&p.iggyServer, "iggy-server", "", "Iggy's server `PROGRAM`")
	flags.StringVar(&p.iggyBench, "iggy-bench", "", "Iggy's load `PROGRAM`, without which the section iggy is left out")
	flags.StringVar(&p.dir, "dir", "", "keep the servers' temporary data under `DIR` (default $TMPDIR)")
	flags.StringVar(&p.out, "out", "", "save results.json, results.md and the charts in `DIR`")
	flags.StringVar(&p.profiles, "profile", "", "add a round that does not count, and save a CPU profile of Galgo in `DIR` for each of its passes")
	flags.StringVar(&p.saved, "report", "", "measure nothing, and report on this results.json `FILE`")
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		flags.SetOutput(log)
		flags.Usage()
	}
	if err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	return p, p.complete()
}

func (p *plan) complete() error {
	switch {
	case p.rounds < 1 || p.rounds > 1000:
		return errors.New("--rounds is 1 to 1000")
	case p.duration <= 0 || p.duration > time.Hour:
		return errors.New("--duration is above zero, and at most an hour")
	case p.volume < 5e6:
		return errors.New("--volume is at least 5MB, for a few bulk batches")
	case p.rate < 5 || p.rate > 1e6:
		return errors.New("--rate is 5 to 1000000")
	case p.many <= fewPartitions || p.many > 1000:
		return fmt.Errorf("--many is %d to 1000", fewPartitions+1)
	case p.idleTime < 0:
		return errors.New("--idle-time must not be negative")
	case p.iggyBench == "" && (p.iggyServer != "" || slices.Contains(p.sections, iggySection)):
		return errors.New("the section iggy needs --iggy-bench")
	case p.iggyServer == "" && slices.Contains(p.servers, iggyName):
		return errors.New("the peer iggy needs --iggy-server")
	}
	for _, program := range []*string{&p.galgo, &p.baseline, &p.iggyServer, &p.iggyBench} {
		if *program == "" {
			continue
		}
		var err error
		if *program, err = filepath.Abs(*program); err != nil {
			return err
		}
		if _, err := exec.LookPath(*program); err != nil {
			return err
		}
	}
	return nil
}

// choose adds a flag that picks from known. It leaves chosen nil for all of them.
func choose(flags *flag.FlagSet, chosen *[]string, name string, known []string) {
	list := strings.Join(known, ",")
	flags.Func(name, "run only these `NAMES`, of "+list, func(text string) error {
		*chosen = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
		for _, item := range *chosen {
			if !slices.Contains(known, item) {
				return fmt.Errorf("%q is none of %s", item, list)
			}
		}
		return nil
	})
}

func isChosen(chosen []string, name string) bool {
	return chosen == nil || slices.Contains(chosen, name)
}

func namesOf[Item any](items []Item, name func(Item) string) (names []string) {
	for _, item := range items {
		if !slices.Contains(names, name(item)) {
			names = append(names, name(item))
		}
	}
	return names
}
