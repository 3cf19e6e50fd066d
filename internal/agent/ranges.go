package agent

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// maxRanges is how many one step may name.
const maxRanges = 20

var lineNumbers = regexp.MustCompile(`^L?(\d{1,9})(?: *[-–] *L?(\d{1,9}))?$`)

// Ranges reads what a planner wrote as PATH:10-40, PATH:SYMBOL or PATH. What names nothing is left out:
// the executor can read for itself, which costs less than a second plan.
func (f Files) Ranges(given []string) (ranges []*pb.LineRange) {
	for _, text := range given {
		name, parts, _ := strings.Cut(strings.TrimSpace(text), ":")
		name, err := f.CleanPath(name)
		content := textOf(f.View, name)
		if err != nil || len(content) == 0 {
			continue
		}
		lines := splitLines(content)
		for part := range strings.SplitSeq(parts, ",") {
			ranges = append(ranges, rangesIn(name, lines, strings.TrimSpace(part))...)
		}
	}
	return ranges[:min(len(ranges), maxRanges)]
}

func rangesIn(file string, lines []string, part string) (ranges []*pb.LineRange) {
	add := func(first, last int) {
		first, last = max(first, 1), min(last, len(lines))
		if first <= last {
			ranges = append(ranges, &pb.LineRange{Path: file, First: uint32(first), Last: uint32(last)})
		}
	}
	numbers := lineNumbers.FindStringSubmatch(part)
	switch {
	case part == "":
		add(1, len(lines))
	case numbers != nil:
		first, _ := strconv.Atoi(numbers[1])
		last, _ := strconv.Atoi(cmp.Or(numbers[2], numbers[1]))
		add(first, last)
	default:
		for _, d := range named(definitions(file, lines), part) {
			add(d.first, d.last)
		}
	}
	return ranges
}
