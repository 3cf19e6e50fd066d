package verifier

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/manifest"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

//go:embed prompts
var promptFiles embed.FS

var prompts = agent.MustPrompts(promptFiles)

// A diff is reviewed in parts, each in a conversation of its own.
const (
	largestPart = 40 << 10
	maxParts    = 25
	maxFindings = 10
)

type reviewArgs struct {
	Approve  bool     `json:"approve" description:"False sends the work back to be done again."`
	Findings []string `json:"findings" description:"Each names a file and says what is wrong. Empty if nothing is."`
}

// review never stops a run. What it could not read leaves it unfinished, with a finding, so a person looks.
func (v Verifier) review(ctx context.Context, work *queue.Work, view *tree.View) (*pb.JobResult, error) {
	conversation, err := agent.Open(ctx, work, v.Model)
	if err != nil {
		return nil, err
	}
	patch := parts{size: min(largestPart, int(cmp.Or(work.Run().GetSpec().GetContextWindow(), agent.DefaultWindow)))}
	if err := work.Bus.Get(ctx, work.Run().GetDiff().GetPatch(), &patch); err != nil {
		return nil, err
	}
	review := &pb.Review{Approve: true}
	whole := !patch.over
	for i, part := range patch.all {
		facts := struct {
			agent.Facts
			Part, Parts int
		}{agent.Facts{Run: work.Run(), View: view, Guidance: work.Record.GetGuidance(), Patch: string(part)}, i + 1, len(patch.all)}
		brief, err := prompts.Brief("review", facts)
		if err != nil {
			return nil, err
		}
		brief.Tools = append(agent.Files{View: view}.Tools(), submitTool(review))
		_, err = conversation.Part(i).Run(ctx, brief)
		// At the end of its share, an attempt waits: if it is kept, it is reviewed on what the others have left.
		if stop := queue.Stopped(ctx, err); stop != nil && (stop.GetCause() != pb.Cause_CAUSE_BUDGET || runs.JobAttempt(work.Job().GetId()) == 0) {
			review.Findings = append(review.Findings, "the review was not finished: "+stop.GetReason())
			whole = false
			break
		} else if err != nil {
			return nil, err
		}
	}
	if patch.over {
		review.Findings = append(review.Findings, fmt.Sprintf("only the first %d KiB of the diff were reviewed", maxParts*patch.size>>10))
	}
	if review.GetApprove() && !whole { // an objection to one part stands, whatever became of the others
		review.Approve, review.Unfinished = false, true
	}
	return &pb.JobResult{Value: &pb.JobResult_Review{Review: review}}, nil
}

// submitTool adds one part's review to the whole.
func submitTool(review *pb.Review) agent.Tool {
	return agent.NewTool("submit_review", "Submit the review. This ends your work.", func(_ context.Context, args reviewArgs) (*pb.ToolResult, error) {
		findings := slices.DeleteFunc(args.Findings, func(finding string) bool { return strings.TrimSpace(finding) == "" })
		if !args.Approve && len(findings) == 0 {
			return nil, agent.Mistakef("to send the work back, say in findings what must change")
		}
		for _, finding := range findings[:min(len(findings), maxFindings)] {
			review.Findings = append(review.Findings, fmt.Sprintf("%.1000s", finding))
		}
		review.Approve = review.GetApprove() && args.Approve
		return nil, agent.ErrFinished
	})
}

// parts cuts a patch that is written to it, between files where it can. It leaves
// out the bodies of lock files and binary files, which nobody reads and a rule marks as risks.
type parts struct {
	size int
	all  [][]byte
	over bool
	// line is the one not yet ended, heading is its file's, and start is where that file begins in the last part.
	line, heading []byte
	start         int
	skipping      bool
	// midLine is set while a long line comes in pieces. No later piece is a heading, whatever it says.
	midLine bool
}

func (p *parts) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if p.line = append(p.line, piece...); bytes.HasSuffix(piece, []byte("\n")) || len(p.line) > p.size/2 {
			for chunk := range slices.Chunk(p.line, p.size/2) {
				p.add(chunk)
			}
			p.line = p.line[:0]
		}
	}
	return len(data), nil
}

func (p *parts) add(line []byte) {
	if p.all == nil {
		p.all = [][]byte{nil}
	}
	last := &p.all[len(p.all)-1]
	continues := p.midLine
	p.midLine = !bytes.HasSuffix(line, []byte("\n"))
	switch {
	case continues && !p.skipping:
	case !continues && bytes.HasPrefix(line, []byte("diff --git ")):
		p.heading, p.start, p.skipping = slices.Clone(line), len(*last), false
	case p.skipping:
		return
	case bytes.HasPrefix(line, []byte("GIT binary patch")) || bytes.HasPrefix(line, []byte("@@")) && manifest.IsLock(strings.TrimSpace(string(p.heading))):
		line, p.skipping = []byte("[left out]\n"), true
	}
	if len(*last)+len(line) > p.size {
		if p.over = p.over || len(p.all) == maxParts; p.over {
			return
		}
		next := slices.Clone(p.heading)
		if p.start > 0 {
			*last, next = (*last)[:p.start], slices.Clone((*last)[p.start:])
		}
		p.all, p.start = append(p.all, next), 0
		last = &p.all[len(p.all)-1]
	}
	*last = append(*last, line...)
}
