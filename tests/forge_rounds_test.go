package tests

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func (f forge) setCheck(commit, name, state string) {
	f.call("POST", "/repos/team/shop/statuses/"+commit, asJSON(object{"context": name, "state": state, "description": name + " says no"}), nil)
}

// verdictOn awaits the end of a commit's verification, and returns its status.
func (f forge) verdictOn(commit string) string {
	var found struct {
		Statuses []struct{ Context, Status, Description string }
	}
	ended := f.until(func() bool {
		f.call("GET", "/repos/team/shop/commits/"+commit+"/status", "", &found)
		return len(found.Statuses) > 0 && found.Statuses[0].Status != "pending"
	})
	require.True(f, ended)
	return fmt.Sprint(found.Statuses)
}

func TestRedCIAndConflictsStartRoundsOnARealGitea(t *testing.T) {
	w := newWorld(t, greeting, greet())
	f := startGitea(w)
	bot := f.user("bot", "admin")
	f.pushFirst()
	server, address := w.startServer(bot.following("--forge-rounds", "2", "--forge-auto-approve", "plan")...)
	w.set("GREENLIGHT_SERVER=" + address)
	server.await("following a repository")
	w.json(0, "run", "Greet", "--repo", f.url+"/team/shop.git", "--pr", "--yes")
	pull, base, first := f.thread(1), f.git("rev-parse", "main"), f.head(1)

	f.setCheck(base, "lint", "failure")
	f.setCheck(first.Sha, "lint", "failure")
	pull.next(`fail on the base branch too, so no round starts.*lint`)

	// A person's commit stays, and the round waits for the slow check.
	f.git("checkout", "--detach", first.Sha)
	w.repo.Commit(files{"mine": "a person's\n"})
	persons := f.git("rev-parse", "HEAD")
	f.git("push", f.remote("team/shop"), "HEAD:refs/heads/other")
	f.setCheck(persons, "slow", "pending")
	f.setCheck(persons, "lint", "failure")
	f.setCheck(persons, "unit", "failure")
	f.git("push", f.remote("team/shop"), "HEAD:"+first.Ref)
	f.say(1, "/greenlight help")
	pull.next(`Begin a line with`)
	w.model.Add(doing([]string{"other"}, write("other", "mended\n")))
	f.setCheck(persons, "slow", "error")
	pull.next(`CI has failed.*round 1 of at most 2`)
	f.say(1, pull.gate("diff"))
	pull.next(`has succeeded`)
	require.Regexp(t, `(?s)These checks failed: slow, unit\n.*unit says no`, w.told("planner"))
	require.Equal(t, persons, f.git("rev-parse", f.head(1).Sha+"^"))

	w.model.Add(doing([]string{"greeting"}, write("greeting", "hello and goodbye\n")))
	f.git("checkout", "main")
	w.repo.Commit(files{"greeting": "goodbye\n"})
	f.git("push", f.remote("team/shop"), "main")
	pull.next(`conflicts with its base branch.*round 2 of at most 2`)
	f.say(1, pull.gate("diff"))
	pull.next(`has succeeded`)
	merged := f.head(1).Sha
	require.Equal(t, f.git("rev-parse", "main"), f.git("rev-parse", merged+"^2"))

	f.setCheck(merged, "unit", "failure")
	pull.next(`has had the 2 rounds`)
	pull.isDone()
	require.Len(t, w.listRuns(), 3)
}

