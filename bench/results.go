package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/internal/bench/load"
)

// results is all that a run measured, and the form of results.json.
type results struct {
	Conditions []string `json:"conditions"`
	Failures   []string `json:"failures,omitempty"`
	Series     []series `json:"series"`
}

// series is one server's rounds under one load.
type series struct {
	Section string   `json:"section"`
	Load    string   `json:"load"`
	Server  string   `json:"server"`
	Rounds  []sample `json:"rounds"`
}

// sample is one round. What was not measured is zero.
type sample struct {
	load.Pass
	// ServerCPU and LoadCPU are microseconds for each message.
	ServerCPU float64 `json:"server_cpu_us,omitempty"`
	LoadCPU   float64 `json:"load_cpu_us,omitempty"`
	// PeakMB is the server's highest resident memory.
	PeakMB float64 `json:"peak_mb,omitempty"`
	// KBEach is the resident memory of an idle partition or connection.
	KBEach float64 `json:"kb_each,omitempty"`
}

type figure struct {
	name string
	of   func(sample) float64
}

var (
	rate       = figure{"msg/s", func(s sample) float64 { return s.Rate }}
	p50        = figure{"p50 µs", func(s sample) float64 { return s.P50 }}
	p99        = figure{"p99 µs", func(s sample) float64 { return s.P99 }}
	p999       = figure{"p99.9 µs", func(s sample) float64 { return s.P999 }}
	serverCPU  = figure{"server CPU µs/msg", func(s sample) float64 { return s.ServerCPU }}
	serverBusy = figure{"server CPU %", func(s sample) float64 { return s.ServerCPU * s.Rate / 1e4 }}
	loadBusy   = figure{"load CPU %", func(s sample) float64 { return s.LoadCPU * s.Rate / 1e4 }}
	peakMB     = figure{"peak MB", func(s sample) float64 { return s.PeakMB }}
	kbEach     = figure{"KB each", func(s sample) float64 { return s.KBEach }}
)

func (r *results) add(section, server string, round []measurement) {
	for _, m := range round {
		i := slices.IndexFunc(r.Series, func(s series) bool { return s.Section == section && s.Load == m.load && s.Server == server })
		if i < 0 {
			i, r.Series = len(r.Series), append(r.Series, series{Section: section, Load: m.load, Server: server})
		}
		r.Series[i].Rounds = append(r.Series[i].Rounds, m.sample)
	}
}

// groups returns a section's series, load by load. The first of a group is
// what the others are compared with.
func (r *results) groups(section string) (groups [][]series) {
	for _, s := range r.Series {
		if s.Section != section {
			continue
		}
		i := slices.IndexFunc(groups, func(group []series) bool { return group[0].Load == s.Load })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], s)
	}
	return groups
}

// spread is a figure with its lowest and highest round. It is zero if not measured.
type spread struct{ value, low, high float64 }

func (s series) spread(f figure) spread {
	result := spread{load.Median(s.Rounds, f.of), math.Inf(1), math.Inf(-1)}
	for _, round := range s.Rounds {
		result.low, result.high = min(result.low, f.of(round)), max(result.high, f.of(round))
	}
	return result
}

// pair is a series and a peer's under the same load.
type pair struct{ subject, peer series }

// pairs returns a section's comparisons with one peer.
func (r *results) pairs(section, peer string) (pairs []pair) {
	for _, group := range r.groups(section) {
		if i := slices.IndexFunc(group, func(s series) bool { return s.Server == peer }); i > 0 {
			pairs = append(pairs, pair{group[0], group[i]})
		}
	}
	return pairs
}

func (r *results) peers(section string) []string {
	var others []series
	for _, group := range r.groups(section) {
		others = append(others, group[1:]...)
	}
	return namesOf(others, func(s series) string { return s.Server })
}

// ratio is the geometric mean, over pairs, of the ratio of the medians. Its low
// and high are the same mean within single rounds.
func ratio(f figure, pairs ...pair) spread {
	mean := func(of func(series) float64) float64 {
		product := 1.0
		for _, p := range pairs {
			product *= of(p.subject) / of(p.peer)
		}
		return math.Pow(product, 1/float64(len(pairs)))
	}
	result := spread{mean(func(s series) float64 { return s.spread(f).value }), math.Inf(1), 0}
	if result.value == 0 || math.IsNaN(result.value) || math.IsInf(result.value, 0) {
		return spread{}
	}
	rounds := math.MaxInt // a failed trial has fewer
	for _, p := range pairs {
		rounds = min(rounds, len(p.subject.Rounds), len(p.peer.Rounds))
	}
	for round := range rounds {
		within := mean(func(s series) float64 { return f.of(s.Rounds[round]) })
		result.low, result.high = min(result.low, within), max(result.high, within)
	}
	return result
}

func readResults(path string) (*results, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r results
	if err = json.Unmarshal(text, &r); err == nil && (len(r.Series) == 0 || slices.ContainsFunc(r.Series, func(s series) bool { return len(s.Rounds) == 0 })) {
		err = errors.New("it lacks rounds")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is no run's results.json: %w", path, err)
	}
	return &r, nil
}

// publish prints the tables, and saves everything in dir unless that is empty.
func (r *results) publish(out io.Writer, dir string) error {
	var tables bytes.Buffer
	r.writeTables(&tables)
	if _, err := out.Write(tables.Bytes()); err != nil || dir == "" {
		return err
	}
	text, err := json.MarshalIndent(r, "", " ")
	if err != nil {
		return err
	}
	files := map[string][]byte{"results.json": append(text, '\n'), "results.md": tables.Bytes()}
	for _, s := range sections {
		if chart := drawChart(s, r.groups(s.name)); chart != nil {
			files[s.name+".svg"] = chart
		}
	}
	err = os.MkdirAll(dir, 0o755)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	return err
}
