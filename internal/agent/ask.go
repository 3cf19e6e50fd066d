package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
)

// ask makes one model call. The reply is journalled before anything acts on it, so it is never paid for twice.
func (c *Conversation) ask(ctx context.Context, brief Brief) error {
	if err := cmp.Or(checkBudget(c.work), c.checkSize()); err != nil {
		return err
	}
	if brief.Ready != nil {
		if err := brief.Ready(); err != nil {
			return err
		}
	}
	spec := c.work.Run().GetSpec()
	request := model.Request{Model: runs.Model(spec, c.work.Job().GetKind()), Effort: spec.GetReasoningEffort(), Temperature: spec.Temperature, Memo: c.memo}
	request.Retrying = func(err error, wait time.Duration) {
		c.work.Journal.Note(ctx, fmt.Sprintf("%v; trying again in %s", err, wait.Round(100*time.Millisecond)), true)
	}
	for _, tool := range brief.Tools {
		request.Tools = append(request.Tools, tool.definition)
	}
	var overflow *model.Error
	for {
		if err := c.fit(ctx, &request, overflow); err != nil {
			return err
		}
		reply, err := c.complete(ctx, request)
		failure, failed := errors.AsType[*model.Error](err)
		switch {
		case err == nil:
			return c.take(ctx, reply)
		case !failed:
			return err
		case failure.Kind != model.Overflow:
			return c.giveUp(failure)
		}
		overflow = failure
	}
}

func (c *Conversation) take(ctx context.Context, reply *pb.Reply) error {
	before, _ := lastReply(c.Entries())
	truncated := model.Truncated(reply, before)
	if truncated { // it is paid for, but answers only a part of the request
		reply = &pb.Reply{Usage: reply.GetUsage()}
	}
	if err := c.work.Journal.Append(ctx, &pb.Entry{Body: &pb.Entry_Reply{Reply: reply}}); err != nil || !truncated {
		return err
	}
	return queue.Stop(pb.Cause_CAUSE_ENDPOINT, "the server read only %d tokens of a longer request; raise its context (OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama-server) "+
		"and continue, or start again with that size as --context-window", reply.GetUsage().GetInputTokens())
}

func (c *Conversation) giveUp(failure *model.Error) error {
	// An address at which nothing has ever answered is more likely wrong than down.
	tried := c.model.Reached() || c.work.Run().GetUsage().GetModelCalls()+c.work.Journal.Usage().GetModelCalls() > 0
	switch {
	case failure.Kind == model.Misconfigured:
		return queue.Stop(pb.Cause_CAUSE_SETUP, "%v", failure)
	case failure.Kind == model.Passing && tried:
		return queue.Park(failure.Wait, failure)
	}
	return queue.Stop(pb.Cause_CAUSE_ENDPOINT, "%v", failure)
}

func checkBudget(work *queue.Work) error {
	spent, left, limits := work.Journal.Usage(), work.Job().GetBudget(), work.Run().GetSpec().GetLimits()
	switch {
	case spent.GetModelCalls() >= left.GetMaxModelCalls():
		return work.UsedUp("the limit of %s", prose.Count(int(limits.GetMaxModelCalls()), "model call"))
	case spent.GetInputTokens()+spent.GetOutputTokens() >= left.GetMaxTokens():
		return work.UsedUp("the limit of %d tokens", limits.GetMaxTokens())
	case limits.GetMaxCost() > 0 && spent.GetCost() >= left.GetMaxCost():
		return work.UsedUp("the cost limit of $%.8g", limits.GetMaxCost())
	}
	return nil
}
