package verifier

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runners/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/verifier/internal/hunks"
)

// Bounds on what a proof adds to each state of a run.
const (
	maxHunks       = 200
	maxExemptPaths = 50
)

// addProof gives a verdict its hunks, each as not tried, and stores the plan by which the executor can try them.
func (e *evaluation) addProof(ctx context.Context, work *queue.Work, view *tree.View, judgement *pb.Judgement) (err error) {
	verdict := judgement.GetVerdict()
	if !runs.WantsProof(e.spec) || verdict.GetOutcome() == pb.Outcome_OUTCOME_FAILED {
		return nil
	}
	found := e.findHunks(ctx, view)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	proof := &pb.Proof{NotTried: uint32(len(found.Hunks)), ExemptPaths: found.Exempt[:min(len(found.Exempt), maxExemptPaths)]}
	verdict.HunkProof = proof
	plan := &workerv1.ProofPlan{Checks: e.proofChecks(), FirstTests: firstTests(verdict)}
	obstacle := e.obstacleToProof()
	for _, hunk := range found.Hunks[:min(len(found.Hunks), maxHunks)] {
		hunk.Mark = pb.Mark_MARK_NOT_TRIED
		hunk.Reason = cmp.Or(hunk.GetReason(), obstacle)
		proof.Hunks = append(proof.Hunks, hunk.Hunk)
		plan.Hunks = append(plan.Hunks, hunk.Plan)
	}
	if slices.ContainsFunc(proof.GetHunks(), func(hunk *pb.Hunk) bool { return hunk.GetReason() == "" }) {
		judgement.ProofPlan, err = work.Bus.PutMessage(ctx, work.Run().GetId(), plan)
	}
	return err
}

// findHunks cannot cost a run its verdict: if it breaks, each file is one hunk that cannot be tried.
func (e *evaluation) findHunks(ctx context.Context, view *tree.View) hunks.Found {
	var code []*pb.Change
	var settings []string
	for _, change := range e.changes {
		switch {
		case e.split.IsTest(e.spec, change):
		case slices.Contains(e.split.Settings, change.GetPath()):
			settings = append(settings, change.GetPath())
		default:
			code = append(code, change)
		}
	}
	found, err := findOrRecover(ctx, view, code)
	if err != nil {
		found = hunks.Found{}
		for _, change := range code {
			place := &pb.Hunk{Path: change.GetPath(), Reason: "the change could not be read as code"}
			found.Hunks = append(found.Hunks, hunks.Hunk{Hunk: place, Plan: &workerv1.HunkPlan{}})
		}
	}
	found.Exempt = append(found.Exempt, settings...)
	slices.Sort(found.Exempt)
	return found
}

// findOrRecover is hunks.Find, with a panic as its error.
func findOrRecover(ctx context.Context, view *tree.View, code []*pb.Change) (found hunks.Found, err error) {
	defer queue.Catch(&err)
	return hunks.Find(ctx, view, code)
}

// obstacleToProof says why no hunk can be tried, or is empty.
func (e *evaluation) obstacleToProof() string {
	switch {
	case e.spec.GetLimits().GetProofTime().AsDuration() == 0:
		return "the run has no time for proof"
	case len(e.proofChecks()) == 0:
		return "no check runs tests"
	}
	return ""
}

// onlyLints matches a check that is one call of a linter, a formatter or a type checker.
var onlyLints = regexp.MustCompile(`^((python3? -m|uv run|poetry run|npx|npm run|pnpm( run)?|yarn( run)?|make|go|cargo) )?` +
	`(vet|gofmt|golangci-lint|staticcheck|ruff|flake8|pylint|mypy|pyright|black|isort|eslint|prettier|clippy|fmt|lint|typecheck)` +
	`( [^;&|\n]*)?$`)

// proofChecks are those that name tests, and those before them, which may build what they test.
// If none names any, they are all that could be tests.
func (e *evaluation) proofChecks() (checks []*workerv1.ProofCheck) {
	needed := 0
	for _, result := range e.counted.all() {
		if result.ran() == 0 && (!result.passed() || onlyLints.MatchString(result.GetCommand())) {
			continue
		}
		check := &workerv1.ProofCheck{Command: result.GetCommand(), Duration: result.GetDuration()}
		check.HasFailures = !result.passed() || result.GetFailed() > 0 || len(result.flaky) > 0
		for _, test := range result.tests {
			if test.Status == report.Passed && !test.Suite && !slices.Contains(result.flaky, test.Name) {
				check.Passing = append(check.Passing, test.Name)
			}
		}
		checks = append(checks, check)
		if len(check.GetPassing()) > 0 {
			needed = len(checks)
		}
	}
	return checks[:cmp.Or(needed, len(checks))]
}

func firstTests(verdict *pb.Verdict) (names []string) {
	for _, group := range verdict.GetTests() {
		if group.GetChange() == fixed || group.GetChange() == added {
			names = append(names, group.GetNames()...)
		}
	}
	return names
}
