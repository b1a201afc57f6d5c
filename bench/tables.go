package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

func (r *results) writeTables(out io.Writer) {
	for _, line := range r.Conditions {
		fmt.Fprintln(out, "-", line)
	}
	for _, failure := range r.Failures {
		line, _, _ := strings.Cut(failure, "\n")
		fmt.Fprintln(out, "- **Failed:**", line)
	}
	for _, s := range sections {
		if groups := r.groups(s.name); groups != nil {
			fmt.Fprintf(out, "\n## %s\n", s.title)
			writeTable(out, figureRows(s, groups))
			writeTable(out, r.ratioRows(s))
		}
	}
	if rows := r.targetRows(); len(rows) > 1 {
		fmt.Fprint(out, "\n## Targets\n")
		writeTable(out, rows)
	}
}

// cells shows the spread of the figure that s charts, and the others bare.
func (s section) cells(figures []figure, of func(figure) spread, format func(float64) string) (cells []string) {
	for _, f := range figures {
		value := of(f)
		if f.name != s.charted.name {
			value.low = value.high
		}
		cells = append(cells, value.text(format))
	}
	return cells
}

func figureRows(s section, groups [][]series) [][]string {
	figures := []figure{rate, p50, p99, p999, serverCPU, serverBusy, loadBusy, peakMB, kbEach}
	rows := [][]string{append([]string{"Load", "Server"}, namesOf(figures, func(f figure) string { return f.name })...)}
	for _, one := range slices.Concat(groups...) {
		rows = append(rows, append([]string{one.Load, one.Server}, s.cells(figures, one.spread, number)...))
	}
	return rows
}

func (r *results) ratioRows(s section) [][]string {
	figures := []figure{rate, p50, p99, serverCPU}
	rows := [][]string{{"Load", "Ratio", "rate", "p50", "p99", "server CPU"}}
	add := func(load string, pairs ...pair) {
		cells := s.cells(figures, func(f figure) spread { return ratio(f, pairs...) }, twoDecimals)
		rows = append(rows, append([]string{load, pairs[0].name()}, cells...))
	}
	for _, peer := range r.peers(s.name) {
		pairs := r.pairs(s.name, peer)
		for _, p := range pairs {
			add(p.subject.Load, p)
		}
		if len(pairs) > 1 {
			add(meanName(pairs), pairs...)
		}
	}
	return rows
}

func (p pair) name() string { return p.subject.Server + " / " + p.peer.Server }

func meanName(pairs []pair) string { return fmt.Sprintf("geometric mean of %d", len(pairs)) }

func (s spread) text(format func(float64) string) string {
	switch {
	case s.value == 0 && s.high == 0:
		return ""
	case s.low == s.high:
		return format(s.value)
	}
	return fmt.Sprintf("%s (%s to %s)", format(s.value), format(s.low), format(s.high))
}

func twoDecimals(value float64) string { return strconv.FormatFloat(value, 'f', 2, 64) }

// number keeps three significant digits, which is more than a run can tell.
func number(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 2, 64), 64)
	if math.Abs(rounded) >= 1000 {
		return humanize.Comma(int64(rounded))
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// writeTable writes Markdown that also reads well as text. It leaves out empty columns.
func writeTable(out io.Writer, rows [][]string) {
	if len(rows) < 2 {
		return
	}
	lines := make([]string, len(rows)+1)
	for column := range rows[0] {
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			continue
		}
		width := 0
		for _, row := range rows {
			width = max(width, utf8.RuneCountInString(row[column]))
		}
		lines[1] += "|" + strings.Repeat("-", width+2)
		for i, row := range rows {
			lines[i+min(i, 1)] += fmt.Sprintf("| %-*s ", width, row[column])
		}
	}
	fmt.Fprintf(out, "\n%s|\n", strings.Join(lines, "|\n"))
}
