package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// stateHeading is a run's state with a capital letter.
func stateHeading(run *pb.Run) string {
	state := report.StateName(run.GetState())
	return strings.ToUpper(state[:1]) + state[1:]
}

// Colour is the style for a run's state.
func Colour(run *pb.Run) func(...string) string { return styleOf(report.State(run).Tone) }

// Remark shows a few words in the colour of their tone.
func Remark(remark report.Remark) string { return styleOf(remark.Tone)(remark.Text) }

func styleOf(tone report.Tone) func(...string) string {
	switch tone {
	case report.Good:
		return Green
	case report.Warn:
		return Yellow
	case report.Bad:
		return Red
	default:
		return Cyan
	}
}

// maxUncovered is how many projects without a check the header names.
const maxUncovered = 8

// Header shows what a run was asked, and the settings that it got.
func (s *Screen) Header(run *pb.Run) {
	spec := run.GetSpec()
	source := run.GetSource()
	s.Brief(Bold("Run "+run.GetId()) + "  " + fmt.Sprintf("%.200s", prose.Line(spec.GetTask())))
	field := func(name, value string) {
		if value != "" {
			s.Prose("  " + Faint(fmt.Sprintf("%-9s", name)) + prose.Line(value))
		}
	}
	origin := source.GetOrigin()
	if source.GetHead() != "" {
		origin += fmt.Sprintf(" at %.10s", source.GetHead())
	}
	if source.GetUncommittedFiles() > 0 {
		origin += ", with uncommitted work in " + runs.Uncommitted(source)
	}
	if run.GetSubmitter() != runs.Operator {
		field("by", run.GetSubmitter()+", of the tenant "+run.GetTenant())
	}
	field("labels", Labels(run))
	field("source", origin)
	field("workdir", spec.GetEnvironment().GetWorkdir())
	field("image", runs.ImageName(spec.GetEnvironment()))
	for _, service := range spec.GetEnvironment().GetServices() {
		field("service", service.GetName()+": "+service.GetImage())
	}
	if spec.GetEnvironment().GetSandbox() == pb.Sandbox_SANDBOX_LOCAL {
		field("sandbox", "local, with no isolation")
	}
	for line := range strings.Lines(spec.GetEnvironment().GetSetup()) {
		field("setup", line)
	}
	for _, check := range spec.GetChecks() {
		field("check", check)
	}
	if len(spec.GetChecks()) == 0 && !runs.ReadOnly(spec) {
		field("check", "none, so the result will be unverified; give one with --check")
	}
	uncovered := project.Uncovered(spec.GetDetection())
	for _, line := range uncovered[:min(len(uncovered), maxUncovered)] {
		field("no check", line)
	}
	if more := len(uncovered) - maxUncovered; more > 0 {
		field("no check", prose.Count(more, "more project"))
	}
	field("targets", strings.Join(spec.GetMustPass(), ", "))
	field("may fail", strings.Join(spec.GetKnownFailures(), ", "))
	field("hosts", strings.Join(spec.GetAllowHosts(), ", "))
	field("push to", spec.GetPublish().GetUrl())
	if spec.GetKind() != pb.RunKind_RUN_KIND_TRIAL {
		field("model", strings.Join(runs.Models(spec), ", "))
	}
}

// Text shows a text of the report package, in colour.
func (s *Screen) Text(lines []string) {
	s.Print("")
	for i, line := range lines {
		switch report.KindOf(line) {
		case report.PatchStart:
			s.Patch(lines[i:])
			return
		case report.Heading:
			line = Bold(line)
		case report.Scope:
			line = Cyan(line)
		case report.Warning:
			line = Yellow(line)
		case report.Aside:
			line = Faint(line)
		case report.Body:
		}
		s.Prose(line)
	}
}

// Patch shows the visible lines of a patch in colour.
func (s *Screen) Patch(lines []string) {
	inHunk := false
	for _, line := range lines {
		switch {
		case strings.HasPrefix(line, "@@"):
			inHunk = true
			line = Cyan(line)
		case !inHunk || strings.HasPrefix(line, "diff "):
			inHunk = false
			line = Bold(line)
		case strings.HasPrefix(line, "+"):
			line = Green(line)
		case strings.HasPrefix(line, "-"):
			line = Red(line)
		}
		s.Print(line)
	}
}

// Glance is a run's verdict and the size of its diff, in a few words.
func Glance(run *pb.Run) string {
	text := Remark(report.Outcome(run.GetVerdict()))
	if n := len(run.GetVerdict().GetRisks()); n > 0 {
		text += " · " + Yellow(prose.Count(n, "risk"))
	}
	return text + " · " + prose.Count(len(run.GetDiff().GetFiles()), "file")
}

// How many lines of detail are shown for a check that failed.
const (
	baselineDetailLines = 5
	verdictDetailLines  = 10
	fullDetailLines     = 20
)

