package ui

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// Run shows all there is to know of a run as it stands.
func (s *Screen) Run(run *pb.Run) {
	s.Header(run)
	for _, plan := range run.GetPlans() {
		s.plan(run, plan)
	}
	s.work(run)
	if revisions := report.Revisions(run); revisions != nil {
		s.Text(revisions)
	}
	s.spending(run)
	s.messages(run)
	s.decisions(run)
	s.Outcome(run)
}

// plan shows a plan and what came of it.
func (s *Screen) plan(run *pb.Run, plan *pb.Plan) {
	waits := plan == runs.Plan(run) && run.GetApproval().GetGate() == pb.Gate_GATE_PLAN
	if waits {
		s.Text(report.PlanGate(run, plan))
	} else {
		s.Text(report.Plan(run, plan))
	}
	for i, step := range plan.GetSteps() {
		if step.GetResult() != "" {
			s.Prose(fmt.Sprintf("  %s %d. %s", Green("✓"), i+1, prose.Line(step.GetResult())))
		}
	}
	if plan.GetSetback() != "" {
		s.Prose("  " + Red("✗") + " " + prose.Line(plan.GetSetback()))
	}
	// The diff's text has the attempts at the newest plan.
	showsDiff := run.GetDiff() != nil && run.GetApproval().GetGate() != pb.Gate_GATE_PATHS
	if showsDiff && plan == runs.Plan(run) {
		return
	}
	if attempts := report.Attempts(run, plan); attempts != nil {
		s.Text(attempts)
	}
}

// work shows what waits for approval, or else the diff or the answer.
func (s *Screen) work(run *pb.Run) {
	if run.GetVerdict().GetOutcome() == pb.Outcome_OUTCOME_FAILED {
		s.Print("")
		s.checks(run.GetVerdict().GetChecks(), "", fullDetailLines)
	}
	gate := run.GetApproval().GetGate()
	switch {
	case gate == pb.Gate_GATE_DIFF || gate == pb.Gate_GATE_PATHS:
		s.Text(run.GetApproval().GetText())
	case run.GetDiff() != nil:
		s.Text(report.Diff(run))
	case run.GetSummary() != "":
		s.Text(report.Summary("Answer", run))
	}
}

func (s *Screen) spending(run *pb.Run) {
	if len(run.GetUsageByRole()) > 0 {
		s.Print("", Bold("Spent"))
	}
	for _, role := range report.Roles {
		if usage := run.GetUsageByRole()[role]; usage != nil {
			s.Print(fmt.Sprintf("  %-10s%s", role, report.Spent(usage)))
		}
	}
}

func (s *Screen) decisions(run *pb.Run) {
	if len(run.GetDecisions()) > 0 {
		s.Print("", Bold("Decisions"))
	}
	for _, d := range run.GetDecisions() {
		answer := runs.Word(d.GetAnswer(), "ANSWER_")
		when := d.GetTime().AsTime().Local().Format("Jan _2 15:04")
		s.Prose(fmt.Sprintf("  %s  %s %s on %.12s, by %s", when, answer, d.GetApprovalId(), d.GetDigest(), prose.Line(d.GetActor())))
		s.Prose(prose.Indented("    > ", d.GetMessage())...)
	}
}
