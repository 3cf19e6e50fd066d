package runs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
)

// PlanText shows a plan. The first line is its heading.
func PlanText(run *pb.Run, plan *pb.Plan) []string {
	lines := append([]string{fmt.Sprintf("Plan %d", plan.GetNumber())}, prose.Indented("  ", plan.GetSummary())...)
	if plan.GetEdited() {
		lines[0] += ", as its approver edited it"
	}
	for i, step := range plan.GetSteps() {
		lines = append(lines, "", fmt.Sprintf("  %d. %s", i+1, prose.Line(step.GetTitle())))
		lines = append(lines, prose.Indented("       ", step.GetDetail())...)
		if len(step.GetPaths()) > 0 {
			lines = append(lines, "     may change: "+paths(step.GetPaths()))
		}
	}
	if len(plan.GetAddedPaths()) > 0 {
		lines = append(lines, "", "  Added later: "+paths(plan.GetAddedPaths()))
	}
	if inherited := Inherited(run, plan); inherited != "" {
		lines = append(lines, "", "  "+inherited)
	}
	if fork := run.GetFork(); fork != nil && fork.GetPlan() == plan.GetNumber() {
		steps := prose.Count(int(fork.GetStep()), "step")
		lines = append(lines, "", fmt.Sprintf("  It goes on from run %s, with the work of %s.", fork.GetRunId(), steps))
		lines = append(lines, prose.Indented("    ", fork.GetMessage())...)
	}
	if n := run.GetSpec().GetAttempts(); n > 1 {
		lines = append(lines, "", fmt.Sprintf("  It is carried out %d times, and the best attempt is kept.", n))
	}
	forked := run.GetFork().GetPlan()
	for _, earlier := range run.GetPlans() {
		if earlier.GetApproved() && earlier.GetNumber() < forked && plan.GetNumber() >= forked {
			lines = append(lines, requestLines(earlier, fmt.Sprintf(" of plan %d", earlier.GetNumber()))...)
		}
	}
	lines = append(lines, requestLines(plan, "")...)
	if ReadOnly(run.GetSpec()) {
		lines = append(lines, "", "  No file can change.")
	}
	return lines
}

// requestLines shows what a plan asks for besides paths.
func requestLines(plan *pb.Plan, whose string) (lines []string) {
	requests := []struct{ what, value string }{
		{"the hosts", strings.Join(plan.GetHosts(), ", ")},
		{"the image", plan.GetImage()},
		{"the setup", plan.GetSetup()},
	}
	for _, request := range requests {
		if request.value != "" {
			value := strings.ReplaceAll(prose.Visible(request.value), "\n", `\n`)
			lines = append(lines, "", "Asks for "+request.what+whose+": "+value)
		}
	}
	return lines
}

// Inherited names the paths that approved plans before this one keep open, or is empty.
func Inherited(run *pb.Run, plan *pb.Plan) string {
	earlier := slices.DeleteFunc(slices.Clone(run.GetPlans()), func(other *pb.Plan) bool { return other.GetNumber() >= plan.GetNumber() })
	if scope := tree.ScopeOf(&pb.Run{Plans: earlier}); len(scope) > 0 {
		return "Earlier approved plans still allow changes to: " + prose.Line(paths(scope))
	}
	return ""
}

// RequestText shows a request for more paths.
func RequestText(request *pb.PathRequest) []string {
	lines := append([]string{"The executor asks to widen the plan"}, prose.Indented("  ", request.GetReason())...)
	return append(lines, "     may change: "+paths(request.GetPaths()))
}

func paths(all []string) string { return prose.Visible(strings.Join(all, ", ")) }

const (
	// maxStat is how many files a diffstat names, and maxStatWidth the widest that their column is padded to.
	maxStat      = 200
	maxStatWidth = 60
	// maxTestNames is how many tests of one group a verdict names.
	maxTestNames = 5
)

