package report

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxJobSummary is in bytes. GitHub drops the whole of a step's summary that is longer.
const maxJobSummary = 1 << 20

// JobSummary is a verification in Markdown, to follow so many bytes of other text. Where room is short, it is only the conclusion.
// All that comes from the repository is inside code fences, where no Markdown takes effect.
func JobSummary(run *pb.Run, used int) string {
	heading := "## Greenlight: " + State(run).Text + "\n\n"
	if used > 0 {
		heading = "\n\n" + heading // the text before may have no end of line
	}
	closing := fmt.Sprintf("Greenlight run `%s`. Nobody has approved this change.\n", run.GetId())
	whole := heading + jobSummarySections(run) + closing
	for _, text := range []string{whole, heading + closing} {
		if used+len(text) <= maxJobSummary {
			return text
		}
	}
	return ""
}

func jobSummarySections(run *pb.Run) string {
	var text strings.Builder
	add := func(heading string, maxBytes int, lines []string) {
		if len(lines) > 0 {
			text.WriteString(section(heading, maxBytes, lines))
		}
	}
	if run.GetVerdict() == nil {
		add("No verdict", 12000, prose.Indented("", run.GetReason()))
	} else {
		add("Verdict", 24000, Verdict(run.GetVerdict()))
	}
	add("Checks", 8000, checksBeforeAndAfter(run))
	add("Failures", 24000, failures(run.GetVerdict().GetChecks()))
	add("Commits", 24000, commits(run))
	return text.String()
}

func checksBeforeAndAfter(run *pb.Run) (lines []string) {
	for _, check := range Checks(run) {
		lines = append(lines, prose.Line(check.Command), "  base: "+resultLine(check.Before), "  head: "+resultLine(check.After))
	}
	return lines
}

func resultLine(result *pb.CheckResult) string {
	if result == nil {
		return "not run"
	}
	text := runs.Ending(result)
	counts := runs.Counts(result)
	if counts != "" {
		text += " (" + counts + ")"
	}
	return prose.Line(text)
}

// failures are the messages of the tests that failed, or the output of a check that named none.
func failures(checks *pb.CheckRun) []string {
	lines := prose.Indented("", checks.GetSetupFailure())
	for _, result := range checks.GetResults() {
		for _, failure := range result.GetFailures() {
			lines = append(lines, prose.Line(failure.GetName()))
			lines = append(lines, prose.Indented("  ", failure.GetMessage())...)
		}
		if len(result.GetFailures()) == 0 && !runs.Passed(result) {
			lines = append(lines, prose.Line(result.GetCommand()))
			lines = append(lines, prose.Indented("  ", result.GetOutput())...)
		}
	}
	return lines
}

func commits(run *pb.Run) []string {
	lines := []string{
		"Merge base: " + run.GetSource().GetBase(),
		"Head:       " + run.GetRange().GetHead() + " " + prose.Line(run.GetRange().GetSubject()),
	}
	if run.GetDiff() == nil {
		return lines
	}
	return append(lines, diffstat(run.GetDiff())...)
}
