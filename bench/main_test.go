package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// These check that the benchmark works, and set no target for its figures.

var galgoProgram string

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == floorMode || os.Args[1] == natsMode) {
		main()
	}
	dir, err := os.MkdirTemp("", "galgo-bench-test-")
	if err == nil {
		defer os.RemoveAll(dir)
		galgoProgram, err = buildGalgo(context.Background(), dir, os.Stderr)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err) // and the tests that need it fail
	}
	m.Run()
}

// sharedLog is written by a goroutine for each server.
type sharedLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *sharedLog) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(b)
}

func bench(t *testing.T, args ...string) (status int, tables, log string) {
	t.Helper()
	dir := t.TempDir()
	var out strings.Builder
	var errs sharedLog
	status = execute(append([]string{
		"--galgo", galgoProgram, "--dir", dir, "--no-pin", "--rounds=1", "--duration=10ms", "--volume=5MB", "--many=20", "--idle-time=0s", "--rate=1000",
	}, args...), &out, &errs)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	return status, out.String(), errs.text.String()
}

func TestEachSection(t *testing.T) {
	for section, want := range map[string][]string{
		loadsSection:      {"crowd write: galgo floor nats", "crowd read: galgo floor nats"},
		sharedSection:     {"shared write: galgo floor nats"},
		deliverySection:   {"one 100 B message: galgo floor"},
		fixedRateSection:  {"1000/s, replicated: galgo floor nats", "200/s, persisted: galgo floor nats"},
		partitionsSection: {"crowd write: 20 partitions 10 partitions", "crowd read: 20 partitions 10 partitions"},
		shardsSection: {
			"crowd write: 2 shards on 2 cores 1 shard on 2 cores 1 shard on 1 core",
			"crowd read: 2 shards on 2 cores 1 shard on 2 cores 1 shard on 1 core",
		},
		memorySection: {"bulk write: galgo", "bulk read: galgo", "idle partition: galgo", "idle connection: galgo"},
		clientSection: {"1000 B write: go client generator", "1000 B read: go client generator", "100 B write: go client generator", "100 B read: go client generator"},
	} {
		t.Run(section, func(t *testing.T) {
			t.Parallel()
			out := t.TempDir()
			status, tables, log := bench(t, "--sections", section, "--loads=crowd", "--out", out)
			saved, err := readResults(filepath.Join(out, "results.json"))
			if status != 0 || err != nil {
				t.Fatalf("status %d, %v:\n%s", status, err, log)
			}
			var got []string
			for _, group := range saved.groups(section) {
				got = append(got, group[0].Load+": "+strings.Join(namesOf(group, func(s series) string { return s.Server }), " "))
			}
			if !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
			for _, s := range saved.Series {
				if round := s.Rounds[0]; len(s.Rounds) != 1 || !strings.HasPrefix(s.Load, "idle") && (round.Messages < 1 || round.PeakMB < 1) {
					t.Errorf("got %+v", s)
				}
			}
			if _, again, _ := bench(t, "--report", filepath.Join(out, "results.json")); again != tables {
				t.Errorf("the saved results give\n%s\nand the run gave\n%s", again, tables)
			}
		})
	}
}

func TestAProfileIsSavedForEachPass(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if status, _, log := bench(t, "--sections=delivery", "--profile", dir); status != 0 {
		t.Fatal(log)
	}
	files, _ := os.ReadDir(dir)
	profile, err := os.ReadFile(filepath.Join(dir, "delivery-galgo-one-100-B-message.pprof"))
	if gzipMagic := []byte{0x1f, 0x8b}; len(files) != 1 || !bytes.HasPrefix(profile, gzipMagic) {
		t.Errorf("got %v, %v", files, err)
	}
}

func TestWritesThatTheToolOnlyClaimsAreCaught(t *testing.T) {
	t.Parallel()
	tool := filepath.Join(t.TempDir(), "tool")
	const script = `#!/bin/sh
[ "$1" = --version ] && exit
mkdir run && echo '{"individual_metrics":[{"summary":{"total_time_secs":1,"total_messages":150}}]}' >run/report.json`
	if err := os.WriteFile(tool, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	status, tables, log := bench(t, "--sections=iggy", "--loads=single", "--iggy-bench", tool)
	if want := "iggy, galgo: bench-stream-1 has 0 messages, of 150 sent"; status != 1 || !strings.Contains(tables, want) {
		t.Errorf("status %d:\n%s%s", status, tables, log)
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for args, want := range map[string]string{
		"--sections=load":                  "none of iggy,loads,",
		"--sections=iggy":                  "needs --iggy-bench",
		"--peers=iggy":                     "needs --iggy-server",
		"--rounds=0":                       "--rounds is 1 to",
		"--volume=1kB":                     "--volume is at least",
		"--baseline=missing":               "no such file",
		"--sections=shards --loads=single": "none of the chosen loads",
		"--report=go.mod":                  "no run's results.json",
		"loads":                            "unexpected argument",
	} {
		if status, _, log := bench(t, strings.Fields(args)...); status == 0 || !strings.Contains(log, want) {
			t.Errorf("%s: status %d, %s", args, status, log)
		}
	}
}
