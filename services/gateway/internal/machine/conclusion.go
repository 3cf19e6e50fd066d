package machine

import (
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// conclude says what a verification that has ended with a verdict comes to.
func (t *transition) conclude() {
	run := t.Run
	if !runs.VerifiesOnly(run.GetSpec()) {
		return
	}
	verdict := run.GetVerdict()
	succeeded := run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED
	switch {
	case run.GetCause() == pb.Cause_CAUSE_CHECKS:
		run.Conclusion = pb.Conclusion_CONCLUSION_FAILED
	case succeeded && verdict.GetOutcome() == pb.Outcome_OUTCOME_PASSED && len(verdict.GetRisks()) == 0:
		run.Conclusion = pb.Conclusion_CONCLUSION_PASSED
	case succeeded:
		run.Conclusion = pb.Conclusion_CONCLUSION_NEEDS_PERSON
	}
}
