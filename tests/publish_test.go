package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

const gitToken = "the-git-token"

// private serves a repository to those who have the token. While down is set, it refuses pushes.
func private(repo testbed.Repo, down *atomic.Bool) string {
	return repo.Serve(func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		switch {
		case password != gitToken:
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		case down.Load() && strings.Contains(r.URL.String(), "receive-pack"):
			http.Error(w, "down for "+password, http.StatusForbidden)
		default:
			return true
		}
		return false
	})
}

func TestAPrivateRemoteIsFetchedAndPushedToAndAFailedPushContinued(t *testing.T) {
	s := greet()
	s.Executor = append(replies{command("env; cat .git/config")}, s.Executor...)
	w, down := newWorld(t, greeting, s), new(atomic.Bool)
	w.repo.Git("branch", "release")
	w.repo.Commit(files{"later": ""})
	remote := w.repo
	url := private(remote, down)
	w.repo = remote.At(t.TempDir()) // the user stands in no clone
	w.cli("run", "Greet", "--repo", url).exits(2).says("--git-token HOST=FILE, with http:// before the host")
	w.cli("run", "Greet", "--repo", strings.Replace(url, "://", "://me:"+gitToken+"@", 1)).exits(2).says("holds credentials")

	w.set("GREENLIGHT_GIT_TOKEN=" + strings.TrimSuffix(url, "/.git") + "=" + w.file(" "+gitToken+"\r\n"))
	w.command("git", "config", "--global", "credential.helper", "store").start().wait().exits(0)
	w.cli("run", "Greet", "--repo", url, "--push", "--branch", "release").exits(2).says("already has a branch release")
	down.Store(true)
	run := w.json(3, "run", "Greet", "--repo", url, "--ref", "release", "--push", "--yes", "--author", "Build Bot <bot@example.com>")
	require.Equal(t, pb.Cause_CAUSE_PUBLISH, run.GetCause())
	require.Contains(t, run.GetReason(), "down for [the token]")

	down.Store(false)
	remote.Git("branch", run.GetBranch(), "release")
	w.cli("continue", run.GetId()).exits(3).says("never pushes to one that exists")
	remote.Git("branch", "--delete", run.GetBranch())
	w.cli("continue", run.GetId()).exits(0).says("pushed to " + url)
	require.Regexp(t,
		fmt.Sprintf("^Build Bot <bot@example.com> %s\nIt says hello now\n\nTask: Greet\n\n"+
			"Greenlight-Run: %s\nGreenlight-Submitted-By: .+ via socket\nGreenlight-Approved-By: auto-approve\n$",
			remote.Git("rev-parse", "release"), run.GetId()),
		remote.Git("log", "-1", "--format=%an <%ae> %P%n%B", run.GetBranch()))
	require.NotContains(t, w.told("executor"), gitToken)
	w.command("grep", "-r", gitToken, w.home).start().wait().exits(1)
}

func TestUnpushedCommitsGoWithTheBranchOrAreRefusedAtOnce(t *testing.T) {
	w := newWorld(t, greeting, greet())
	remote := w.repo.At(t.TempDir())
	remote.Git("clone", w.repo.Dir, ".")
	w.repo.Git("remote", "add", "origin", remote.Serve(nil)) // never fetched, so only the remote knows what it has
	for range 32 {
		w.repo.Git("commit", "--allow-empty", "-m", "More")
	}
	w.cli("run", "Greet", "--push").exits(2).says("origin lacks 32 of your commits", "push them first")
	run := w.json(0, "run", "Greet", "--push", "--yes", "--ref", "HEAD~2")
	require.Equal(t, "hello\n", remote.Show(run.GetBranch(), "greeting"))

	w.repo.Commit(files{"big.dat": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 1\n"})
	w.cli("run", "Greet", "--push").exits(2).says("origin lacks your commit of the LFS file big.dat")
}

func TestATokenDoesNotFollowARedirect(t *testing.T) {
	w := newWorld(t, greeting, script{})
	elsewhere := strings.TrimSuffix(private(w.repo, new(atomic.Bool)), "/.git")
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere+r.URL.String(), http.StatusFound)
	}))
	defer moved.Close()
	w.cli("run", "Greet", "--repo", moved.URL+"/.git", "--git-token", moved.URL+"="+w.file(gitToken)).exits(2).says("could not read Username")
}

