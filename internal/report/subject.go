package report

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

var (
	markdownHeading = regexp.MustCompile(`^#+ `)
	// decoration is what models put around a subject.
	decoration = regexp.MustCompile(`(?i)^(?:#+ |\*\*|(?:subject|title|summary):\**\s*)+|\*\*$`)
	// sentenceEnd is not the dot of a file's name, or of "e.g. this".
	sentenceEnd = regexp.MustCompile(`[.!?] +\p{Lu}`)
	// unfitStart matches a line that is no sentence, or one that git or a forge would act on.
	unfitStart = regexp.MustCompile("(?i)^(?:[^\\pL\\pN`]|(?:fixup|squash|amend)!|(?:wip|draft)\\b|diff -|index: )")
)

// Title heads a run's commit and pull request. The summary is asked to begin with one. Where it does not, the title
// is the first sentence that fits a line: of the summary, the plan, or the task. Only if none does is one cut.
func Title(run *pb.Run) string {
	candidates := titleCandidates(run)
	for _, candidate := range candidates {
		if utf8.RuneCountInString(candidate) <= commitWidth {
			return candidate
		}
	}
	if len(candidates) == 0 {
		return "Carry out run " + run.GetId()
	}
	start, _, _ := strings.Cut(wrap(ansi.Wrap, candidates[0], commitWidth-3), "\n")
	return start + "..."
}

func titleCandidates(run *pb.Run) (candidates []string) {
	if runs.OnlyMerges(run) { // its task says what is merged into what, whatever a model had to mend
		return []string{taskLine(run)}
	}
	texts := []string{run.GetSummary()}
	for _, plan := range run.GetPlans() {
		if !runs.InForce(plan) {
			continue
		}
		texts = append(texts, plan.GetSummary())
		if len(plan.GetSteps()) == 1 {
			texts = append(texts, plan.GetSteps()[0].GetTitle())
		}
		break // later plans only mend the work of the first
	}
	for _, text := range texts {
		sentence := firstSentence(text)
		if describes(sentence) {
			candidates = append(candidates, defuseWords(sentence))
		}
	}
	task := taskLine(run) // the user's words stay as they are
	if task != "" {
		candidates = append(candidates, task)
	}
	return candidates
}

// firstSentence is safe to show, and has no full stop.
func firstSentence(text string) string {
	paragraph, _, _ := strings.Cut(prose.Visible(strings.TrimSpace(text)), "\n\n")
	line := decoration.ReplaceAllString(prose.Line(paragraph), "")
	end := sentenceEnd.FindStringIndex(line)
	if end != nil {
		line = line[:end[0]]
	}
	return strings.TrimRight(line, ".")
}

// describes rules out such as "Done", "Here is the summary:" and an item of a list.
func describes(sentence string) bool {
	const shortest = 10 // in bytes, so that a few characters do in a script without spaces
	return len(sentence) >= shortest && !strings.HasSuffix(sentence, ":") && !unfitStart.MatchString(sentence)
}

// taskLine is the first line of the task.
func taskLine(run *pb.Run) string {
	first, _, _ := strings.Cut(strings.TrimSpace(run.GetSpec().GetTask()), "\n")
	first = markdownHeading.ReplaceAllString(first, "")
	return strings.TrimSuffix(prose.Line(first), ".")
}

// summaryBody is the summary, less a first paragraph that says no more than the title.
func summaryBody(run *pb.Run) string {
	summary := prose.Visible(strings.TrimSpace(run.GetSummary()))
	first, rest, _ := strings.Cut(summary, "\n\n")
	first = strings.TrimRight(decoration.ReplaceAllString(prose.Line(first), ""), ".")
	if defuseWords(first) == Title(run) {
		return strings.TrimSpace(rest)
	}
	return summary
}
