package web

import (
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// stopPrefix starts the name of a stop, which goes on with its time.
const stopPrefix = "stop-"

// gateOf names the approval or the stop at which a run waits, and is otherwise empty.
func gateOf(run *pb.Run) string {
	if run.GetState() == pb.RunState_RUN_STATE_NEEDS_ATTENTION {
		return stopPrefix + run.GetUpdateTime().AsTime().Format(time.RFC3339Nano)
	}
	return run.GetApproval().GetId()
}

// stopTime is when the run stopped for attention, or nil if the gate is no stop.
func stopTime(gate string) *timestamppb.Timestamp {
	text, isStop := strings.CutPrefix(gate, stopPrefix)
	stopped, err := time.Parse(time.RFC3339Nano, text)
	if !isStop || err != nil {
		return nil
	}
	return timestamppb.New(stopped)
}

// movedOn says what became of a gate that a run has left.
func movedOn(run *pb.Run, gate string) string {
	decision := runs.DecisionOn(run, gate)
	if decision == nil {
		return "The run has moved on from what you were looking at."
	}
	const text = "The %s that you were looking at was %s by %s."
	return fmt.Sprintf(text, gateNames[decision.GetGate()], answered(decision), decision.GetActor())
}

var gateNames = map[pb.Gate]string{pb.Gate_GATE_PLAN: "plan", pb.Gate_GATE_PATHS: "request for paths", pb.Gate_GATE_DIFF: "diff"}

func answered(decision *pb.Decision) string {
	switch {
	case decision.GetAnswer() == pb.Answer_ANSWER_APPROVE:
		return "approved"
	case decision.GetAnswer() == pb.Answer_ANSWER_REJECT:
		return "rejected"
	case decision.GetPatchSha256() != "":
		return "patched"
	case decision.GetRestoredRevision() > 0:
		return "replaced with an earlier revision"
	}
	return "sent back"
}

// movedOnNotice heads a page that is shown in place of one at an earlier gate.
func movedOnNotice(run *pb.Run, gate string) report.Remark {
	return report.Remark{Text: movedOn(run, gate) + " This is the run as it is now.", Tone: report.Warn}
}