func TestAPullRequestOnARealGitea(t *testing.T) {
	s := greet()
	s.Summary[0].Content = "Fixes #1, and closes team/shop#1.\n```\nThanks @team! Resolves: #1"
	w := newWorld(t, greeting, s)
	f := startGitea(w)
	remote := strings.Replace(f.url, "://", "://team:"+f.token+"@", 1) + "/team/shop.git"
	w.repo.Git("remote", "add", "origin", remote)
	w.repo.Git("push", "--set-upstream", "origin", "main")
	f.call("POST", "/repos/team/shop/issues", `{"title": "Must stay open"}`, new(any))

	w.cli("run", "Greet", "--pr").exits(2).says("--forge " + f.url + "=")
	w.set("GREENLIGHT_FORGE="+f.url+"=gitea", "GREENLIGHT_GIT_TOKEN="+f.url+"="+w.file(f.token))
	w.repo.Write(files{".env": "PASSWORD=1"})
	w.cli("run", "Greet", "--pr").exits(2).says("a push would publish uncommitted work (.env)")

	// The forge opens the pull request, but its answer is lost.
	var lost atomic.Bool
	target, _ := url.Parse(f.url)
	lossy := httputil.NewSingleHostReverseProxy(target)
	lossy.ModifyResponse = func(r *http.Response) error {
		if strings.HasSuffix(r.Request.URL.Path, "/pulls") && r.StatusCode == http.StatusCreated && !lost.Swap(true) {
			r.StatusCode = http.StatusBadGateway
		}
		return nil
	}
	front := httptest.NewServer(lossy)
	defer front.Close()
	w.repo.Git("remote", "set-url", "--push", "origin", front.URL+"/team/shop.git")
	w.set("GREENLIGHT_FORGE="+front.URL+"=gitea", "GREENLIGHT_GIT_TOKEN="+front.URL+"="+w.file(f.token))
	run := w.json(3, "run", "Greet", "--pr", "--ref", "HEAD", "--yes")
	require.Contains(t, run.GetReason(), "the branch is pushed, but the pull request failed")
	require.Equal(t, f.url+"/team/shop/pulls/2", w.json(0, "continue", run.GetId()).GetDelivery().GetPullRequestUrl())

	var pulls []struct{ Title, Body string }
	f.call("GET", "/repos/team/shop/pulls?state=all", "", &pulls)
	require.Len(t, pulls, 1)
	require.Regexp(t, `(?s)^Fixes \(#1\).*Greet.*Say hello.*Verdict: .*passed.*diff-\w+ by auto-approve`, pulls[0].Title+pulls[0].Body)

	// Gitea acts on a push's commit messages in order, so once the later issue has closed, it has read ours.
	f.call("POST", "/repos/team/shop/issues", `{"title": "Must close"}`, new(any))
	w.repo.Git("merge", run.GetBranch())
	w.repo.Git("commit", "--allow-empty", "-m", "Fixes #3")
	w.repo.Git("push", remote, "main")
	var issue struct{ State string }
	require.Eventually(t, func() bool {
		f.call("GET", "/repos/team/shop/issues/3", "", &issue)
		return issue.State == "closed"
	}, time.Minute, 100*time.Millisecond)
	f.call("GET", "/repos/team/shop/issues/1", "", &issue)
	require.Equal(t, "open", issue.State)
}

func TestAPartialCloneCanPush(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.repo.Commit(files{"other": "so that an older content is missing from the clone\n"})
	w.repo.Git("config", "uploadpack.allowFilter", "true")
	clone := filepath.Join(t.TempDir(), "clone")
	w.command("git", "clone", "--filter=blob:none", w.repo.Serve(nil), clone).start().wait().exits(0)
	require.Equal(t, "hello\n", w.repo.Show(w.json(0, "run", "Greet", "--repo", clone, "--push", "--yes").GetBranch(), "greeting"))
}
