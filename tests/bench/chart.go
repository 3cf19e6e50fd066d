package main

import (
	"fmt"
	"time"
)

type bar struct {
	name string
	time time.Duration
	ours bool
}

var bars []bar

// draw charts the time for each call, in colours that suit a light and a dark page.
func draw() []byte {
	all, longest := append([]bar{{name: "a bare docker exec (Y)", time: y}}, bars...), y
	for _, b := range bars {
		longest = max(longest, b.time)
	}
	svg := fmt.Appendf(nil,
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 %d" font-family="sans-serif" font-size="13" fill="#7d8590">`+"\n"+
			`<text x="0" y="16" font-weight="bold">From the model's reply to the next request, median</text>`+"\n", 36+26*len(all))
	for i, b := range all {
		top, width := 32+26*i, 400*float64(b.time)/float64(longest)
		svg = fmt.Appendf(svg,
			`<text x="240" y="%d" text-anchor="end">%s</text><rect x="250" y="%d" width="%.1f" height="18" fill="%s"/>`+
				`<text x="%.1f" y="%[1]d">%.1[7]f ms</text>`+"\n",
			top+14, b.name, top, width, map[bool]string{true: "#2da44e", false: "#8c959f"}[b.ours], 256+width, b.time.Seconds()*1000)
	}
	return append(svg, "</svg>\n"...)
}
