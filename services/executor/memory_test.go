package executor_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/services/executor"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// killedWhole is a back end that lays any death of a guest to memory, as a kubelet does on cgroup v2.
type killedWhole struct{ executor.Backend }

func (k killedWhole) Open(ctx context.Context, spec sandbox.Spec) (*sandbox.Box, error) {
	box, err := k.Backend.Open(ctx, spec)
	if err == nil {
		box.Memory = 1 << 20
		box.Diagnose = func() error { return sandbox.ErrMemory }
	}
	return box, err
}

// killGuest ends the command's own parent.
const killGuest = "kill -KILL $PPID"

func (f *fixture) executorThatRunsOutOfMemory() executor.Executor {
	backend := killedWhole{executor.Local{Cache: f.TempDir()}}
	return executor.Executor{
		Model: jobtest.Model(f, f.model), Sources: f.store.Sources, Backends: map[pb.Sandbox]executor.Backend{pb.Sandbox_SANDBOX_LOCAL: backend},
	}
}

func TestTheModelHearsOfASandboxKilledForMemoryAndGoesOnInANewOne(t *testing.T) {
	store := jobtest.NewStore(t)
	for name, size := range map[string]int{"small": 0, "scanned later": 2000} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, store)
			base := files{"src/a.txt": "one\n"}
			for n := range size {
				base[fmt.Sprint("data/", n)] = ""
			}
			f.run.Source = store.Source(t, base)
			f.run.Spec.AllowCommands = []string{"*"}
			f.model.Add(modeltest.Script{Executor: replies{write("src/kept", ""), command("touch src/lost; " + killGuest), command("ls src"), done}})
			worker := f.executorThatRunsOutOfMemory()
			work := store.Work(t, &pb.Record{Run: f.run, Job: &pb.Job{Kind: pb.JobKind_JOB_KIND_EXECUTE, Budget: jobtest.Limits()}})

			_, err := worker.Handle(t.Context(), work)
			require.ErrorIs(t, err, sandbox.ErrMemory, "for which the queue tries the job again")
			result, err := worker.Handle(t.Context(), work)
			require.NoError(t, err)
			require.Len(t, store.Changes(t, result.GetExecution().GetChanges()), 1)
			heard := f.model.Requests("executor")[3].Text()
			assert.Regexp(t, `(?s)changes to files are lost.*more than the sandbox's 1 MiB.*was rebuilt.*a.txt\nkept\n\[Exit code 0`, heard)
		})
	}
}

func TestACheckThatKillsItsSandboxFailsAndTheNextOneRuns(t *testing.T) {
	f := newFixture(t, jobtest.NewStore(t))
	f.run.Spec.Checks = []string{killGuest, "grep one src/a.txt"}
	order := &pb.Order{Purpose: pb.Purpose_PURPOSE_RERUN, Changes: f.store.Put(t, nil)}
	work := f.store.Work(t, &pb.Record{Run: f.run, Job: &pb.Job{Kind: pb.JobKind_JOB_KIND_CHECK, Orders: []*pb.Order{order}}})
	result, err := f.executorThatRunsOutOfMemory().Handle(t.Context(), work)
	require.NoError(t, err)
	results := result.GetChecks().GetRuns()[0].GetResults()
	require.Len(t, results, 2)
	assert.True(t, results[0].GetOutOfMemory())
	assert.NotZero(t, results[0].GetExitCode())
	assert.Equal(t, "one\n", results[1].GetOutput())
}
