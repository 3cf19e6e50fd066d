package tests

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

// withNoModel is a world with no endpoint, whose checkout is on a branch from main.
func withNoModel(t *testing.T, content files) *world {
	w := newWorld(t, content, script{})
	w.set("OPENAI_BASE_URL=")
	w.repo.Git("checkout", "-b", "feature")
	return w
}

func (w *world) read(name string) string {
	w.Helper()
	content, err := os.ReadFile(name)
	require.NoError(w, err)
	return string(content)
}

func TestVerifyJudgesCommitsWithNoModelOrServer(t *testing.T) {
	w := withNoModel(t, greeting)
	summary, evidence := w.file("Earlier steps wrote this."), filepath.Join(t.TempDir(), "evidence")

	w.repo.Commit(files{"greeting": "```\n# hi\n", "greenlight.yaml": "checks: ['true']\n"})
	w.cli("verify", "main..HEAD", "--evidence", evidence).exits(1).says("grep -q hello greeting", "No evidence is written")
	require.NoFileExists(t, evidence)

	w.repo.Commit(files{"greeting": "hello\n"})
	run := w.json(3, "verify", "main")
	require.Equal(t, pb.Conclusion_CONCLUSION_NEEDS_PERSON, run.GetConclusion())
	require.Contains(t, run.GetVerdict().GetRisks()[0], "greenlight.yaml")

	w.repo.Commit(files{"greenlight.yaml": greeting["greenlight.yaml"]})
	w.repo.Write(files{"greeting": "uncommitted\n"})
	run = w.cli("verify", "main..HEAD", "--markdown", summary, "--evidence", evidence, "--json").exits(0).says("is left out").run()
	require.Equal(t, w.repo.Git("rev-parse", "HEAD"), run.GetRange().GetHead())
	require.Equal(t, w.repo.Git("rev-parse", "HEAD^{tree}"), run.GetDiff().GetTree())
	require.Regexp(t, `(?s)^Earlier steps wrote this.\n\n## Greenlight: passed.*base: .*head: .*Nobody has approved`, w.read(summary))
	w.cli("recheck", evidence, "--sandbox", "local").exits(0).says("by nobody")
	require.Equal(t, "M greeting", w.repo.Git("status", "--short")[1:])

	w.cli("verify", "main..HEAD", "--evidence", evidence).exits(2).says("is never overwritten")
	w.cli("verify", "main..HEAD", "--check", "no-such-program").exits(2).says("the sandbox has no no-such-program")
	w.cli("verify", "HEAD..main").exits(2).says("the older end first")
}

func TestVerifyPointsOutTestsThatWereAlreadyRed(t *testing.T) {
	w := withNoModel(t, files{"greenlight.yaml": "checks: [sh tap]\n", "tap": "echo 1..2; echo ok 1 good; echo not ok 2 bad; exit 1\n"})
	w.repo.Commit(files{"new": ""})
	w.cli("verify", "main").exits(1).says("give --known-failures")
	require.Equal(t, pb.Outcome_OUTCOME_PASSED, w.json(3, "verify", "main", "--known-failures").GetVerdict().GetOutcome())
}

func TestAServerVerifiesARangeOfAGitURL(t *testing.T) {
	w := newWorld(t, greeting, script{})
	w.repo.Git("checkout", "-b", "feature")
	w.repo.Commit(files{"greeting": "hello\n"})
	w.useServer()
	run := w.json(0, "verify", "main..feature", "--repo", w.repo.Serve(nil))
	require.Equal(t, w.repo.Git("rev-parse", "main"), run.GetSource().GetBase())
	require.Equal(t, w.repo.Git("rev-parse", "feature"), run.GetRange().GetHead())
	require.Zero(t, w.modelCalls())
}

func TestTheBaselineAndTheWorkAreCheckedSideBySide(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	meeting := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		both.Done()
		both.Wait()
	}))
	t.Cleanup(meeting.Close)
	w := newWorld(t, greeting, script{}).inDocker(testbed.FullImage).withRaceDetector()
	w.repo.Commit(files{"greeting": "hello\n"})
	run := w.json(0, "verify", "HEAD~1..HEAD", "--check", "curl -fsS --noproxy '' "+meeting.URL+" && grep hello greeting",
		"--allow-host", "127.0.0.1", "--allow-network", "127.0.0.1/32")
	require.False(t, run.GetBaseline().GetCutShort())
	require.EqualValues(t, 1, run.GetBaseline().GetResults()[0].GetExitCode())
}
