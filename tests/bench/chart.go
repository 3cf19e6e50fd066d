package main

import (
	"fmt"
	"time"
)

type bar struct {
	name   string
	time   time.Duration
	colour string
}

// These suit a light and a dark page.
const green, grey = "#2da44e", "#8c959f"

var bars []bar

// draw charts the time for each call.
func draw() []byte {
	all := append([]bar{{"a bare docker exec", y, grey}}, bars...)
	var longest time.Duration
	for _, b := range all {
		longest = max(longest, b.time)
	}
	height := 36 + 26*len(all)
	svg := fmt.Appendf(nil,
		`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 %d" font-family="sans-serif" font-size="13" fill="#7d8590">`+"\n", height)
	svg = fmt.Appendln(svg, `<text x="0" y="16" font-weight="bold">From the model's reply to the next request, median</text>`)
	for i, b := range all {
		top := 32 + 26*i
		width := 400 * float64(b.time) / float64(longest)
		svg = fmt.Appendf(svg, `<text x="240" y="%d" text-anchor="end">%s</text>`, top+14, b.name)
		svg = fmt.Appendf(svg, `<rect x="250" y="%d" width="%.1f" height="18" fill="%s"/>`, top, width, b.colour)
		svg = fmt.Appendf(svg, `<text x="%.1f" y="%d">%.1f ms</text>`+"\n", 256+width, top+14, milliseconds(b.time))
	}
	return append(svg, "</svg>\n"...)
}
