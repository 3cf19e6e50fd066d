package batches

import (
	"encoding/json"
	"os"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/batch"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
)

// report prints where each task stands, and sets the exit code.
func (b *batcher) report() error {
	var codes []int
	for _, task := range b.Tasks {
		switch {
		case task.Refused || task.Run.GetState() == pb.RunState_RUN_STATE_FAILED:
			codes = append(codes, app.ExitFailed)
		case !runs.Final(task.Run):
			codes = append(codes, app.ExitWaiting)
		default:
			codes = append(codes, app.ExitCode(task.Run))
		}
	}
	// That a batch is unfinished comes before how its finished tasks went.
	for _, code := range []int{app.ExitStopped, app.ExitFailed, app.ExitWaiting} {
		if slices.Contains(codes, code) {
			b.Code = code
		}
	}
	if b.JSON {
		return b.printJSON()
	}
	b.Stderr.Print("")
	b.Stdout.Batch(&b.Batch)
	return nil
}

func (b *batcher) printJSON() (err error) {
	type row struct {
		ID      string          `json:"id"`
		Line    int             `json:"line"`
		Outcome string          `json:"outcome"`
		Note    string          `json:"note"`
		Run     json.RawMessage `json:"run"`
	}
	rows := make([]row, len(b.Tasks))
	options := protojson.MarshalOptions{EmitDefaultValues: true}
	for i, task := range b.Tasks {
		rows[i] = row{ID: task.ID, Line: task.Line, Outcome: ui.TaskOutcome(task), Note: task.Note}
		if task.Run != nil {
			rows[i].Run, err = options.Marshal(task.Run)
			if err != nil {
				return err
			}
		}
	}
	usage, err := options.Marshal(b.Status.GetUsage())
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string]any{"name": b.Name, "usage": json.RawMessage(usage), "tasks": rows})
}

// advise says what a person can do next, and gives in full the reasons that a terminal's table cuts.
func (b *batcher) advise() {
	var said []string
	for _, task := range b.Tasks {
		var advice string
		state := task.Run.GetState()
		switch {
		case task.Refused:
			advice = "Refused: " + prose.Line(task.Note)
		case task.Run == nil:
			advice = "Not started, as " + prose.Line(task.Note) + ". " + b.nextStep(task)
		case slices.Contains(runs.GateStates, state):
			advice = "To answer the gates: greenlight inbox --label " + shellWord(runs.BatchLabel+"="+b.Name)
		case state == pb.RunState_RUN_STATE_NEEDS_ATTENTION:
			advice = "To see what a run needs: greenlight show ID"
		case task.Run.GetBranch() != "" && source.IsURL(task.Repo):
			advice = "To get a branch of a remote repository, in a clone: greenlight fetch ID"
		case state == pb.RunState_RUN_STATE_FAILED:
			advice = "To start the failed tasks again, add --retry-failed."
		}
		if advice != "" && !slices.Contains(said, advice) {
			said = append(said, advice)
		}
	}
	b.Stderr.Prose(said...)
}

// nextStep says what will start a task that has not started.
func (b *batcher) nextStep(task *batch.Task) string {
	if b.goesOn() && b.submitted[task.ID] != nil {
		return "The server starts it once there is room; to prevent that: " + b.stopCommand()
	}
	return "Once there is room, run the batch again."
}

// goesOn reports whether a server may still start tasks when this command has left.
func (b *batcher) goesOn() bool {
	over := b.Status.GetState() == pb.BatchState_BATCH_STATE_ENDED || b.Status.GetStopped()
	return b.submitted != nil && b.client.Holder().Lasting && !over
}

// adviseLeaving says what happens to an unfinished batch without this command.
func (b *batcher) adviseLeaving(lead string) {
	if !b.goesOn() {
		b.Stderr.Prose("", lead+" Nothing is lost, and no more tasks start until the same command takes up the batch.")
		return
	}
	b.Stderr.Prose("", lead+" The batch goes on at the server. The same command follows it again, and imports its branches.",
		"To see it: greenlight batches show "+shellWord(b.Name), "To stop it: "+b.stopCommand())
}

func (b *batcher) stopCommand() string { return "greenlight batches stop " + shellWord(b.Name) }

func shellWord(text string) string {
	quoted, _ := syntax.Quote(text, syntax.LangBash) // it fails only for a NUL, which no label has
	return prose.Line(quoted)
}
