package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
)

func (s *server) addTools(protocol *sdk.Server) {
	reads := &sdk.ToolAnnotations{ReadOnlyHint: true}
	adds := &sdk.ToolAnnotations{DestructiveHint: new(false)}
	tool := func(name string, hints *sdk.ToolAnnotations, description string) *sdk.Tool {
		return &sdk.Tool{Name: name, Description: description, Annotations: hints}
	}
	add(s, protocol, tool("start_run", adds,
		"Start a coding task, or a question, on the repository. It stops at a plan, which a person must approve."), (*call).start)
	add(s, protocol, tool("verify", adds,
		"Judge commits by running the checks on them in a clean sandbox. No model is called, and uncommitted work is left out. "+
			"Trust the change only if the conclusion is passed."), (*call).verify)
	add(s, protocol, tool("get_run", reads, "Say where a run stands, after waiting while it works."), (*call).get)
	add(s, protocol, tool("list_runs", reads, "List the newest 20 runs."), (*call).list)
	add(s, protocol, tool("get_diff", reads, "Read a run's work as a patch, 32 KB at a time."), (*call).diff)
	add(s, protocol, tool("tell_run", adds,
		"Send a message to a working run's model, or answer the question that it has stopped at. It allows nothing more."), (*call).tell)
	add(s, protocol, tool("revise_run", adds, "Send the plan or the diff that waits back, with feedback."), (*call).revise)
	add(s, protocol, tool("fetch_branch", adds,
		"Add a delivered run's branch to the repository. The files that are checked out stay as they are."), (*call).fetch)
	add(s, protocol, tool("cancel_run", nil, "End a run for good."), (*call).cancel)
}

type runArgs struct {
	RunID string `json:"run_id"`
}

type startArgs struct {
	Task string `json:"task" jsonschema:"what to do, with all that someone new to it needs"`
	Ask  bool   `json:"ask,omitempty" jsonschema:"the task is a question, and nothing is to change"`
	Ref  string `json:"ref,omitempty" jsonschema:"the revision to start from; the default is the files as they are"`
	waitArgs
}

func (c *call) start(ctx context.Context, args startArgs) (runStatus, error) {
	run, err := c.preset.Start(ctx, c.client, args.Task, args.Ref, args.Ask)
	if err != nil {
		return runStatus{}, err
	}
	return c.follow(ctx, run.GetId(), args.waitArgs)
}

type verifyArgs struct {
	Range string `json:"range" jsonschema:"BASE..HEAD, such as main..HEAD"`
	waitArgs
}

func (c *call) verify(ctx context.Context, args verifyArgs) (runStatus, error) {
	run, err := c.preset.Verify(ctx, c.client, args.Range)
	if err != nil {
		return runStatus{}, err
	}
	return c.follow(ctx, run.GetId(), args.waitArgs)
}

type getArgs struct {
	runArgs
	waitArgs
}

func (c *call) get(ctx context.Context, args getArgs) (runStatus, error) {
	return c.follow(ctx, args.RunID, args.waitArgs)
}

type listedRun struct {
	RunID string `json:"run_id"`
	State string `json:"state"`
	Task  string `json:"task"`
}

type runList struct {
	Runs []listedRun `json:"runs"`
}

func (c *call) list(ctx context.Context, _ struct{}) (runList, error) {
	const most = 20
	found, err := c.client.List(ctx, new(pb.ListRunsRequest), most)
	list := runList{Runs: []listedRun{}}
	for _, run := range found.GetRuns() {
		task := fmt.Sprintf("%.200s", prose.Line(run.GetSpec().GetTask()))
		state := runs.Word(run.GetState(), "RUN_STATE_")
		list.Runs = append(list.Runs, listedRun{RunID: run.GetId(), State: state, Task: task})
	}
	return list, err
}

// findToSteer refuses a run that would approve or push, with no person, what a caller made it do.
func (c *call) findToSteer(ctx context.Context, id string) (*pb.Run, error) {
	run, err := c.client.Find(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case run.GetSpec().GetAutoApprove() > pb.AutoApprove_AUTO_APPROVE_NONE:
		return nil, fmt.Errorf("run %s has automatic approval, so only a person can steer it", run.GetId())
	case run.GetSpec().GetPublish().GetDraft():
		return nil, fmt.Errorf("run %s pushes unapproved work as a draft, so only a person can steer it", run.GetId())
	}
	return run, nil
}

