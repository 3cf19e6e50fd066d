package tests

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// adding is a model that writes one new file.
func adding(path string) script {
	s := doing([]string{path}, write(path, "new\n"))
	s.Summary = replies{{Content: "Add the file " + path + "\n\nIt was asked for."}}
	return s
}

func TestFollowUpsAddToALocalBranch(t *testing.T) {
	w := newWorld(t, greeting, greet())
	clone := w.repo.At(t.TempDir())
	clone.Git("clone", w.repo.Dir, ".")
	w.repo.Write(files{"draft": "uncommitted\n"})
	first := w.json(0, "run", "Greet", "--yes")
	branch := first.GetBranch()
	w.cli("followup", first.GetId()).exits(2).says("give a run's id and the task")

	worktree := w.repo.At(filepath.Join(t.TempDir(), "a person's worktree"))
	w.repo.Git("worktree", "add", worktree.Dir, branch)
	worktree.Commit(files{"mine": ""})
	w.model.Add(adding("second"))
	said := w.cli("followup", first.GetId(), "Add", "more", "--json").exits(0).says("is checked out, so it was not moved")
	second := said.run()
	require.Equal(t, second.GetSource().GetBase(), w.repo.Git("rev-parse", branch))
	for _, role := range []string{"planner", "executor"} {
		require.Regexp(t, `(?s)Task: Greet.*Say hello.*It says hello now.*# Task\s+Add more`, w.told(role))
	}
	advice := regexp.MustCompile(`git .*merge --ff-only \w+`).FindString(said.stderr)
	w.command("sh", "-c", advice).start().wait().exits(0)
	require.Equal(t, second.GetDelivery().GetCommit(), worktree.Git("rev-parse", "HEAD"))
	w.repo.Git("worktree", "remove", worktree.Dir)

	// The approver stands in a clone that has never had the branch.
	w.model.Add(adding("third"))
	third := w.json(3, "followup", first.GetId(), "Add yet more", "--auto-approve", "plan")
	approving := w.greenlight("approve", third.GetId())
	approving.Dir = clone.Dir
	approving.start().wait().exits(0)
	require.Equal(t, "Add the file third\nAdd the file second\nAdd files\nIt says hello now\nKeep uncommitted work",
		clone.Git("log", "--format=%s", "main.."+branch))
	require.Equal(t, second.GetDelivery().GetCommit(), w.repo.Git("rev-parse", branch))
	w.cli("fetch", third.GetId()).exits(0)
	w.cli("fetch", first.GetId()).exits(0)
	require.Equal(t, clone.Git("rev-parse", branch), w.repo.Git("rev-parse", branch))
	require.Equal(t, 1, strings.Count(w.cli("diff", third.GetId()).exits(0).stdout, "diff --git"))

	fresh, evidence := w.repo.At(t.TempDir()), filepath.Join(t.TempDir(), "evidence")
	fresh.Git("clone", "--no-local", "--single-branch", w.repo.Dir, ".")
	w.cli("evidence", third.GetId(), "-o", evidence).exits(0)
	w.cli("recheck", evidence, "--repo", fresh.Dir, "--sandbox", "local").exits(0)

	w.model.Add(adding("third"))
	fork := w.json(0, "fork", third.GetId(), "--step", "0", "--yes")
	require.Equal(t, second.GetDelivery().GetCommit(), w.repo.Git("rev-parse", fork.GetBranch()+"^"))
	require.NotEqual(t, branch, fork.GetBranch())
	require.Contains(t, w.told("executor"), "Task: Add more")
}

