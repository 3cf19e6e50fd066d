package executor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor"
)

type (
	files   = testbed.Files
	replies = []modeltest.Reply
)

var (
	write, command = modeltest.Write, modeltest.Command
	done           = modeltest.Finish("done", "Did it.")
)

// A fixture is an executor on the local back end, and a run whose approved plan may change src.
type fixture struct {
	*testing.T
	store *jobtest.Store
	model *modeltest.Model
	run   *pb.Run
}

func newFixture(t *testing.T, store *jobtest.Store) *fixture {
	t.Parallel()
	base := files{"src/a.txt": "one\ntwo\n", "other": "untouched\n", ".gitignore": "*.log\n"}
	return &fixture{T: t, store: store, model: modeltest.New(modeltest.Script{}), run: &pb.Run{
		Source: store.Source(t, base),
		Plans:  []*pb.Plan{{Approved: true, Steps: []*pb.Step{{Title: "Do it", Paths: []string{"src"}}}}},
		Spec: &pb.RunSpec{
			Task:        "Do it",
			Model:       modeltest.Name,
			Environment: &pb.Environment{Sandbox: pb.Sandbox_SANDBOX_LOCAL},
			Limits:      jobtest.Limits(),
		},
	}}
}

func (f *fixture) handle(job *pb.Job) (*pb.JobResult, error) {
	worker := executor.Executor{
		Model:    jobtest.Model(f, f.model),
		Sources:  f.store.Sources,
		Backends: map[pb.Sandbox]executor.Backend{pb.Sandbox_SANDBOX_LOCAL: executor.Local{Cache: f.TempDir()}},
	}
	return worker.Handle(f.Context(), f.store.Work(f, &pb.Record{Run: f.run, Job: job}))
}

// execute has the model give some replies.
func (f *fixture) execute(script ...modeltest.Reply) *pb.Execution {
	f.model.Add(modeltest.Script{Executor: script})
	result, err := f.handle(&pb.Job{Kind: pb.JobKind_JOB_KIND_EXECUTE, Budget: jobtest.Limits()})
	require.NoError(f, err)
	return result.GetExecution()
}

// check makes the pass on work that rewrites src/a.txt.
func (f *fixture) check(commands ...string) *pb.CheckRun {
	f.run.Spec.Checks = commands
	changes := f.store.Put(f, []*pb.Change{{Path: "src/a.txt", Mode: pb.FileMode_FILE_MODE_REGULAR, Content: []byte("new \n")}})
	order := &pb.Order{Purpose: pb.Purpose_PURPOSE_WORK, Changes: changes}
	result, err := f.handle(&pb.Job{Kind: pb.JobKind_JOB_KIND_CHECK, Orders: []*pb.Order{order}})
	require.NoError(f, err)
	return result.GetChecks().GetRuns()[0]
}

func TestToolsChangeOnlyWhatThePlanAllows(t *testing.T) {
	const deleted = "(deleted)"
	edit := func(old, replacement string) modeltest.Reply {
		return modeltest.Use("edit_file", "path", "src/a.txt", "old", old, "new", replacement)
	}
	store := jobtest.NewStore(t)
	for name, c := range map[string]struct {
		script  replies
		changes files
		// told is in the result of the last call.
		told string
	}{
		"an edit":                    {replies{edit("two", "2")}, files{"src/a.txt": "one\n2\n"}, "Edited src/a.txt"},
		"an edit that is undone":     {replies{edit("two", "2"), edit("2", "two")}, files{}, "Edited src/a.txt"},
		"an edit of missing text":    {replies{edit("three", "3")}, files{}, "was not changed"},
		"a command sees a write":     {replies{write("src/b", "hello"), command("cat src/b")}, files{"src/b": "hello"}, "hello\n[Exit code 0]"},
		"a write outside the plan":   {replies{write("other", "")}, files{}, "use request_paths"},
		"a new file outside":         {replies{write("notes", "")}, files{}, "It is scratch"},
		"an ignored file":            {replies{write("src/a.log", "")}, files{}, "ignored by git"},
		"a command moves a file":     {replies{command("mv src/a.txt src/b")}, files{"src/a.txt": deleted, "src/b": "one\ntwo\n"}, "code 0"},
		"a command outside the plan": {replies{command("echo spoilt > other")}, files{}, "were put back: other"},
		"what was put back is there": {replies{command("rm other"), command("cat other")}, files{}, "untouched"},
		"scratch can be read":        {replies{command("echo hi > notes"), modeltest.Use("read_file", "path", "notes")}, files{}, "hi"},
		"a failing command":          {replies{command("exit 7")}, files{}, "[Exit code 7]"},
		"a program that is not allowed": {
			replies{command("touch src/b; no-such-program")}, files{}, "not on the list of allowed programs",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, store)
			execution := f.execute(append(c.script, done)...)
			require.Nil(t, execution.GetInterruption())
			changes := files{}
			for _, change := range store.Changes(t, execution.GetChanges()) {
				changes[change.GetPath()] = string(change.GetContent())
				if tree.Deleted(change) {
					changes[change.GetPath()] = deleted
				}
			}
			assert.Equal(t, c.changes, changes)
			messages := f.model.Requests("executor")[len(c.script)].Messages
			assert.Contains(t, messages[len(messages)-1].Content, c.told)
		})
	}
}

