// Package planner is the service that makes plans and writes summaries. It
// reads the repository from its archive, and has nothing to write with. An executor runs its commands.
package planner

import (
	"context"
	"embed"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
)

//go:embed prompts
var promptFiles embed.FS

var prompts = agent.MustPrompts(promptFiles)

// maxPatch is how much of the diff so far a prompt can draw on.
const maxPatch = 256 << 10

// A Planner handles the jobs of its queue.
type Planner struct {
	Model   *model.Client
	Sources tree.Cache
}

// Handle plans, summarises, or lists the models.
func (p Planner) Handle(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	if work.Job().GetKind() == pb.JobKind_JOB_KIND_CHOOSE {
		return agent.ListModels(ctx, p.Model)
	}
	view, err := p.Sources.View(ctx, work.Run().GetSource(), work.Record.GetChanges())
	if err != nil {
		return nil, err
	}
	defer view.Close()
	patch, err := work.Bus.Head(ctx, work.Run().GetDiff().GetPatch(), maxPatch)
	if err != nil {
		return nil, err
	}
	conversation, err := agent.Open(ctx, work, p.Model)
	if err != nil {
		return nil, err
	}
	facts := agent.Facts{Run: work.Run(), View: view, Guidance: work.Record.GetGuidance(), Patch: string(patch)}
	if work.Job().GetKind() == pb.JobKind_JOB_KIND_SUMMARISE {
		return summarise(ctx, work, conversation, facts)
	}
	return plan(ctx, work, conversation, facts)
}