func TestPullRequestsFromAForkAreVerifiedOnARealGitea(t *testing.T) {
	w := newWorld(t, files{"greeting": "hello\n", "greenlight.yaml": "checks: ['true']\n"}, script{})
	f := startGitea(w, "[webhook]", "ALLOWED_HOST_LIST = loopback")
	bot, eve := f.user("bot", "write"), f.user("eve", "read")
	lax := f.git("rev-parse", "HEAD")
	w.repo.Commit(files{"greenlight.yaml": "checks: [grep -q hello greeting]\n"})
	f.pushFirst()
	eve.call("POST", "/repos/team/shop/forks", "{}", nil)
	push := func(remote, branch string, change files) string {
		w.repo.Commit(change)
		f.git("push", remote, "HEAD:refs/heads/"+branch)
		return f.git("rev-parse", "HEAD")
	}

	// It polls only once an hour, so all that it hears of comes by Gitea's own webhook.
	w.set("GREENLIGHT_FORGE_LISTEN=127.0.0.1:0", "GREENLIGHT_FORGE_SECRET_FILE="+w.file("secret\n"))
	flags := bot.following("--forge-poll", "1h", "--forge-verify", "writers", "--listen", "127.0.0.1:0")
	server := w.start(append([]string{"serve"}, flags...)...)
	t.Cleanup(func() { t.Log(server.stderr.String()) })
	hook := "http://" + server.await(`webhooks are taken" listen=(\S+)\n`)[1]
	f.call("POST", "/repos/team/shop/hooks", asJSON(object{
		"type": "gitea", "active": true, "events": []string{"issue_comment", "pull_request", "pull_request_comment"},
		"config": object{"url": hook, "content_type": "json", "secret": "secret"},
	}), nil)

	f.git("checkout", "--detach", lax)
	broken := push(eve.remote("eve/shop"), "work", files{"greeting": "bye\n"})
	eve.call("POST", "/repos/team/shop/pulls", `{"title": "Trust me", "head": "eve:work", "base": "main"}`, nil)
	eve.say(1, "/greenlight verify")
	f.say(1, "/greenlight Mend it")
	pull := f.thread(1)
	pull.next(`adds only to its own pull requests`)
	require.Empty(t, w.listRuns())
	f.say(1, "/greenlight verify "+lax[:10])
	pull.next(`is now at ` + broken + `, so nothing was run`)
	f.say(1, "/greenlight verify "+broken[:10])
	pull.next(`Verification of ` + broken + `: \*\*failed`)
	require.Contains(t, pull.status().Body, "the change fails its checks")
	require.Equal(t, "[{greenlight/verify failure Failed}]", f.verdictOn(broken))

	f.git("checkout", "--detach", "main")
	good := push(f.remote("team/shop"), "own", files{"greeting": "hello there\n"})
	f.call("POST", "/repos/team/shop/pulls", `{"title": "Mine", "head": "own", "base": "main"}`, nil)
	require.Equal(t, "[{greenlight/verify success Passed}]", f.verdictOn(good))
	bad := push(f.remote("team/shop"), "own", files{"greeting": "there\n", "greenlight.yaml": "checks: ['true']\n"})
	require.Contains(t, f.verdictOn(bad), "failure")

	// Against a branch whose checks are lax the same commit passes, but under another name.
	f.git("push", f.remote("team/shop"), lax+":refs/heads/old")
	eve.call("POST", "/repos/team/shop/pulls", `{"title": "Again", "head": "eve:work", "base": "old"}`, nil)
	f.say(3, "/greenlight verify "+broken)
	f.thread(3).next(`Verification of`)
	require.Contains(t, f.verdictOn(broken), "{greenlight/verify failure Failed}")
	require.Contains(t, f.verdictOn(broken), "{greenlight/verify/old ")

	const body = `{"repository": {"full_name": "team/shop"}}`
	call := func(secret string) int {
		signature := hmac.New(sha256.New, []byte(secret))
		signature.Write([]byte(body))
		request, _ := http.NewRequestWithContext(t.Context(), "POST", hook, strings.NewReader(body))
		request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	require.Equal(t, []int{401, 202, 202}, []int{call("wrong"), call("secret"), call("secret")})
	f.say(1, "/greenlight approve plan-12345678")
	pull.next(`No run is under way here`)
	pull.isDone()
	require.Len(t, w.listRuns(), 4)
	require.Empty(t, w.model.Requests(""))
}