func TestAnInterruptionKeepsTheWork(t *testing.T) {
	store := jobtest.NewStore(t)
	for want, reply := range map[string]modeltest.Reply{
		`replan: ?"It is wrong."`:   modeltest.Finish("replan", "It is wrong."),
		`CAUSE_BLOCKED.*"No key."`:  modeltest.Finish("blocked", "No key."),
		`request:.*paths: ?"other"`: modeltest.Use("request_paths", "paths", []string{"other"}, "reason", "It is needed."),
	} {
		t.Run("", func(t *testing.T) {
			execution := newFixture(t, store).execute(write("src/b", ""), reply)
			assert.Regexp(t, want, execution.String())
			assert.Len(t, store.Changes(t, execution.GetChanges()), 1)
		})
	}
}

func TestPrepareStopsARunThatCouldNeverPass(t *testing.T) {
	store := jobtest.NewStore(t)
	for name, c := range map[string]struct{ setup, check, reason string }{
		"setup fails":          {"echo oops; false", "true", "(?s)^setup `echo oops; false` .*oops\nCorrect --setup"},
		"a program is missing": {"", "no-such-linter .", "the sandbox has no no-such-linter"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, store)
			f.run.Spec.Environment.Setup = c.setup
			f.run.Spec.Checks = []string{c.check}
			_, err := f.handle(&pb.Job{Kind: pb.JobKind_JOB_KIND_PREPARE})
			stop := queue.Stopped(t.Context(), err)
			assert.Equal(t, pb.Cause_CAUSE_SETUP, stop.GetCause())
			assert.Regexp(t, c.reason, stop.GetReason())
		})
	}
}

func TestAPassOverTheChecks(t *testing.T) {
	store := jobtest.NewStore(t)
	for name, test := range map[string]func(*fixture){
		"sees the change as a commit": func(f *fixture) {
			result := f.check("git diff --name-only HEAD^ HEAD").GetResults()[0]
			assert.Equal(f, "src/a.txt\n", store.Log(f, result.GetLog()))
		},
		"runs a check of uncommitted work on that too": func(f *fixture) {
			assert.Contains(f, f.check("git diff --check").GetResults()[0].GetOutput(), "trailing whitespace")
		},
		"names an early line that failed": func(f *fixture) {
			parts := f.check("false\ntrue").GetResults()[0].GetFailedParts()
			require.Len(f, parts, 1)
			assert.Equal(f, "false", parts[0].GetCommand())
		},
		"ends at a check that the work has broken": func(f *fixture) {
			f.run.Baseline = &pb.CheckRun{Results: []*pb.CheckResult{{}, {}}}
			assert.Len(f, f.check("false", "true").GetResults(), 1)
		},
		"goes on after one that failed before": func(f *fixture) {
			f.run.Baseline = &pb.CheckRun{Results: []*pb.CheckResult{{ExitCode: 1}, {}}}
			assert.Len(f, f.check("false", "true").GetResults(), 2)
		},
		"blames the work for a setup that only it breaks": func(f *fixture) {
			f.run.Spec.Environment.Setup = "grep one src/a.txt"
			assert.Contains(f, f.check("true").GetSetupFailure(), "setup `grep one src/a.txt` failed")
		},
		"does not store a flood": func(f *fixture) {
			result := f.check("head -c 34000000 /dev/zero").GetResults()[0]
			assert.Contains(f, result.GetUnreadable(), "over the limit of 32 MiB")
			assert.Nil(f, result.GetLog())
		},
	} {
		t.Run(name, func(t *testing.T) { test(newFixture(t, store)) })
	}
}
