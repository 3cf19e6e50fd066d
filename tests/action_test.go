package tests

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// action runs the GitHub Action's script as a runner would, and gives its outputs.
func (w *world) action(inputs ...string) (outcome, map[string]string) {
	script, err := filepath.Abs("../deploy/ci/github-action.sh")
	require.NoError(w, err)
	outputFile := w.file("")
	p := w.command("sh", "-c", `PATH=$0:$PATH exec "$1"`, filepath.Dir(program), script)
	p.Env = append(p.Env, "RUNNER_TEMP="+w.TempDir(), "GITHUB_OUTPUT="+outputFile, "INPUT_FLAGS=", "INPUT_FAIL_IF_PERSON_NEEDED=true")
	p.Env = append(p.Env, inputs...)
	ended := p.start().wait()
	outputs := map[string]string{}
	for line := range strings.Lines(w.read(outputFile)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		outputs[name] = value
	}
	return ended, outputs
}

func TestTheActionVerifies(t *testing.T) {
	w := withNoModel(t, greeting)
	w.repo.Commit(files{"greeting": "hello\n"})
	summary := w.file("")
	w.set("INPUT_COMMAND=verify", "INPUT_BASE="+w.repo.Git("rev-parse", "main"), "GITHUB_STEP_SUMMARY="+summary)

	ended, outputs := w.action("INPUT_FLAGS=--check=grep -q 'hello' greeting\r\n\n  --label=a=$(b)\n")
	ended.exits(0).says("grep -q 'hello' greeting", "a=$(b)")
	require.Regexp(t, `(?s)^::stop-commands::\w{32}\n.*\n::\w{32}::\n-----BEGIN PUBLIC KEY`, ended.stdout)
	require.Contains(t, w.read(summary), "## Greenlight: passed")
	require.Contains(t, w.read(outputs["results"]+"/run.json"), "CONCLUSION_PASSED")
	elsewhere := w.with("HOME=" + t.TempDir())
	results := outputs["results"]
	elsewhere.cli("recheck", results+"/evidence.json", "--public-key", results+"/public-key.pem", "--sandbox", "local").exits(0)

	w.repo.Commit(files{"auth.txt": ""})
	ended, outputs = w.action("INPUT_FAIL_IF_PERSON_NEEDED=false")
	ended.exits(0).says("::warning::")
	require.Equal(t, "3", outputs["exit-code"])
}

func TestTheActionJudgesOnlyThePullRequestsCommits(t *testing.T) {
	w := withNoModel(t, greeting)
	eventBase := w.repo.Git("rev-parse", "main")
	w.repo.Commit(files{"greeting": "hello\n"})
	head := w.repo.Git("rev-parse", "HEAD")
	w.repo.Git("checkout", "--detach", "main")
	w.repo.Commit(files{"auth.txt": "a risk that someone else has merged since\n"})
	w.repo.Git("merge", "--no-edit", head)
	w.set("INPUT_COMMAND=verify", "INPUT_BASE=", "EVENT_BASE="+eventBase, "GITHUB_STEP_SUMMARY="+w.file(""),
		"GITHUB_REF=refs/pull/1/merge", "GITHUB_SHA="+w.repo.Git("rev-parse", "HEAD"))

	ended, _ := w.action()
	ended.exits(0).says("Changes: 1 file,")

	ended, _ = w.action("GITHUB_REF=refs/heads/main")
	ended.exits(3).says("auth.txt")

	ended, outputs := w.action("GITHUB_REF=refs/heads/new", "EVENT_BASE="+strings.Repeat("0", 40))
	ended.exits(2).says("::error::", "fetch-depth: 0")
	require.Equal(t, "2", outputs["exit-code"])
}

func TestTheActionLeavesARiskyDiffInADraft(t *testing.T) {
	w := newWorld(t, greeting, risky("auth.txt"))
	var opened atomic.Pointer[pull]
	// The repository is served as team/shop, beside a stand-in for GitHub's API.
	url := w.repo.Serve(func(rw http.ResponseWriter, r *http.Request) bool {
		if !strings.HasPrefix(r.URL.Path, "/api/v3/") {
			r.URL.Path = strings.Replace(r.URL.Path, "/team/shop", "/.git", 1)
			return true
		}
		assert.Equal(t, "Bearer the-token", r.Header.Get("Authorization"))
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/pulls") {
			_, _ = rw.Write([]byte("[]"))
			return false
		}
		if strings.HasSuffix(r.URL.Path, "/team/shop") {
			_, _ = rw.Write([]byte("{}"))
			return false
		}
		if r.Method == http.MethodPost {
			given := new(pull)
			assert.NoError(t, json.NewDecoder(r.Body).Decode(given))
			opened.Store(given)
		}
		answer := map[string]any{"html_url": "https://github.example/pull/1", "state": "open"}
		answer["draft"], answer["body"] = opened.Load().Draft, opened.Load().Body
		assert.NoError(t, json.NewEncoder(rw).Encode(answer))
		return false
	})
	server := strings.TrimSuffix(url, "/.git")
	origin := w.repo
	w.repo = origin.At(t.TempDir())
	w.repo.Git("clone", server+"/team/shop", ".")

	ended, outputs := w.action("INPUT_COMMAND=run", "INPUT_TASK=--Greet $(false)", "INPUT_TOKEN=the-token", "GITHUB_SERVER_URL="+server)
	ended.exits(3).says("https://github.example/pull/1")
	require.True(t, opened.Load().Draft)
	require.Contains(t, opened.Load().Body, "--Greet $(false)")
	branch := regexp.MustCompile(`greenlight/\w{12}`).FindString(w.read(outputs["results"] + "/run.json"))
	require.Contains(t, w.read(outputs["results"]+"/change.patch"), "+hello")
	require.Equal(t, "hello\n", origin.Show(branch, "greeting"))
}
