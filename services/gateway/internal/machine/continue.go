package machine

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// Continue restarts a run that needs attention.
type Continue struct {
	Message, Actor string
	// Caps are the operator's, as for Cap.
	Limits, Caps *pb.Limits
	// Seen, if set, is the update time of the state that the person read.
	Seen *timestamppb.Timestamp
}

func (in Continue) apply(t *transition) error {
	switch {
	case t.Run.GetState() != pb.RunState_RUN_STATE_NEEDS_ATTENTION:
		return t.refuse("only a run that needs attention can be continued")
	case in.Seen != nil && !proto.Equal(in.Seen, t.Run.GetUpdateTime()):
		return t.refuse("the run has changed since it was read")
	case in.Limits.GetMaxCost() > 0 && len(t.Run.GetSpec().GetPrices()) < len(runs.Models(t.Run.GetSpec())):
		return t.refuseWith("the run's model has no price, so it can have no cost limit. " +
			"Use `greenlight continue %s` with --max-tokens in place of --max-cost.")
	}
	if err := t.raiseLimits(in.Limits, in.Caps); err != nil {
		return err
	}
	if t.Run.GetQuestion() != "" {
		t.answerQuestion(in.Message, in.Actor)
		return nil
	}
	note := "The user lets the run go on. If your last call did not finish and you still need it, make it again."
	if message := strings.TrimSpace(in.Message); message != "" {
		t.Guidance = append(t.Guidance, message)
		note += " They say:\n\n" + message
	}
	t.resume(t.Paused, note)
	return nil
}