// DiffText shows what is known of the work, short of the patch itself. Headings are not indented.
func DiffText(run *pb.Run) (lines []string) {
	if run.GetSummary() != "" {
		lines = append(lines, "Summary")
		lines = append(lines, prose.Indented("  ", run.GetSummary())...)
		lines = append(lines, "")
	}
	if attempts := AttemptsText(run, Plan(run)); attempts != nil {
		lines = append(lines, attempts...)
		lines = append(lines, "")
	}
	if verdict := run.GetVerdict(); verdict != nil {
		lines = append(lines, VerdictText(verdict)...)
	}
	files := run.GetDiff().GetFiles()
	added, removed := Lines(run.GetDiff())
	var width int
	for _, file := range files {
		width = min(maxStatWidth, max(width, len(file.GetPath())))
	}
	lines = append(lines, fmt.Sprintf("Changes: %s, +%d -%d", prose.Count(len(files), "file"), added, removed))
	for _, file := range files[:min(len(files), maxStat)] {
		lines = append(lines, fmt.Sprintf("  %-*s  %s", width, prose.Visible(file.GetPath()), stat(file)))
	}
	if len(files) > maxStat {
		lines = append(lines, fmt.Sprintf("  and %d more", len(files)-maxStat))
	}
	if source := run.GetSource(); source.GetUncommittedFiles() > 0 {
		lines = append(lines, "The branch also gets your uncommitted work, as a commit of its own: "+Uncommitted(source))
	}
	if publish := run.GetSpec().GetPublish(); publish.GetPullRequest() {
		lines = append(lines, "It goes to "+prose.Line(publish.GetUrl())+", as a pull request into "+prose.Line(publish.GetBase()))
	} else if publish != nil {
		lines = append(lines, "It is pushed to "+prose.Line(publish.GetUrl()))
	}
	if dropped := Dropped(run.GetDiff()); dropped != "" && run.GetVerdict() == nil { // a verdict has it as a risk
		lines = append(lines, "Dropped from the change: "+dropped)
	}
	if scratch := run.GetDiff().GetScratch(); len(scratch) > 0 {
		lines = append(lines, "Left in the sandbox: "+prose.Line(strings.Join(scratch, ", ")))
	}
	return append(lines, "Spent: "+Spent(run.GetUsage(), run.GetUsage().GetDuration().AsDuration()))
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

// Uncommitted names the files in which a source differs from its last commit.
func Uncommitted(source *pb.Source) string {
	text := prose.Line(strings.Join(source.GetUncommittedPaths(), ", "))
	if more := int(source.GetUncommittedFiles()) - len(source.GetUncommittedPaths()); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// VerdictText shows a verdict, its tests and its risks.
func VerdictText(verdict *pb.Verdict) []string {
	lines := []string{"Verdict: " + prose.Line(verdict.GetSummary())}
	for _, group := range verdict.GetTests() {
		change := Words(group.GetChange(), "TEST_CHANGE_")
		names := quoted(group.GetNames()[:min(len(group.GetNames()), maxTestNames)])
		if more := int(group.GetCount()) - len(names); more > 0 {
			names = append(names, fmt.Sprintf("and %d more", more))
		}
		lines = append(lines, fmt.Sprintf("  %d %s: %s", group.GetCount(), change, prose.Line(strings.Join(names, ", "))))
	}
	if verdict.GetProof() != "" {
		lines = append(lines, "Evidence: "+prose.Line(verdict.GetProof()))
	}
	if review := verdict.GetReview(); review.GetApprove() && len(review.GetFindings()) == 0 {
		lines = append(lines, "Review: the model that read the diff found nothing")
	}
	for _, risk := range verdict.GetRisks() {
		lines = append(lines, "Risk: "+prose.Line(risk))
	}
	return lines
}

// Names is Some for tests, whose names may hold what parts a list or a sentence.
func Names(tests []string) string { return prose.Some(quoted(tests)) }

func quoted(tests []string) (names []string) {
	for _, name := range tests {
		if strings.ContainsAny(name, ",;") {
			name = `"` + name + `"`
		}
		names = append(names, name)
	}
	return names
}

// Counts sums up a check's tests, such as "2 failed, 5 passed". It is empty if it named none.
func Counts(result *pb.CheckResult) string {
	var counts []string
	add := func(n uint32, outcome string) {
		if n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", outcome))
		}
	}
	add(result.GetFailed(), "failed")
	add(result.GetPassed(), "passed")
	add(result.GetSkipped(), "skipped")
	return strings.Join(counts, ", ")
}

// Spent sums up a usage, such as "42s · 5 model calls · 12.3k tokens".
func Spent(usage *pb.Usage, elapsed time.Duration) string {
	tokens := float64(usage.GetInputTokens() + usage.GetOutputTokens())
	amount := fmt.Sprint(tokens)
	if tokens >= 1e6 {
		amount = fmt.Sprintf("%.2fM", tokens/1e6)
	} else if tokens >= 1e3 {
		amount = fmt.Sprintf("%.1fk", tokens/1e3)
	}
	if usage.GetEstimated() {
		amount = "about " + amount
	}
	calls := prose.Count(int(usage.GetModelCalls()), "model call")
	if lost := usage.GetLostCalls(); lost > 0 {
		calls += fmt.Sprintf(" (%d lost)", lost)
	}
	text := fmt.Sprintf("%s · %s · %s tokens", elapsed.Round(time.Second), calls, amount)
	read, written := usage.GetCachedInputTokens(), usage.GetCacheWriteInputTokens()
	percent := func(part uint64) uint64 { return 100 * part / max(1, usage.GetInputTokens()) }
	if written > 0 {
		text += fmt.Sprintf(" (%d%% of input cached, %d%% written to the cache)", percent(read), percent(written))
	} else if read > 0 {
		text += fmt.Sprintf(" (%d%% of input cached)", percent(read))
	}
	if usage.GetCost() > 0 {
		text += fmt.Sprintf(" · $%.2f", usage.GetCost())
	}
	return text
}

// Word is an enum's value without its prefix, such as "still_failing".
func Word(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.TrimPrefix(value.String(), prefix))
}

// Words is Word for a person, such as "still failing".
func Words(value fmt.Stringer, prefix string) string {
	return strings.ReplaceAll(Word(value, prefix), "_", " ")
}
