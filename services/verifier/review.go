package verifier

import (
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/throwaway"
	"github.com/greenlight/greenlight/internal/tree"
)

//go:embed prompts
var promptFiles embed.FS

var prompts = agent.MustPrompts(promptFiles)

// Bounds that keep a run's state small.
const (
	maxFindings = 10
	maxNotes    = 5
	maxSummary  = 8 << 10
)

const (
	submitName        = "submit_review"
	submitDescription = "Submit the review. This ends your work."
)

// reviewFacts are what the prompt for one part of the diff draws on. Part counts from 1.
type reviewFacts struct {
	agent.Facts
	Part, Parts int
}

// VerdictText leaves out the proof, which runs beside the review and so has nothing to say yet.
func (f reviewFacts) VerdictText() []string {
	verdict := proto.CloneOf(f.GetVerdict())
	if verdict != nil {
		verdict.HunkProof = nil
	}
	return report.Verdict(verdict)
}

type reviewArgs struct {
	Approve  bool     `json:"approve"`
	Findings []string `json:"findings" description:"Each names a file and what is wrong."`
	FitsPlan bool     `json:"fits_plan,omitempty" description:"With approve false: all can be mended within the plan and its paths."`
	Notes    []string `json:"notes,omitempty"`
	Summary  string   `json:"summary,omitempty"`
}

// review never stops a run. What it could not read leaves it unfinished, with a finding, so a person looks.
func (v Verifier) review(ctx context.Context, work *queue.Work, view *tree.View) (*pb.JobResult, error) {
	if runs.IsReview(work.Run().GetSpec()) {
		return v.reviewRange(ctx, work, view)
	}
	patch := newParts(work.Run())
	if err := work.Bus.Get(ctx, work.Run().GetDiff().GetPatch(), patch); err != nil {
		return nil, err
	}
	review := &pb.Review{Approve: true}
	gaps, err := v.readParts(ctx, work, view, "review", patch, submitTool(review))
	if err != nil {
		return nil, err
	}
	review.Findings = append(review.Findings, gaps...)
	if len(patch.all) > 1 || patch.over { // no conversation has seen all of the change
		review.Summary = ""
	}
	if review.GetApprove() && len(gaps) > 0 { // an objection to one part stands, whatever became of the others
		review.Approve, review.Unfinished = false, true
	}
	return &pb.JobResult{Value: &pb.JobResult_Review{Review: review}}, nil
}

// readParts has the model read each part under the named prompts, until it calls submit. gaps say what it did not get through.
func (v Verifier) readParts(
	ctx context.Context, work *queue.Work, view *tree.View, prompt string, patch *parts, submit agent.Tool,
) (gaps []string, err error) {
	conversation, err := agent.Open(ctx, work, v.Model)
	if err != nil {
		return nil, err
	}
	sandbox := throwaway.For(work)
	defer sandbox.Close()
	for i, part := range patch.all {
		facts := agent.Facts{Run: work.Run(), View: view, Guidance: work.Record.GetGuidance(), Patch: string(part)}
		brief, err := prompts.Brief(prompt, reviewFacts{Facts: facts, Part: i + 1, Parts: len(patch.all)})
		if err != nil {
			return nil, err
		}
		reading := conversation.Part(i)
		brief.Tools = slices.Concat(facts.Files().Tools(), sandbox.Tools(reading), []agent.Tool{submit.If(reading.AwaitCommands)})
		_, err = reading.Run(ctx, brief)
		stop := queue.Stopped(ctx, err)
		// At the end of its share, an attempt waits: if it is kept, it is reviewed on what the others have left.
		waits := stop.GetCause() == pb.Cause_CAUSE_BUDGET && work.Job().GetAttempt() != 0
		if stop != nil && !waits {
			gaps = append(gaps, "the review was not finished: "+stop.GetReason())
			break
		}
		if err != nil {
			return nil, err
		}
	}
	if patch.over {
		gaps = append(gaps, fmt.Sprintf("only the first %d KiB of the diff were reviewed", maxParts*patch.size>>10))
	}
	return gaps, nil
}

// submitTool adds one part's review to the whole.
func submitTool(review *pb.Review) agent.Tool {
	submit := func(_ context.Context, args reviewArgs) (*pb.ToolResult, error) {
		findings := slices.DeleteFunc(args.Findings, func(finding string) bool { return strings.TrimSpace(finding) == "" })
		if !args.Approve && len(findings) == 0 {
			return nil, agent.Mistakef("to send the work back, say in findings what must change")
		}
		for _, finding := range findings[:min(len(findings), maxFindings)] {
			review.Findings = append(review.Findings, fmt.Sprintf("%.1000s", finding))
		}
		for _, note := range args.Notes {
			if strings.TrimSpace(note) != "" && len(review.GetNotes()) < maxNotes {
				review.Notes = append(review.Notes, fmt.Sprintf("%.1000s", note))
			}
		}
		if args.Approve && len(args.Summary) <= maxSummary { // otherwise the planner writes one
			review.Summary = strings.TrimSpace(args.Summary)
		}
		if !args.Approve { // every part that objects must say that it fits
			review.FitsPlan = args.FitsPlan && (review.GetApprove() || review.GetFitsPlan())
		}
		review.Approve = review.GetApprove() && args.Approve
		return nil, agent.ErrFinished
	}
	return agent.NewTool(submitName, submitDescription, submit)
}
