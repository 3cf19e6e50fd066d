package executor

import (
	"context"
	"errors"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	guestv1 "github.com/greenlight/greenlight/gen/greenlight/guest/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/sandbox"
)

// maxCheckOutput is how much of each check's output a run keeps.
const maxCheckOutput = 16 << 10

// check runs every check in a sandbox that the model has never touched.
func (e Executor) check(ctx context.Context, work *queue.Work, view *tree.View) (*pb.JobResult, error) {
	s := e.site(work, view)
	checks := &pb.CheckRun{Tree: work.Run().GetDiff().GetTree(), Image: runs.ImageName(s.environment)}
	err := s.runChecks(ctx, checks)
	if failure, ok := errors.AsType[setupError](err); ok {
		if len(view.Changes()) == 0 && !s.altered() {
			return nil, failure.stop()
		}
		checks.SetupFailure, err = failure.Error(), nil
	}
	return &pb.JobResult{Value: &pb.JobResult_Check{Check: checks}}, err
}

func (s site) runChecks(ctx context.Context, checks *pb.CheckRun) error {
	r, err := s.open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	spec := s.work.Run().GetSpec()
	way := s.network(ctx, s.work, spec.GetAllowHosts())
	defer way.Close()
	way.attach(r.Box)
	checks.PreparedImage, checks.SetupHosts = r.Image, r.inputs.hosts
	for _, command := range spec.GetChecks() {
		if err := s.startServices(ctx, r); err != nil {
			return err
		}
		way.note("running "+command, true)
		started := time.Now()
		exit, err := r.Exec(ctx, sandbox.Command{Shell: command, Dir: s.environment.GetWorkdir(), Timeout: spec.GetLimits().GetCommandTimeout().AsDuration(), MaxOutput: maxCheckOutput})
		if refusal, refused := errors.AsType[*sandbox.RefusalError](err); refused {
			return setupErrorf("the check `%s` cannot start: %v", command, refusal)
		}
		if err != nil {
			return err
		}
		result := checkResult(command, exit)
		result.Output, result.Time = result.GetOutput()+agent.Printable(way.explain(exit)), durationpb.New(time.Since(started))
		if program := missingProgram(result); program != "" && s.work.Job().GetKind() == pb.JobKind_JOB_KIND_PREPARE {
			return setupErrorf("the check `%s` cannot run, as the sandbox has no %s; install it with --setup, or choose another --image", command, program)
		}
		checks.Results = append(checks.Results, result)
	}
	return nil
}

func checkResult(command string, exit *guestv1.Exit) *pb.CheckResult {
	return &pb.CheckResult{
		Command: command, ExitCode: exit.GetCode(), TimedOut: exit.GetTimedOut(), OutOfMemory: exit.GetOutOfMemory(),
		Output: agent.Printable(string(exit.GetOutput())),
	}
}

// missingProgram is the program that a check starts with, if the shell could not find it.
// One with a path is the repository's own, and the task may be to write it.
func missingProgram(result *pb.CheckResult) string {
	program, _, _ := strings.Cut(strings.TrimSpace(result.GetCommand()), " ")
	if said := result.GetOutput(); result.GetExitCode() == 127 && !strings.Contains(program, "/") &&
		(strings.Contains(said, " "+program+": command not found") || strings.Contains(said, " "+program+": not found")) {
		return program
	}
	return ""
}
