// Package decide holds the commands that answer a run which waits.
package decide

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
)

// answerFlags are those of the commands that answer for a person.
type answerFlags struct {
	approval, message string
	detach            bool
}

func (f *answerFlags) pinFlag(flags *pflag.FlagSet) {
	flags.StringVar(&f.approval, "approval", "", "answer only the approval with this `id`, the one that you read")
}

// pending is the approval to answer: the pinned one, or else the one that waits, if the person can have meant it.
func pending(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, pinned string, answer pb.Answer) (string, error) {
	switch {
	case pinned != "":
		return pinned, nil
	case run.GetApproval() == nil:
		return "", fmt.Errorf("the run waits for no approval. %s", report.NextStep(run))
	}
	return run.GetApproval().GetId(), follow.CheckSeen(ctx, a, c, run, answer)
}

// followAnswer follows a run from a person's answer. One that was a repeat can find it at a later gate, which has not been shown.
func followAnswer(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, detach bool) error {
	follow.MarkAnswered(a, run)
	if run.GetApproval() != nil {
		return follow.Run(ctx, a, c, run, follow.Options{Detach: detach, History: true})
	}
	return follow.Run(ctx, a, c, run, follow.SinceFound(c, detach))
}