func TestAFollowUpAddsToThePullRequestOnARealGitea(t *testing.T) {
	w := newWorld(t, greeting, greet())
	f := startGitea(w)
	w.repo.Git("remote", "add", "origin", strings.Replace(f.url, "://", "://team:"+f.token+"@", 1)+"/team/shop.git")
	w.repo.Git("push", "--set-upstream", "origin", "main")
	w.set("GREENLIGHT_FORGE="+f.url+"=gitea", "GREENLIGHT_GIT_TOKEN="+f.url+"="+w.file(f.token))
	first := w.json(0, "run", "Greet", "--repo", f.url+"/team/shop.git", "--pr", "--yes")
	branch := first.GetBranch()
	require.Equal(t, first.GetDelivery().GetCommit(), w.repo.Git("rev-parse", branch), "the user stands in a clone of the URL")

	const pull = "/repos/team/shop/pulls/1"
	f.call("PATCH", pull, `{"body": "Edited by a person."}`, new(any))
	f.call("POST", "/repos/team/shop/contents/theirs", `{"branch": "`+branch+`", "content": "Cg==", "message": "Theirs"}`, new(any))
	w.model.Add(adding("second"))
	second := w.json(3, "followup", first.GetId(), "Add more", "--auto-approve", "plan")

	f.call("PATCH", pull, `{"state": "closed"}`, new(any))
	w.cli("followup", first.GetId(), "Add more").exits(2).says("is closed; reopen it")
	w.cli("approve", second.GetId()).exits(3).says("nothing was pushed")
	require.Equal(t, first.GetDelivery().GetCommit(), w.repo.Git("rev-parse", branch))
	f.call("PATCH", pull, `{"state": "open"}`, new(any))
	second = w.json(0, "continue", second.GetId())
	require.Equal(t, pb.RunState_RUN_STATE_SUCCEEDED, second.GetState())
	require.Equal(t, first.GetDelivery().GetPullRequestUrl(), second.GetDelivery().GetPullRequestUrl())
	require.Equal(t, "Add the file second\nTheirs\nIt says hello now", w.repo.Git("log", "--format=%s", "main.."+branch))
	require.Contains(t, w.repo.Git("ls-remote", "origin", branch), second.GetDelivery().GetCommit())

	var pulls []struct{ Title, Body string }
	f.call("GET", "/repos/team/shop/pulls?state=all", "", &pulls)
	require.Len(t, pulls, 1)
	require.Equal(t, "It says hello now", pulls[0].Title)
	require.Regexp(t, `(?s)^Edited by a person.*Follow-up.*Add more.*Add the file second`, pulls[0].Body)

	// The base moves on the forge, and the user's clone does not fetch. Delivered work is refreshed, and then a follow-up that waits.
	moveMain := func(path string) string {
		var added struct{ Commit struct{ SHA string } }
		f.call("POST", "/repos/team/shop/contents/"+path, `{"content": "Cg==", "message": "Move"}`, &added)
		return added.Commit.SHA
	}
	refresh := func(id string) *pb.Run {
		run := w.cli("refresh", id, "--yes", "--json").exits(0).says("git fetch && greenlight fetch").run()
		w.repo.Git("fetch")
		return w.json(0, "fetch", run.GetId())
	}
	main := moveMain("moved")
	w.cli("show", second.GetId()).says("1 commit behind main")
	merge := refresh(second.GetId())
	require.Equal(t, second.GetDelivery().GetCommit()+" "+main, w.repo.Git("log", "-1", "--format=%P", branch))
	w.model.Add(adding("third"))
	third := w.json(3, "followup", merge.GetId(), "Add a third", "--auto-approve", "plan")
	main = moveMain("moved-again")
	calls := w.modelCalls()
	w.cli("show", third.GetId()).says("To merge and verify it: greenlight refresh " + third.GetId())
	third = refresh(third.GetId())
	require.Equal(t, calls, w.modelCalls())
	require.Equal(t, "Add the file third\n\nthird", w.repo.Git("show", "--format=%s", "--name-only", branch))
	require.Equal(t, main, w.repo.Git("rev-parse", branch+"^^2"))
	require.Contains(t, w.repo.Git("ls-remote", "origin", branch), third.GetDelivery().GetCommit())
	w.cli("recheck", w.evidence(third), "--sandbox", "local").exits(0)
	f.call("GET", "/repos/team/shop/pulls?state=all", "", &pulls)
	require.Len(t, pulls, 1)
	require.Regexp(t, `(?s)Add more.*Merge main into.*Add a third`, pulls[0].Body)

	// Gitea refuses a merge until it has checked the new commit.
	w.command("curl", "--fail", "-sS", "--retry", "60", "--retry-delay", "1", "--retry-all-errors", "-H", "Authorization: token "+f.token,
		"-d", "do=merge", f.url+"/api/v1"+pull+"/merge").start().wait().exits(0)
	w.cli("followup", second.GetId(), "Add yet more").exits(2).says("is merged")
	w.cli("refresh", third.GetId()).exits(2).says("is merged")
}
