package agent

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	// maxRanges is how many one step may name.
	maxRanges = 20
	// maxExcerptBytes bounds the ranges that the executor starts with, and maxInlinedBytes the files that a prompt gives in full.
	maxExcerptBytes = 32_000
	maxInlinedBytes = 16_000
	// joinedGap is how few lines lie between two ranges that are shown as one.
	joinedGap = 3
)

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

// An Excerpt is a file, or a part of one, that a prompt gives.
type Excerpt struct {
	Path string
	// Lines says which they are. It is empty for a whole file.
	Lines string
	Text  string
}

// Planned is what the executor starts with: the ranges that the steps name, and the plan's other files if they are short.
func (f Facts) Planned() []Excerpt {
	var ranges []*pb.LineRange
	var names []string
	for _, step := range f.Plan().GetSteps() {
		ranges = append(ranges, step.GetLines()...)
		names = append(names, step.GetPaths()...)
	}
	excerpts := f.excerpts(joined(ranges))
	names = slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(excerpts, func(e Excerpt) bool { return e.Path == name })
	})
	return append(excerpts, f.short(names, longFile)...)
}

// joined sorts ranges, and makes one of those that overlap or nearly touch.
func joined(ranges []*pb.LineRange) (all []*pb.LineRange) {
	slices.SortFunc(ranges, func(a, b *pb.LineRange) int {
		return cmp.Or(cmp.Compare(a.GetPath(), b.GetPath()), cmp.Compare(a.GetFirst(), b.GetFirst()))
	})
	var newest *pb.LineRange
	for _, r := range ranges {
		if newest != nil && newest.GetPath() == r.GetPath() && r.GetFirst() <= newest.GetLast()+joinedGap+1 {
			newest.Last = max(newest.GetLast(), r.GetLast())
			continue
		}
		newest = &pb.LineRange{Path: r.GetPath(), First: r.GetFirst(), Last: r.GetLast()}
		all = append(all, newest)
	}
	return all
}

// excerpts gives those of the ranges that fit in a prompt together. Only an answer needs each line's number; an edit quotes text.
func (f Facts) excerpts(ranges []*pb.LineRange) (excerpts []Excerpt) {
	budget := min(maxExcerptBytes, f.window()/2)
	for _, r := range ranges {
		content := textOf(f.View, r.GetPath())
		lines := splitLines(content)
		first, last := max(int(r.GetFirst()), 1), min(int(r.GetLast()), len(lines))
		if len(content) == 0 || first > last {
			continue
		}
		text := strings.ReplaceAll(strings.Join(lines[first-1:last], "\n"), "\r\n", "\n")
		if runs.ReadOnly(f.GetSpec()) {
			text = Numbered(content, first, last)
		}
		if len(text) > budget {
			text = "[Too long to give here. Read what you need of it.]"
		}
		budget -= len(text)
		excerpts = append(excerpts, Excerpt{r.GetPath(), fmt.Sprintf("lines %d-%d of %d", first, last, len(lines)), text})
	}
	return excerpts
}

// mentioned gives the short files that the task names.
func (f Facts) mentioned() []Excerpt {
	var names []string
	for word := range strings.FieldsSeq(f.GetSpec().GetTask()) {
		name := strings.TrimLeft(word, "(`'\"")
		name = strings.TrimRight(name, ".,:;!?)`'\"")
		if strings.ContainsAny(name, "./") {
			names = append(names, name)
		}
	}
	return f.short(names, longFile)
}

// short gives, with line numbers, those of the named text files that have at most so many bytes and fit in a prompt together.
func (f Facts) short(names []string, largest int) (files []Excerpt) {
	budget := min(maxInlinedBytes, f.window()/4)
	for _, name := range names {
		if manifest.IsLock(name) || slices.ContainsFunc(files, func(e Excerpt) bool { return e.Path == name }) {
			continue
		}
		content := textOf(f.View, name)
		if len(content) == 0 || len(content) > min(budget, largest) {
			continue
		}
		files = append(files, Excerpt{Path: name, Text: Numbered(content, 1, math.MaxInt)})
		budget -= len(content)
	}
	return files
}

// WithLimits adds to a plan's summary or a step's report what its author left undone or unchecked.
func WithLimits(text, limits string) string {
	if strings.TrimSpace(limits) == "" {
		return text
	}
	return strings.TrimSpace(text + "\nLimits: " + strings.TrimSpace(limits))
}
