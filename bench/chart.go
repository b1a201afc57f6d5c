package main

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"slices"
)

// A chart's layout, in pixels.
const (
	chartWidth, chartTop, margin = 760, 60, 16
	barsLeft, longestBar         = 270, 400
	rowHeight, barHeight         = 18, 13
	groupGap                     = 12
)

// peerColors are the same in every chart, and suit the colour-blind.
var peerColors = map[string]string{floorName: "#999999", iggyName: "#e69f00", natsName: "#009e73"}

func barColor(place int, server string) string {
	if place == 0 {
		return "#0072b2"
	}
	return cmp.Or(peerColors[server], "#56b4e9")
}

// drawChart draws a bar for each median, and a line across its rounds. Each
// load has its own scale from zero. It returns nil if there is nothing to draw.
func drawChart(s section, groups [][]series) []byte {
	var body bytes.Buffer
	y := chartTop
	for _, group := range groups {
		var highest float64
		for _, one := range group {
			highest = max(highest, one.spread(s.charted).high)
		}
		if highest == 0 {
			continue
		}
		x := func(value float64) float64 { return barsLeft + longestBar*max(value, 0)/highest }
		fmt.Fprintf(&body, `<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", margin, y+11, html.EscapeString(group[0].Load))
		for i, one := range group {
			v := one.spread(s.charted)
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-8, y+11, html.EscapeString(one.Server))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`, barsLeft, y, x(v.value)-barsLeft, barHeight, barColor(i, one.Server))
			fmt.Fprintf(&body, `<path d="M%.1f %d.5H%.1f" stroke="#222"/>`, x(v.low), y+barHeight/2, x(v.high))
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s</text>`+"\n", x(v.high)+6, y+11, number(v.value))
			y += rowHeight
		}
		y += groupGap
	}
	if body.Len() == 0 {
		return nil
	}
	better := "Shorter"
	if s.charted.name == rate.name {
		better = "Longer"
	}
	head := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#222" role="img">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="%[4]d" y="24" font-size="15" font-weight="bold">%[3]s</text>
<text x="%[4]d" y="42" fill="#555">Median %[5]s, with a line from the lowest round to the highest. %[6]s is better; each load has its own scale.</text>
`, chartWidth, y, html.EscapeString(s.title), margin, s.charted.name, better)
	return slices.Concat([]byte(head), body.Bytes(), []byte("</svg>\n"))
}
