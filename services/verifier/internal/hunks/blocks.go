package hunks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
)

// maxGap is how many unchanged lines may lie within one hunk.
const maxGap = 3

// A block is a run of lines that take the place of others.
type block struct {
	removed, added []*line
	// after is the line of the new file that comes before it, or nil.
	after *line
	// gap counts the unchanged lines since the block before.
	gap int
}

// A group is blocks that are undone together.
type group []block

// compare finds the blocks in which two lists of lines differ.
func compare(old, now []*line) (blocks []block) {
	patch := string(diff.Diff("old", keys(old), "new", keys(now)))
	_, hunks, _ := strings.Cut(patch, "+++ new\n")
	var i, j, lastEnd int
	inBlock := false
	for text := range strings.Lines(hunks) {
		changed := text[0] == '-' || text[0] == '+'
		if changed && !inBlock {
			blocks = append(blocks, block{gap: j - lastEnd})
			if j > 0 {
				blocks[len(blocks)-1].after = now[j-1]
			}
		}
		inBlock = changed
		switch text[0] {
		case '@':
			var count int
			_, _ = fmt.Sscanf(text, "@@ -%d,%d +%d", &i, &count, &j) // the library always writes it so
			i, j = max(0, i-1), max(0, j-1)
		case '-':
			last := &blocks[len(blocks)-1]
			last.removed = append(last.removed, old[i])
			i++
			lastEnd = j
		case '+':
			last := &blocks[len(blocks)-1]
			last.added = append(last.added, now[j])
			j++
			lastEnd = j
		default:
			i++
			j++
		}
	}
	return blocks
}

// keys are what is compared. A bracket goes by its function too, or else the end of one could be taken for that of a new neighbour.
func keys(lines []*line) (text []byte) {
	for _, l := range lines {
		key := strings.Join(l.words, " ")
		if l.function != nil && isBracket(l) {
			key += " " + l.function.defines
		}
		text = append(text, key+"\n"...)
	}
	return text
}

// splitByFunction cuts a block where a function begins or ends, so that a tested function cannot answer for its neighbour.
func (b block) splitByFunction() (blocks []block) {
	added, removed := byFunction(b.added), byFunction(b.removed)
	after := b.after
	for i := range max(len(added), len(removed)) {
		piece := block{after: after, gap: b.gap}
		if i > 0 {
			piece.gap = maxGap + 1
		}
		if i < len(removed) {
			piece.removed = removed[i]
		}
		if i < len(added) {
			piece.added = added[i]
			after = added[i][len(added[i])-1]
		}
		blocks = append(blocks, piece)
	}
	return blocks
}

func byFunction(lines []*line) (pieces [][]*line) {
	for i, l := range lines {
		if i == 0 || l.function != lines[i-1].function {
			pieces = append(pieces, nil)
		}
		pieces[len(pieces)-1] = append(pieces[len(pieces)-1], l)
	}
	return pieces
}

// function is the first line of the function of the new file that a block is in, or nil.
func (b block) function() *line {
	switch {
	case len(b.added) > 0:
		return b.added[0].function
	case b.after != nil && b.removed[0].function != nil && b.removed[0].signature == nil:
		return b.after.function
	}
	return nil
}

// groupsOf gathers the blocks that stand together within a function, and leaves out what only changes the layout.
func groupsOf(blocks []block) (groups []group) {
	for _, whole := range blocks {
		if (group{whole}).onlyLayout() {
			continue
		}
		for _, b := range whole.splitByFunction() {
			n := len(groups)
			if n > 0 && b.gap <= maxGap && groups[n-1].isNear(b) {
				groups[n-1] = append(groups[n-1], b)
			} else {
				groups = append(groups, group{b})
			}
		}
	}
	return slices.DeleteFunc(groups, group.onlyLayout)
}

// isNear reports whether a block that follows closely belongs to the group. Outside functions, each stands alone.
func (g group) isNear(next block) bool {
	return next.function() != nil && next.function() == g[len(g)-1].function()
}

func (g group) onlyLayout() bool {
	return !slices.ContainsFunc(g, func(b block) bool { return !slices.Equal(flatten(b.removed), flatten(b.added)) })
}

func (g group) added() (lines []*line) {
	for _, b := range g {
		lines = append(lines, b.added...)
	}
	return lines
}

func (g group) removed() (lines []*line) {
	for _, b := range g {
		lines = append(lines, b.removed...)
	}
	return lines
}

// undo gives the splices that put the old lines back in the new file.
func (g group) undo(old, now *source) (splices []*workerv1.Splice) {
	for _, b := range g {
		var start, end int
		switch {
		case len(b.added) > 0:
			start, end = b.added[0].start, b.added[len(b.added)-1].end
		case b.after != nil:
			start, end = b.after.end, b.after.end
		case len(now.imports) > 0 && b.removed[0].role != roleImport:
			start = now.imports[len(now.imports)-1].end
			end = start
		}
		text := ""
		if len(b.removed) > 0 {
			text = strings.TrimSuffix(old.text[b.removed[0].start:b.removed[len(b.removed)-1].end], "\n") + "\n"
		}
		if start > 0 && now.text[start-1] != '\n' {
			text = "\n" + text
		}
		splices = append(splices, &workerv1.Splice{Start: uint32(start), End: uint32(end), Text: []byte(text)})
	}
	return splices
}

// combine puts two lists of splices in order. It gives nil if they overlap.
func combine(first, second []*workerv1.Splice) []*workerv1.Splice {
	all := slices.Concat(first, second)
	slices.SortStableFunc(all, func(a, b *workerv1.Splice) int { return int(a.GetStart()) - int(b.GetStart()) })
	for i := 1; i < len(all); i++ {
		if all[i].GetStart() < all[i-1].GetEnd() {
			return nil
		}
	}
	return all
}
