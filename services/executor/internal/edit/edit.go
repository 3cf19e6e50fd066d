// Package edit applies a model's edits to text, keeping the bytes and conventions of the file.
package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const byteOrderMark = "\uFEFF"

// Replace swaps the one occurrence of old in content for replacement, and
// returns the line where it starts. Line endings and indentation may differ
// from the file's; no byte outside the match changes.
func Replace(content, old, replacement string) (result string, line int, err error) {
	result, line, err = replace(content, old, replacement)
	if err != nil {
		return "", 0, err
	}
	return result, line, checkUnmixed(content, result)
}

func replace(content, old, replacement string) (result string, line int, err error) {
	switch {
	case strings.TrimSpace(old) == "":
		return "", 0, errors.New("old is empty; quote the text to replace, or use write_file")
	case old == replacement:
		return "", 0, errors.New("old and new are the same")
	}
	for _, candidate := range []string{old, withEnding(old, "\r\n"), withEnding(old, "\n")} {
		quoted := candidate
		candidate = asStored(content, quoted)
		at := strings.Index(content, candidate)
		if at < 0 || strings.HasPrefix(candidate, "\n") && strings.HasSuffix(content[:at], "\r") {
			continue
		}
		line = strings.Count(content[:at], "\n") + 1
		if other := strings.LastIndex(content, candidate); other != at {
			return "", 0, ambiguous(line, strings.Count(content[:other], "\n")+1)
		}
		if quoted != old || !strings.Contains(old+replacement, "\r") {
			replacement = withEnding(replacement, endingAt(content, at))
		}
		replacement, err = restore(content, candidate, replacement)
		return content[:at] + replacement + content[at+len(candidate):], line, err
	}
	return replaceLines(content, old, replacement)
}

func ambiguous(first, second int) error {
	return fmt.Errorf("old occurs more than once, on lines %d and %d; include more of the lines around it", first, second)
}

// Conform gives new content for a file the line endings, byte order mark and unreadable bytes of its old content.
func Conform(old, content string) (string, error) {
	if strings.Count(old, "\r\n")*2 > strings.Count(old, "\n") {
		content = withEnding(content, "\r\n")
	}
	if strings.HasPrefix(old, byteOrderMark) {
		content = byteOrderMark + strings.TrimPrefix(content, byteOrderMark)
	}
	content, err := restore(old, old, content)
	if err != nil {
		return "", err
	}
	return content, checkUnmixed(old, content)
}

func withEnding(text, ending string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", ending)
}

// endingAt is the ending of the line that holds an offset, or of the one before if that has none.
func endingAt(content string, at int) string {
	end := strings.LastIndexByte(content, '\n')
	if next := strings.IndexByte(content[at:], '\n'); next >= 0 {
		end = at + next
	}
	if end > 0 && content[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// gist is a line as the model saw it, without its outer white space.
func gist(line string) string { return strings.TrimSpace(strings.ToValidUTF8(line, unreadable)) }

func split(text string) (lines, gists []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, line)
		gists = append(gists, gist(line))
	}
	return lines, gists
}

// replaceLines matches whole lines by their gist.
func replaceLines(content, old, replacement string) (string, int, error) {
	body := strings.TrimPrefix(content, byteOrderMark)
	lines, gists := split(body)
	oldLines, wanted := split(old)
	start := -1
	for i := 0; i+len(wanted) <= len(gists); i++ {
		if slices.Equal(gists[i:i+len(wanted)], wanted) {
			if start >= 0 {
				return "", 0, ambiguous(start+1, i+1)
			}
			start = i
		}
	}
	if start < 0 {
		return "", 0, nearest(lines, gists, wanted)
	}
	matched := lines[start : start+len(wanted)]
	before := strings.Join(lines[:start], "")
	restyled := restyle(replacement, oldLines, matched, endingAt(body, len(before)))
	text, err := restore(content, strings.Join(matched, ""), restyled)
	if err != nil {
		return "", 0, err
	}
	last := matched[len(matched)-1]
	if !strings.HasSuffix(old, "\n") {
		text += last[len(strings.TrimRight(last, "\r\n")):]
	} else if !strings.HasSuffix(last, "\n") {
		text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	}
	mark := content[:len(content)-len(body)]
	after := strings.Join(lines[start+len(wanted):], "")
	return mark + before + text + after, start + 1, nil
}

// restyle writes replacement as the file would have it, given how the model
// wrote the matched lines. A line that the model kept keeps the file's bytes.
func restyle(replacement string, asWritten, inFile []string, ending string) string {
	kept, indents := map[string]string{}, map[string]string{}
	tabWidth := 0
	for i, written := range asWritten {
		kept[strings.TrimRight(written, "\r\n")] = strings.TrimRight(inFile[i], "\r\n")
		if gist(written) == "" {
			continue
		}
		from, to := indent(written), indent(inFile[i])
		indents[from] = to
		if strings.HasPrefix(to, "\t") && strings.HasPrefix(from, " ") {
			tabWidth = max(1, len(from)/len(to))
		}
	}
	var out strings.Builder
	for line := range strings.Lines(replacement) {
		text := strings.TrimRight(line, "\r\n")
		if stored, same := kept[text]; same {
			text = stored
		} else if gist(text) != "" {
			own := indent(text)
			text = reindent(own, indents, tabWidth) + text[len(own):]
		}
		out.WriteString(text)
		if strings.HasSuffix(line, "\n") {
			out.WriteString(ending)
		}
	}
	return out.String()
}

// reindent maps the longest start of an indentation that is known, and turns the rest into tabs if the file uses them.
func reindent(own string, known map[string]string, tabWidth int) string {
	n := len(own)
	for ; n > 0; n-- {
		if _, ok := known[own[:n]]; ok {
			break
		}
	}
	if tabWidth > 0 {
		return known[own[:n]] + strings.ReplaceAll(own[n:], strings.Repeat(" ", tabWidth), "\t")
	}
	return known[own[:n]] + own[n:]
}

func indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

const (
	// maxNearest is how many lines are compared, and shown.
	maxNearest = 40
	// minLikeness is how many bytes they must share with those wanted, to be worth showing.
	minLikeness = 4
)

// nearest shows the lines most like those that were wanted, and where they first differ.
func nearest(lines, gists, wanted []string) error {
	best, bestScore := 0, 0
	for i := range gists {
		score := 0
		for j, want := range wanted[:min(len(wanted), len(gists)-i, maxNearest)] {
			score += likeness(gists[i+j], want)
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	if bestScore < minLikeness {
		return errors.New("old is not in the file; read it again")
	}
	var shown, difference string
	for j := range min(len(wanted), len(gists)-best) {
		if j < maxNearest {
			shown += fmt.Sprintf("\n%d\t%.300s", best+j+1, strings.TrimRight(lines[best+j], "\r\n"))
		}
		if difference == "" && gists[best+j] != wanted[j] {
			difference = fmt.Sprintf("\nLine %d is %.300q, where old has %.300q.", best+j+1, gists[best+j], wanted[j])
		}
	}
	return fmt.Errorf("old is not in the file. The nearest lines are:%s%s", shown, difference)
}

// likeness counts the bytes that two lines share at their start and end.
func likeness(a, b string) int {
	most, head, tail := min(len(a), len(b)), 0, 0
	for head < most && a[head] == b[head] {
		head++
	}
	for head+tail < most && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head + tail
}
