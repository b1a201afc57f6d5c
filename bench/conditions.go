package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
)

// conditions are what the figures hold under, a line for each.
func (r *run) conditions(ctx context.Context, placement string) []string {
	versions := []string{galgoVersion(r.galgo), "nats-server " + natsserver.VERSION}
	for _, program := range []string{r.iggyServer, r.iggyBench} {
		if program != "" {
			versions = append(versions, versionOf(ctx, program))
		}
	}
	return []string{
		"Command: `" + strings.Join(append([]string{"go run ./bench"}, r.args...), " ") + "`",
		"Date: " + time.Now().UTC().Format(time.DateTime),
		fmt.Sprintf("Machine: %d x %s, %s/%s, %s", runtime.NumCPU(), cpuModel(), runtime.GOOS, runtime.GOARCH, runtime.Version()),
		"CPUs: " + placement,
		"Versions: " + strings.Join(versions, "; "),
		fmt.Sprintf("Rounds: medians of %d, each writing for up to %v or %.0f MB. Brackets have the lowest and highest round", r.rounds, r.duration, float64(r.volume)/1e6),
	}
}

func galgoVersion(program string) string {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return "unknown for " + program
	}
	return "galgo " + info.Main.Version
}

// versionOf takes the last line, since a banner may come first.
func versionOf(ctx context.Context, program string) string {
	text, err := exec.CommandContext(ctx, program, "--version").Output()
	if err != nil {
		return "unknown for " + program
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return lines[len(lines)-1]
}

func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return "CPU"
}
