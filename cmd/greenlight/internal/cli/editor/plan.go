package editor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/proto"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/plans"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// A draft is a plan as a person edits it.
type draft struct {
	Summary      string
	Steps        []draftStep
	Hosts        []string `yaml:",flow"`
	Image, Setup string
}

type draftStep struct {
	Title, Detail string
	Paths         []string
}

func draftHeading(run *pb.Run) string {
	scope := "Only the paths that it names can change."
	if inherited := report.Inherited(run, runs.Plan(run)); inherited != "" {
		scope = "The paths that it names can change, and no edit takes these away.\n# " + inherited
	}
	return "# Save and quit to approve this plan. Empty the file to approve nothing.\n# " + scope + "\n"
}

// An EditedPlan is a plan as a person saved it.
type EditedPlan struct {
	*pb.Plan
	// file stays until the plan has been taken, so that no edit is lost.
	file    string
	changed bool
}

// Done ends an edit, given how the call that sent it ended. After a failure, it says where the edit is kept.
func (p EditedPlan) Done(screen *ui.Screen, sendErr error) {
	if sendErr != nil {
		screen.Print("Your text is kept in " + p.file)
		return
	}
	_ = os.Remove(p.file)
}

// Plan opens the plan that waits in the user's editor. An edit that cannot be used is kept in its file.
func Plan(ctx context.Context, run *pb.Run) (EditedPlan, error) {
	if run.GetApproval().GetGate() != pb.Gate_GATE_PLAN {
		return EditedPlan{}, errors.New("--edit is for a plan, and none waits; change a diff with `greenlight revise --edit`")
	}
	name, err := writeDraft(run)
	if err != nil {
		return EditedPlan{}, err
	}
	original, _ := readDraft(name, run) // one that no longer reads well differs from any that does
	var plan *pb.Plan
	err = open(ctx, name)
	if err == nil {
		plan, err = readDraft(name, run)
	}
	if err != nil {
		return EditedPlan{}, fmt.Errorf("nothing was approved: %w\nYour text is kept in %s", err, name)
	}
	return EditedPlan{Plan: plan, file: name, changed: !proto.Equal(plan, original)}, nil
}

// ChangedPlan is Plan for someone who has not yet said that they approve, so to close the editor with no change approves nothing.
func ChangedPlan(ctx context.Context, run *pb.Run) (EditedPlan, error) {
	edited, err := Plan(ctx, run)
	if err == nil && !edited.changed {
		_ = os.Remove(edited.file)
		return EditedPlan{}, ErrUnchanged
	}
	return edited, err
}

// writeDraft puts the run's newest plan in a temporary file.
func writeDraft(run *pb.Run) (name string, err error) {
	plan := runs.Plan(run)
	d := draft{Summary: plan.GetSummary(), Hosts: plan.GetHosts(), Image: plan.GetImage(), Setup: plan.GetSetup()}
	for _, step := range plan.GetSteps() {
		d.Steps = append(d.Steps, draftStep{Title: step.GetTitle(), Detail: step.GetDetail(), Paths: step.GetPaths()})
	}
	text, err := yaml.Marshal(d)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "greenlight-plan-*.yaml")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(draftHeading(run) + string(text))
	return file.Name(), errors.Join(err, file.Close())
}

func readDraft(name string, run *pb.Run) (*pb.Plan, error) {
	text, err := option.ReadText(name)
	if err != nil {
		return nil, err
	}
	var d draft
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err = decoder.Decode(&d)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the plan is empty")
	}
	if err != nil {
		return nil, err
	}
	plan := &pb.Plan{Number: runs.Plan(run).GetNumber(), Summary: d.Summary, Hosts: d.Hosts, Image: d.Image, Setup: d.Setup}
	for _, step := range d.Steps {
		plan.Steps = append(plan.Steps, &pb.Step{Title: step.Title, Detail: step.Detail, Paths: step.Paths})
	}
	return plan, plans.Clean(plan, run)
}
