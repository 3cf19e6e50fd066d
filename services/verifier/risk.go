package verifier

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/verifier/internal/harness"
)

// A change past either of these is more than a glance.
const (
	largeLines = 500
	largeFiles = 25
)

// maxScanned is how much added text the rules read in all. They take about a second for each MiB.
const maxScanned = 4 << 20

// A changedFile is what the rules know of one.
type changedFile struct {
	*pb.FileStat
	// added and removed are the lines that the file did not have anywhere before, and those that it no longer has.
	added, removed []string
	// unread is set if it adds more text than the rules can read.
	unread bool
	// isCode is set unless it is a test, a runner's settings or a document.
	isCode bool
}

func (f *changedFile) adds(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(f.added, pattern.MatchString)
}

// newLines are the lines of a text that another does not have anywhere, and their size in all.
func newLines(before, text string) (lines []string, size int) {
	old := map[string]bool{}
	for line := range strings.Lines(before) {
		old[line] = true
	}
	for line := range strings.Lines(text) {
		if !old[line] {
			lines = append(lines, line)
			size += len(line)
		}
	}
	return lines, size
}

// markedFiles are those that one rule has marked.
type markedFiles struct {
	reason string
	paths  []string
}

func (m markedFiles) String() string { return m.reason + ": " + prose.Some(m.paths) }

// risks applies the rules to the files of a diff. It also sets the verdict's PushRisks.
func (e *evaluation) risks(ctx context.Context, view *tree.View, files []*pb.FileStat, verdict *pb.Verdict) ([]string, error) {
	rules, err := e.rules(ctx, view, verdict)
	if err != nil {
		return nil, err
	}
	isHarness := among(slices.Concat(e.split.Tests, e.split.Settings))
	marked := make([]markedFiles, len(rules))
	for i, rule := range rules {
		marked[i].reason = rule.reason
	}
	var lines uint32
	allowance := maxScanned
	for _, stat := range files {
		file := &changedFile{FileStat: stat}
		file.isCode = !isHarness(file) && !harness.IsProse(stat.GetPath())
		spent := file.read(e.base, view, allowance)
		allowance -= spent
		lines += stat.GetAdded() + stat.GetRemoved()
		for i, rule := range rules {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if rule.marks(file) {
				marked[i].paths = append(marked[i].paths, stat.GetPath())
			}
		}
	}
	marked = slices.DeleteFunc(marked, func(m markedFiles) bool { return len(m.paths) == 0 })
	addPushRisks(verdict, marked, files)
	var found []string
	for _, m := range marked {
		found = append(found, m.String())
	}
	if lines > largeLines || len(files) > largeFiles {
		found = append(found, fmt.Sprintf("the change is large: %d lines in %s", lines, prose.Count(len(files), "file")))
	}
	return found, nil
}

// read finds the file's lines, and returns how much of an allowance that took. A binary file has none, and is a risk as it is.
func (f *changedFile) read(base, view *tree.View, allowance int) (spent int) {
	if f.GetBinary() {
		return 0
	}
	old, now := base.Text(f.GetPath()), view.Text(f.GetPath())
	f.removed, _ = newLines(now, old)
	f.added, spent = newLines(old, now)
	if spent > allowance {
		f.added, f.unread = nil, true
		return 0
	}
	return spent
}
