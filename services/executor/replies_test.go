package executor_test

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/internal/modeltest"
)

// inOneReply has the model make some calls at once and then finish. It returns their results.
func (f *fixture) inOneReply(calls ...modeltest.Reply) (results []string) {
	var all modeltest.Reply
	for _, call := range calls {
		all.Calls = append(all.Calls, call.Calls...)
	}
	f.execute(all, done)
	for _, message := range f.model.Requests("executor")[1].Messages {
		if message.ToolCallID != "" {
			results = append(results, message.Content)
		}
	}
	return results
}

func TestACommandDoesNotRunAfterWhatItMayDependOnHasFailed(t *testing.T) {
	const ran, skipped = "ran\n", "was not run, as an earlier"
	store := jobtest.NewStore(t)
	for name, c := range map[string]struct {
		first modeltest.Reply
		want  string
	}{
		"an edit that misses":        {modeltest.Use("edit_file", "path", "src/a.txt", "old", "absent", "new", "x"), skipped},
		"a write that is refused":    {write("other", ""), skipped},
		"a command that fails":       {command("false"), skipped},
		"a tool that does not exist": {modeltest.Use("apply_patch"), skipped},
		"a command that may fail":    {modeltest.Use("run_command", "command", "false", "may_fail", true), ran},
		"a read that fails":          {modeltest.Use("read_file", "path", "absent"), ran},
		"a command that has scratch": {command("touch notes"), ran},
	} {
		t.Run(name, func(t *testing.T) {
			results := newFixture(t, store).inOneReply(c.first, write("src/b", ""), command("echo ran"))
			assert.Equal(t, "Wrote src/b.", results[1], "a write is dear to repeat, and checks itself")
			assert.Contains(t, results[2], c.want)
		})
	}
}

func TestScratchFilesInTmp(t *testing.T) {
	name := "/" + rand.Text() + "/it's a.txt"
	results := newFixture(t, jobtest.NewStore(t)).inOneReply(
		write("/tmp"+name, "100% $HOME\n"),
		modeltest.Use("edit_file", "path", "/tmp"+name, "old", "100", "new", "99"),
		command(`cat "$TMPDIR`+name+`"`),
		modeltest.Use("read_file", "path", "/tmp"+name),
		modeltest.Use("read_file", "path", "/tmp/absent"),
		write("/tmp/../etc/file", ""),
	)
	for i, want := range []string{"$TMPDIR" + name, "Edited", "99% $HOME\n", "1\t99% $HOME\n", "there is no file", "outside the repository"} {
		assert.Contains(t, results[i], want)
	}
	assert.NoFileExists(t, "/tmp"+name, "the local back end's /tmp is the machine's")
}

func TestAReportAndTheResultsThatItsAuthorHadNotSeen(t *testing.T) {
	store := jobtest.NewStore(t)
	t.Run("a change's report takes them along", func(t *testing.T) {
		reply := command("echo 3 passed")
		finish := modeltest.Use("finish_step", "outcome", "done", "summary", "Did it.", "limits", "Not on Windows.")
		reply.Calls = append(reply.Calls, finish.Calls...)
		steps := newFixture(t, store).execute(reply).GetSteps()
		require.Len(t, steps, 1)
		assert.Equal(t, "Did it.\nLimits: Not on Windows.", steps[0].GetSummary())
		assert.Equal(t, "$ echo 3 passed\n3 passed\n[Exit code 0]", steps[0].GetLastCommand())
	})
	t.Run("an answer waits for them", func(t *testing.T) {
		f := newFixture(t, store)
		f.run.Spec.Kind = pb.RunKind_RUN_KIND_ASK
		assert.Contains(t, f.inOneReply(command("true"), done)[1], "the step has not ended")
	})
	t.Run("a change waits for its folder's instructions", func(t *testing.T) {
		f := newFixture(t, store)
		f.run.Source = store.Source(t, files{"src/deep/AGENTS.md": "Use tabs."})
		results := f.inOneReply(write("src/deep/new", ""), done)
		assert.Contains(t, results[0], "Use tabs.")
		assert.Contains(t, results[1], "the step has not ended")
	})
}
