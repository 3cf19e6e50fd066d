package report

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	// maxStatFiles is how many files a diffstat names.
	maxStatFiles = 200
	// maxStatWidth is the widest that their column is padded to.
	maxStatWidth = 60
)

// Diff shows what is known of the work, short of the patch itself.
func Diff(run *pb.Run) (lines []string) {
	if run.GetSummary() != "" {
		lines = append(lines, Summary("Summary", run)...)
		lines = append(lines, "")
	}
	if attempts := Attempts(run, runs.Plan(run)); attempts != nil {
		lines = append(lines, attempts...)
		lines = append(lines, "")
	}
	if run.GetVerdict() != nil {
		lines = append(lines, Verdict(run.GetVerdict())...)
	}
	lines = append(lines, patches(run)...)
	lines = append(lines, Merge(run)...)
	lines = append(lines, diffstat(run.GetDiff())...)
	lines = append(lines, delivery(run)...)
	lines = append(lines, leftOut(run)...)
	if !runs.CallsModels(run.GetSpec()) {
		return lines
	}
	return append(lines, spentLabel+Spent(run.GetUsage()))
}

// Size sums up a diff, such as "2 files, +10 -3".
func Size(diff *pb.Diff) string {
	added, removed := runs.Lines(diff)
	return formatSize(len(diff.GetFiles()), added, removed)
}

func formatSize(files int, added, removed uint32) string {
	return fmt.Sprintf("%s, +%d -%d", prose.Count(files, "file"), added, removed)
}

func diffstat(diff *pb.Diff) []string {
	return append([]string{"Changes: " + Size(diff)}, fileLines("  ", diff.GetFiles())...)
}

func fileLines(indent string, files []*pb.FileStat) (lines []string) {
	var width int
	for _, file := range files {
		width = max(width, len(file.GetPath()))
	}
	width = min(width, maxStatWidth)

	for _, file := range files[:min(len(files), maxStatFiles)] {
		lines = append(lines, indent+fmt.Sprintf("%-*s  %s", width, verbatim(file.GetPath()), stat(file)))
	}
	if len(files) > maxStatFiles {
		lines = append(lines, indent+fmt.Sprintf("and %d more", len(files)-maxStatFiles))
	}
	return lines
}

func stat(file *pb.FileStat) string {
	text := fmt.Sprintf("+%d -%d", file.GetAdded(), file.GetRemoved())
	if file.GetBinary() {
		text = "binary"
	}
	switch {
	case file.GetCreated():
		text += " (new)"
	case file.GetDeleted():
		text += " (deleted)"
	}
	return text
}

// delivery says what approving a diff does besides making a branch.
func delivery(run *pb.Run) (lines []string) {
	if run.GetSource().GetUncommittedFiles() > 0 && run.GetFollowUp() == nil { // a follow-up's branch has it already
		lines = append(lines, "The branch also gets your uncommitted work, as a commit of its own: "+runs.Uncommitted(run.GetSource()))
	}
	publish := run.GetSpec().GetPublish()
	switch {
	case run.GetDraft().GetPullRequestUrl() != "":
		lines = append(lines, "It goes to the pull request "+prose.Line(run.GetDraft().GetPullRequestUrl()))
	case publish.GetPullRequest():
		lines = append(lines, "It goes to "+prose.Line(publish.GetUrl())+", as a pull request into "+prose.Line(publish.GetBase()))
	case publish != nil:
		lines = append(lines, "It will be pushed to "+prose.Line(publish.GetUrl()))
	}
	return lines
}

// leftOut names the work that is not in the diff.
func leftOut(run *pb.Run) (lines []string) {
	dropped := runs.Dropped(run.GetDiff())
	if dropped != "" && run.GetVerdict() == nil { // a verdict has it as a risk
		lines = append(lines, "Dropped from the change: "+dropped)
	}
	if scratch := run.GetDiff().GetScratch(); len(scratch) > 0 {
		lines = append(lines, scratchLabel+prose.Line(strings.Join(scratch, ", ")))
	}
	return lines
}
