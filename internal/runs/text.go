package runs

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Visible spells out what could move a cursor, reorder a line or hide in it.
// Newlines and tabs stay, and a carriage return before a newline is dropped.
func Visible(text string) string {
	var out strings.Builder
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		// Emoji and several scripts need the two joiners.
		hidden := unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) && !strings.ContainsRune("\n\t\u200c\u200d", r)
		if hidden || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// Line is Visible for text that must stay on one line.
func Line(text string) string { return Visible(strings.Join(strings.Fields(text), " ")) }

// Indented splits text into visible lines with a prefix, so that none can pass for a heading.
func Indented(prefix, text string) (lines []string) {
	for line := range strings.Lines(Visible(strings.TrimSpace(text))) {
		lines = append(lines, strings.TrimRight(prefix+line, " \n"))
	}
	return lines
}

// PlanText shows a plan. The first line is its heading.
func PlanText(run *pb.Run, plan *pb.Plan) []string {
	lines := append([]string{fmt.Sprintf("Plan %d", plan.GetNumber())}, Indented("  ", plan.GetSummary())...)
	for i, step := range plan.GetSteps() {
		lines = append(lines, "", fmt.Sprintf("  %d. %s", i+1, Line(step.GetTitle())))
		lines = append(lines, Indented("       ", step.GetDetail())...)
		if len(step.GetPaths()) > 0 {
			lines = append(lines, "     may change: "+paths(step.GetPaths()))
		}
	}
	if len(plan.GetAddedPaths()) > 0 {
		lines = append(lines, "", "  Added later: "+paths(plan.GetAddedPaths()))
	}
	for _, wish := range [][2]string{{"the hosts", strings.Join(plan.GetHosts(), ", ")}, {"the image", plan.GetImage()}, {"the setup", plan.GetSetup()}} {
		if wish[1] != "" {
			lines = append(lines, "", "Asks for "+wish[0]+": "+strings.ReplaceAll(Visible(wish[1]), "\n", `\n`))
		}
	}
	if ReadOnly(run.GetSpec()) {
		lines = append(lines, "", "  No file can change.")
	}
	return lines
}

// RequestText shows a request for more paths.
func RequestText(request *pb.PathRequest) []string {
	lines := append([]string{"The executor asks to widen the plan"}, Indented("  ", request.GetReason())...)
	return append(lines, "     may change: "+paths(request.GetPaths()))
}

func paths(all []string) string { return Visible(strings.Join(all, ", ")) }

// VerdictText shows a verdict and its risks.
func VerdictText(verdict *pb.Verdict) []string {
	lines := []string{"Verdict: " + Line(verdict.GetSummary())}
	for _, risk := range verdict.GetRisks() {
		lines = append(lines, "Risk: "+Line(risk))
	}
	return lines
}

// maxStat is how many files a diffstat names.
const maxStat = 200

// DiffText shows what is known of the work, short of the patch itself. Headings are not indented.
func DiffText(run *pb.Run) (lines []string) {
	if run.GetSummary() != "" {
		lines = append(append(append(lines, "Summary"), Indented("  ", run.GetSummary())...), "")
	}
	if verdict := run.GetVerdict(); verdict != nil {
		lines = append(lines, VerdictText(verdict)...)
	}
	files := run.GetDiff().GetFiles()
	var added, removed uint32
	var width int
	for _, file := range files {
		added, removed, width = added+file.GetAdded(), removed+file.GetRemoved(), min(60, max(width, len(file.GetPath())))
	}
	lines = append(lines, fmt.Sprintf("Changes: %s, +%d -%d", Count(len(files), "file"), added, removed))
	for _, file := range files[:min(len(files), maxStat)] {
		lines = append(lines, fmt.Sprintf("  %-*s  %s", width, Visible(file.GetPath()), stat(file)))
	}
	if len(files) > maxStat {
		lines = append(lines, fmt.Sprintf("  and %d more", len(files)-maxStat))
	}
	if source := run.GetSource(); source.GetUncommittedFiles() > 0 {
		lines = append(lines, "The branch also gets your uncommitted work, as a commit of its own: "+Uncommitted(source))
	}
	if publish := run.GetSpec().GetPublish(); publish.GetPullRequest() {
		lines = append(lines, "It goes to "+Line(publish.GetUrl())+", as a pull request into "+Line(publish.GetBase()))
	} else if publish != nil {
		lines = append(lines, "It is pushed to "+Line(publish.GetUrl()))
	}
	if scratch := run.GetDiff().GetScratch(); len(scratch) > 0 {
		lines = append(lines, "Left in the sandbox: "+Line(strings.Join(scratch, ", ")))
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

// Count gives "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Uncommitted names the files in which a source differs from its last commit.
func Uncommitted(source *pb.Source) string {
	text := Line(strings.Join(source.GetUncommittedPaths(), ", "))
	if more := int(source.GetUncommittedFiles()) - len(source.GetUncommittedPaths()); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// Some names the first few of a list.
func Some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Decoded is text as an editor saved it, without its byte order mark, and in UTF-8 if that mark said UTF-16.
func Decoded(saved string) string {
	text, _, _ := transform.String(xunicode.BOMOverride(transform.Nop), saved)
	return text
}
