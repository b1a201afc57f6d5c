package main

import (
	"encoding/xml"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/bench/load"
)

func sampleResults() *results {
	var r results
	add := func(name, server string, p99 float64, rates ...float64) {
		for _, rate := range rates {
			r.add(iggySection, server, []measurement{{name, sample{Pass: load.Pass{Rate: rate, P99: p99}}}})
		}
	}
	add("synced-bulk write", galgoName, 200, 1000, 9000, 2000)
	add("synced-bulk write", iggyName, 100, 1000, 1000, 2000)
	add("synced-bulk write", floorName, 100, 2400, 2400, 2400)
	add("single read", galgoName, 800, 8000, 8000, 8000)
	add("single read", iggyName, 100, 1000, 2000, 500)
	add("single read", floorName, 100, 9600, 9600, 9600)
	r.add(memorySection, galgoName, []measurement{{idlePartition, sample{KBEach: -3}}, {idleConnection, sample{KBEach: 20}}})
	return &r
}

func TestTablesGiveMediansRatiosAndVerdicts(t *testing.T) {
	var out strings.Builder
	sampleResults().writeTables(&out)
	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"| Load | Server | msg/s | p99 µs |",
		"| synced-bulk write | galgo | 2,000 (1,000 to 9,000) | 200 |",
		"| synced-bulk write | galgo / iggy | 2.00 (1.00 to 9.00) | 2.00 |",
		"| geometric mean of 2 | galgo / iggy | 4.00 (2.83 to 6.00) | 4.00 |",
		"| geometric mean of 2 | msg/s, galgo / iggy | 4.00 (2.83 to 6.00) | at least 2.2 | yes |",
		"| geometric mean of 2 | p99 µs, galgo / iggy | 4.00 | at most 1 | **no** |",
		"| synced-bulk write | msg/s, galgo / iggy | 2.00 (1.00 to 9.00) | at least 0.95 | yes |",
		"| synced-bulk write | msg/s, galgo / floor | 0.83 (0.42 to 3.75) | at least 0.85 | **no** |",
		"| single read | msg/s, galgo / floor | 0.83 | at least 0.8 | yes |",
		"| idle partition | KB each | -3 | at most 16 | not measured |",
		"| idle connection | KB each | 20 | at most 32 | yes |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

func TestAChartIsToScale(t *testing.T) {
	var chart struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal(drawChart(sections[0], sampleResults().groups(iggySection)), &chart); err != nil {
		t.Fatal(err)
	}
	var widths []string
	for _, rect := range chart.Rects {
		widths = append(widths, rect.Width)
	}
	if got, want := strings.Join(widths, " "), "100% 88.9 44.4 106.7 333.3 41.7 400.0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheToolsReportIsTimedByItsSlowestClient(t *testing.T) {
	dir := t.TempDir()
	const report = `{"individual_metrics":[
		{"summary":{"total_time_secs":0.5,"total_messages":100,"p99_latency_ms":0.25}},
		{"summary":{"total_time_secs":2,"total_messages":100,"p99_latency_ms":0.75}}]}`
	if err := os.Mkdir(filepath.Join(dir, "run"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "run", "report.json"), []byte(report), 0o600); err != nil {
		t.Fatal(err)
	}
	if pass, err := readToolReport(dir, 200); pass.Rate != 100 || math.Round(pass.P99) != 500 || err != nil {
		t.Errorf("got %+v, %v", pass, err)
	}
	if _, err := readToolReport(dir, 201); err == nil {
		t.Error("a missing message went unnoticed")
	}
}
