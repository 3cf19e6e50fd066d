package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/live"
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
	request := c.request(ctx, brief.Tools)
	var overflow *model.Error
	for {
		if err := c.sayMessages(ctx); err != nil {
			return err
		}
		if err := c.fit(ctx, &request, overflow); err != nil {
			return err
		}
		overflow = nil
		if len(c.unsaid()) > 0 { // another message came during those writes
			continue
		}
		reply, err := c.completeAndSettle(ctx, request)
		if errors.Is(err, errOutdated) {
			continue
		}
		if err == nil {
			reply.MessagesRead = c.said()
			err = c.take(ctx, reply)
		}
		failure, failed := errors.AsType[*model.Error](err)
		switch {
		case !failed:
			return err
		case failure.Kind != model.Overflow:
			return c.giveUp(failure)
		}
		if err := checkBudget(c.work); err != nil {
			return err
		}
		overflow = failure
	}
}

// request is all of the next request but its conversation.
func (c *Conversation) request(ctx context.Context, tools []Tool) model.Request {
	spec := c.work.Run().GetSpec()
	request := model.Request{
		Model:       c.modelName(),
		Effort:      spec.GetReasoningEffort(),
		Temperature: spec.Temperature,
		CacheKey:    "greenlight-" + c.work.Run().GetId() + "-" + c.role(),
		Memo:        c.memo,
	}
	for _, tool := range tools {
		request.Tools = append(request.Tools, tool.definition)
	}
	request.Output = func() io.WriteCloser {
		return live.NewBuffer(c.work.Output(pb.OutputSource_OUTPUT_SOURCE_MODEL))
	}
	request.Retrying = func(err error, wait time.Duration) {
		c.work.Journal.Note(ctx, fmt.Sprintf("%v; trying again in %s", err, wait.Round(100*time.Millisecond)), true)
	}
	request.Waited = func() error { return c.checkCurrent(ctx) }
	request.Lost = func(usage *pb.Usage, failure *model.Error) error {
		c.count(usage, "failed")
		if err := c.recordLost(ctx, usage); err != nil {
			return err
		}
		if failure.Kind != model.Transient {
			return nil
		}
		if err := checkBudget(c.work); err != nil {
			return queue.Stop(pb.Cause_CAUSE_BUDGET, "%v, with calls that gave no reply: %v", err, failure)
		}
		return nil
	}
	return request
}

func (c *Conversation) role() string { return runs.Roles[c.work.Job().GetKind()] }

func (c *Conversation) modelName() string {
	return runs.Model(c.work.Run().GetSpec(), c.work.Job().GetKind())
}

// take journals a reply, unless it answers only a part of its request. It is paid for even then.
func (c *Conversation) take(ctx context.Context, reply *pb.Reply) error {
	var refusal error
	switch {
	case reply.GetWindow() > 0 && model.OverWindow(reply, c.Entries()):
		refusal = model.WindowError(reply.GetWindow())
	// Only this job's replies are compared, so that a person who continues the run can overrule a false alarm.
	case reply.GetWindow() == 0 && model.Truncated(reply, c.own()):
		refusal = queue.Stop(pb.Cause_CAUSE_ENDPOINT, "the server read only %d tokens of a longer request; "+
			"raise its context (OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama-server) and continue, "+
			"or start again with that size as --context-window",
			reply.GetUsage().GetInputTokens())
	default:
		return c.work.Journal.Append(ctx, &pb.Entry{Body: &pb.Entry_Reply{Reply: reply}})
	}
	reply.Usage.LostCalls = 1
	return cmp.Or(c.recordLost(ctx, reply.GetUsage()), refusal)
}

func (c *Conversation) recordLost(ctx context.Context, usage *pb.Usage) error {
	return c.work.Journal.Append(ctx, &pb.Entry{Body: &pb.Entry_LostCall{LostCall: usage}})
}

func (c *Conversation) giveUp(failure *model.Error) error {
	// An address at which nothing has ever answered is more likely wrong than down.
	tried := c.model.Reached() || runs.Replies(c.work.Run().GetUsage()) > 0 || runs.Replies(c.work.Journal.Usage()) > 0
	switch {
	case failure.Kind == model.Misconfigured && c.work.Job().GetKind() == pb.JobKind_JOB_KIND_EXECUTE:
		id := c.work.Run().GetId()
		return queue.Stop(pb.Cause_CAUSE_SETUP, "%v; `greenlight fork %s --step N --model NAME` goes on with another model", failure, id)
	case failure.Kind == model.Misconfigured:
		return queue.Stop(pb.Cause_CAUSE_SETUP, "%v", failure)
	case failure.Kind == model.Transient && tried:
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
