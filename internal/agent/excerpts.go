package agent

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	// maxExcerptBytes bounds the ranges that the executor starts with, and maxInlinedBytes the files that a prompt gives in full.
	maxExcerptBytes = 32_000
	maxInlinedBytes = 16_000
	// joinedGap is how few lines lie between two ranges that are shown as one.
	joinedGap = 3
)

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
