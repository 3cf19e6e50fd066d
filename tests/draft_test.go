package tests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// risky is a model that greets, and writes a file that carries a risk.
func risky(path string) script {
	s := doing([]string{"greeting", path}, write("greeting", "hello\n"), write(path, "new\n"))
	s.Summary = replies{{Content: "Say hello to everyone"}}
	return s
}

// A pull is a pull request as Gitea gives it.
type pull struct {
	Title, Body string
	Draft       bool
}

func (f forge) pulls() (all []pull) {
	f.call("GET", "/repos/team/shop/pulls?state=all", "", &all)
	return all
}

func TestAWaitingDiffGoesIntoADraftOnARealGitea(t *testing.T) {
	w := newWorld(t, greeting, risky(".gitea/workflows/ci.yml"))
	f := startGitea(w)
	w.repo.Git("remote", "add", "origin", strings.Replace(f.url, "://", "://team:"+f.token+"@", 1)+"/team/shop.git")
	w.repo.Git("push", "--set-upstream", "origin", "main")
	w.set("GREENLIGHT_FORGE="+f.url+"=gitea", "GREENLIGHT_GIT_TOKEN="+f.url+"="+w.file(f.token))

	w.cli("run", "Greet", "--yes", "--draft-pr", "--no-draft-pr").exits(2).says("the operator forbids")
	w.cli("run", "Greet", "--yes", "--draft-pr").exits(3).says("No draft pull request", "changes what CI runs")
	require.Empty(t, w.repo.Git("ls-remote", "origin", "greenlight/*"))

	w.model.Add(risky("auth.txt"))
	run := w.cli("run", "Greet", "--yes", "--draft-pr", "--json").exits(3).says("which nobody has approved: " + f.url).run()
	draft := f.pulls()[0]
	require.True(t, draft.Draft)
	require.Regexp(t, `(?s)Nobody has approved this change.*Risks.*authentication.*auth.txt`, draft.Body)
	w.cli("evidence", run.GetId(), "-o", "-").exits(2)

	// A person corrects it, the base moves, and the same pull request takes each in turn.
	patch := w.file("--- a/auth.txt\n+++ b/auth.txt\n@@ -1 +1 @@\n-new\n+corrected\n")
	w.cli("revise", run.GetId(), "--patch", patch).exits(3)
	w.repo.Commit(files{"moved": ""})
	w.repo.Git("push")
	w.cli("refresh", run.GetId()).exits(3)
	run = w.json(0, "approve", run.GetId())

	require.Len(t, f.pulls(), 1)
	ready := f.pulls()[0]
	require.False(t, ready.Draft)
	require.Equal(t, "Say hello to everyone", ready.Title)
	require.NotContains(t, ready.Body, "Nobody has approved")
	require.Contains(t, w.repo.Git("ls-remote", "origin", run.GetBranch()), run.GetDelivery().GetCommit())
	require.Equal(t, "auth.txt\ngreeting", w.repo.Git("diff", "--name-only", "main..."+run.GetBranch()))
	require.Equal(t, "corrected\n", w.repo.Show(run.GetBranch(), "auth.txt"))
	approved := w.repo.Git("log", "--format=%H", "--grep=Greenlight-Approved-By", run.GetBranch())
	require.Equal(t, run.GetDelivery().GetCommit(), approved, "only the last commit claims an approval")
}