// signed keeps the record from passing a program's words off as the person's, under whose name they are stored.
func signed(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the text is empty; say what the model should know")
	}
	return strings.TrimSpace(text) + "\n(Sent through MCP.)", nil
}

type tellArgs struct {
	runArgs
	Message string `json:"message" jsonschema:"up to 4,000 bytes"`
	waitArgs
}

func (c *call) tell(ctx context.Context, args tellArgs) (runStatus, error) {
	message, err := signed(args.Message)
	if err != nil {
		return runStatus{}, err
	}
	run, err := c.findToSteer(ctx, args.RunID)
	if err != nil {
		return runStatus{}, err
	}
	if run.GetQuestion() == "" {
		_, err = c.client.Tell(ctx, run.GetId(), message)
	} else {
		err = c.answer(ctx, run, message)
	}
	if err != nil {
		return runStatus{}, err
	}
	return c.follow(ctx, run.GetId(), args.waitArgs)
}

// answer names the run's limits as they are, as the gateway would otherwise renew one that is used up.
func (c *call) answer(ctx context.Context, run *pb.Run, message string) error {
	if err := c.client.CanWork(); err != nil {
		return err
	}
	request := &pb.ContinueRunRequest{RunId: run.GetId(), Message: message, Limits: run.GetSpec().GetLimits(), UpdateTime: run.GetUpdateTime()}
	_, err := c.client.ContinueRun(ctx, request)
	return err
}

type reviseArgs struct {
	runArgs
	ApprovalID string `json:"approval_id" jsonschema:"that of the plan or the diff which you read"`
	Feedback   string `json:"feedback" jsonschema:"what should be different"`
	KeepPlan   bool   `json:"keep_plan,omitempty" jsonschema:"for a diff: mend it within the approved plan, with no new one"`
	waitArgs
}

func (c *call) revise(ctx context.Context, args reviseArgs) (runStatus, error) {
	feedback, err := signed(args.Feedback)
	if err != nil {
		return runStatus{}, err
	}
	run, err := c.findToSteer(ctx, args.RunID)
	if err != nil {
		return runStatus{}, err
	}
	if err := c.client.CanWork(); err != nil {
		return runStatus{}, err
	}
	request := &pb.ReviseRequest{RunId: run.GetId(), ApprovalId: args.ApprovalID, Message: feedback, KeepPlan: args.KeepPlan}
	if _, err := c.client.Revise(ctx, request); err != nil {
		return runStatus{}, err
	}
	return c.follow(ctx, run.GetId(), args.waitArgs)
}

func (c *call) cancel(ctx context.Context, args runArgs) (runStatus, error) {
	run, err := c.client.Find(ctx, args.RunID)
	if err != nil {
		return runStatus{}, err
	}
	cancelled, err := c.client.CancelRun(ctx, &pb.CancelRunRequest{RunId: run.GetId(), Message: "cancelled through MCP"})
	if err != nil {
		return runStatus{}, err
	}
	return c.describe(ctx, cancelled.GetRun()), nil
}

type fetched struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

func (c *call) fetch(ctx context.Context, args runArgs) (fetched, error) {
	run, err := c.client.Find(ctx, args.RunID)
	if err != nil {
		return fetched{}, err
	}
	if run.GetBranch() == "" || checkout.AwaitsPush(run) {
		return fetched{}, errors.New("the run has delivered no branch. " + report.NextStep(run))
	}
	root, err := source.Root(ctx, c.preset.Repo())
	if err != nil {
		return fetched{}, err
	}
	if err := checkout.CheckHoldsBase(ctx, root, run); err != nil {
		return fetched{}, err
	}
	if err := checkout.ImportBranch(ctx, c.app, c.client, run, root); err != nil {
		return fetched{}, err
	}
	commit := run.GetDelivery().GetCommit()
	repo := git.Repo{Dir: root}
	if !repo.IsAncestor(ctx, commit, "refs/heads/"+run.GetBranch()) {
		return fetched{}, fmt.Errorf("the branch is checked out, so it was not moved; take the commit with `git merge --ff-only %s`", commit)
	}
	return fetched{Branch: run.GetBranch(), Commit: commit}, nil
}