// checks shows how each check ended, with the tests that failed or else the end of its output.
func (s *Screen) checks(checks *pb.CheckRun, suffix string, most int) {
	for _, line := range prose.Indented("  ", checks.GetSetupFailure()) {
		s.Brief(Faint(line))
	}
	for _, result := range checks.GetResults() {
		command := prose.Line(result.GetCommand())
		if checks.GetCutShort() && result.GetTimedOut() {
			s.Prose("  … " + command + " takes long; its baseline will be run before the verdict")
			continue
		}
		ending := fmt.Sprintf(" %s %s%s", command, runs.Ending(result), suffix)
		if counts := runs.Counts(result); counts != "" {
			ending += Faint(" (" + counts + ")")
		}
		if runs.Passed(result) {
			s.Prose("  " + Green("✓") + ending)
			continue
		}
		s.Prose("  " + Red("✗") + ending)
		details := slices.DeleteFunc(prose.Indented("      ", result.GetOutput()), func(line string) bool { return line == "" })
		details = details[max(0, len(details)-most):]
		if len(result.GetFailures()) > 0 {
			details = nil
		}
		for _, failure := range result.GetFailures()[:min(most, len(result.GetFailures()))] {
			details = append(details, "      "+prose.Line(failure.GetName()))
		}
		for _, line := range details {
			s.Brief(Faint(line))
		}
	}
}

// Run shows all there is to know of a run as it stands.
func (s *Screen) Run(run *pb.Run) {
	s.Header(run)
	gate := run.GetApproval().GetGate()
	for _, plan := range run.GetPlans() {
		s.Text(report.Plan(run, plan))
		for i, step := range plan.GetSteps() {
			if step.GetResult() != "" {
				s.Prose(fmt.Sprintf("  %s %d. %s", Green("✓"), i+1, prose.Line(step.GetResult())))
			}
		}
		if plan.GetSetback() != "" {
			s.Prose("  " + Red("✗") + " " + prose.Line(plan.GetSetback()))
		}
		// Those at the newest plan are part of the diff's text.
		attempts := report.Attempts(run, plan)
		if attempts != nil && (plan != runs.Plan(run) || run.GetDiff() == nil || gate == pb.Gate_GATE_PATHS) {
			s.Text(attempts)
		}
	}
	if run.GetVerdict().GetOutcome() == pb.Outcome_OUTCOME_FAILED {
		s.Print("")
		s.checks(run.GetVerdict().GetChecks(), "", fullDetailLines)
	}
	switch {
	case gate == pb.Gate_GATE_DIFF || gate == pb.Gate_GATE_PATHS:
		s.Text(run.GetApproval().GetText())
	case run.GetDiff() != nil:
		s.Text(report.Diff(run))
	case run.GetSummary() != "":
		s.Text(report.Summary("Answer", run))
	}
	if len(run.GetUsageByRole()) > 0 {
		s.Print("", Bold("Spent"))
	}
	for _, role := range report.Roles {
		if usage := run.GetUsageByRole()[role]; usage != nil {
			s.Print(fmt.Sprintf("  %-10s%s", role, report.Spent(usage)))
		}
	}
	if len(run.GetDecisions()) > 0 {
		s.Print("", Bold("Decisions"))
	}
	for _, d := range run.GetDecisions() {
		answer := runs.Word(d.GetAnswer(), "ANSWER_")
		when := d.GetTime().AsTime().Local().Format("Jan _2 15:04")
		s.Prose(fmt.Sprintf("  %s  %s %s on %.12s, by %s", when, answer, d.GetApprovalId(), d.GetDigest(), prose.Line(d.GetActor())))
	}
	s.Outcome(run)
}

// Outcome says where a run stands, and what a person can do next.
func (s *Screen) Outcome(run *pb.Run) {
	id := run.GetId()
	spent := report.Spent(run.GetUsage())
	s.Print("", Colour(run)(Bold(stateHeading(run)))+"  "+Faint(spent))
	if run.GetApproval() == nil {
		s.Prose(prose.Indented("  ", run.GetReason())...)
	}
	switch {
	case run.GetApproval() != nil:
		if expiry := run.GetApproval().GetExpireTime(); expiry != nil {
			s.Print("  It is rejected if nobody answers by " + expiry.AsTime().Local().Format("Jan _2 15:04:05"))
		}
		pinned := id + " --approval " + run.GetApproval().GetId()
		s.Print(
			"  greenlight approve "+pinned,
			"  greenlight revise "+pinned+` -m "what should be different"`,
			"  greenlight reject "+pinned,
		)
	case runs.Waiting(run):
		if len(run.GetDiff().GetFiles()) > 0 {
			s.Print("  The work is kept: greenlight diff " + id)
		}
		s.Print("  greenlight continue "+id+` [-m "guidance"]`, "  greenlight cancel "+id)
	case run.GetState() == pb.RunState_RUN_STATE_CANCELLED && run.GetBranch() == "" && len(run.GetDiff().GetFiles()) > 0:
		s.Print("  The work is kept: greenlight diff " + id)
	case run.GetBranch() != "":
		s.Print(fmt.Sprintf("  commit %.10s for branch %s", run.GetDelivery().GetCommit(), prose.Line(run.GetBranch())))
	}
	if delivery := run.GetDelivery(); delivery.GetPushed() {
		s.Print("  " + prose.Line(cmp.Or(delivery.GetPullRequestUrl(), "pushed to "+run.GetSpec().GetPublish().GetUrl())))
	}
}
