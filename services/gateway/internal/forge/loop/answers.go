package loop

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// decide answers the gate that the command names. With no code, a revision or a rejection answers the one that was shown before it.
func (c commander) decide(ctx context.Context) error {
	waiting := c.run.GetApproval().GetId()
	message := c.text
	switch {
	case c.verb == verbApprove && c.code == "":
		return refuse("An approval names what it approves: `/greenlight approve CODE`. %s", c.standing())
	case c.verb == verbApprove:
		message = c.comment.URL
	case c.verb == verbRevise && c.text == "":
		return refuse("Say what should be different: `/greenlight revise TEXT`.")
	}
	if waiting == "" || c.code != "" && c.code != waiting {
		return c.stale(ctx, message)
	}
	if c.code == "" {
		seen, err := c.followsNews(ctx)
		if err != nil {
			return err
		}
		if !seen {
			return c.stale(ctx, message)
		}
	}

	var err error
	id := c.run.GetId()
	switch c.verb {
	case verbApprove:
		if err := c.reporter.checkShown(ctx, c.thread); err != nil {
			return err
		}
		_, err = c.loop.API.Approve(ctx, &pb.ApproveRequest{RunId: id, ApprovalId: waiting, Message: message})
	case verbRevise:
		_, err = c.loop.API.Revise(ctx, &pb.ReviseRequest{RunId: id, ApprovalId: waiting, Message: message})
	default:
		_, err = c.loop.API.Reject(ctx, &pb.RejectRequest{RunId: id, ApprovalId: waiting, Message: message})
	}
	if status.Code(err) == codes.FailedPrecondition {
		return refuse("`%s` has just been answered, or has expired.", waiting)
	}
	return err
}

// stale refuses an answer to what does not wait, unless it is on record from before a crash.
func (c commander) stale(ctx context.Context, message string) error {
	decisions := c.run.GetDecisions()
	isThisOne := func(decision *pb.Decision) bool {
		return decision.GetActor() == access.CallerOf(ctx).Actor && decision.GetMessage() == message && message != ""
	}
	if slices.ContainsFunc(decisions, isThisOne) {
		return nil
	}
	return c.orTask("That does not answer what waits now, so nothing was done. " + c.standing())
}

// followsNews reports whether the command came after the comment that told of what waits now.
func (c commander) followsNews(ctx context.Context) (bool, error) {
	news, found, err := c.reporter.find(ctx, c.thread, newsKey(c.run))
	return found && news.ID < c.comment.ID, err
}

// resume lets a run that needs attention go on.
func (c commander) resume(ctx context.Context) error {
	seen, err := c.followsNews(ctx)
	if err != nil {
		return err
	}
	if seen && runs.Waiting(c.run) && c.run.GetApproval() == nil {
		request := &pb.ContinueRunRequest{RunId: c.run.GetId(), Message: c.text, UpdateTime: c.run.GetUpdateTime()}
		_, err := c.loop.API.ContinueRun(ctx, request)
		return err
	}
	if c.isOnRecord(ctx) {
		return nil
	}
	return c.orTask("Nothing had stopped when that was written. " + c.standing())
}

// isOnRecord reports whether the command's text has answered a question, before a crash.
func (c commander) isOnRecord(ctx context.Context) bool {
	return slices.ContainsFunc(c.run.GetMessages(), func(message *pb.UserMessage) bool {
		return message.GetQuestion() != "" && message.GetActor() == access.CallerOf(ctx).Actor && message.GetText() == c.text
	})
}
