package tests

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of each page that the browser tests inspect")

// browser returns a function that plays one of the scenarios in the folder of that name, in Chromium.
func (w *world) browser() func(scenario string, variables ...string) {
	root, err := filepath.Abs("..")
	require.NoError(w, err)
	modules := filepath.Join(root, "bin/runners/node_modules")
	chromium, err := exec.LookPath("chromium")
	if _, missing := os.Stat(modules); err != nil || missing != nil {
		w.Skip("needs chromium, Node and `make bin/runners`")
	}
	return func(scenario string, variables ...string) {
		p := w.command("node", filepath.Join(root, "tests/browser", scenario))
		p.Env = append(p.Env, "NODE_PATH="+modules, "CHROMIUM="+chromium, "GREENLIGHT="+program, "SCREENSHOTS="+*screenshots)
		p.Env = append(p.Env, "TMPDIR="+os.TempDir()) // the test's own is too long for Chromium's socket
		p.Env = append(p.Env, variables...)
		p.start().wait().exits(0)
	}
}

func TestAnApproverReviewsInABrowser(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	const code = "def total():\n    return 2\n\n\ndef is_large(n):\n    return n > %d\n"
	s := doing([]string{"shop.py"}, command("cat "+pipe), write("shop.py", fmt.Sprintf(code, 5)))
	s.Executor = append(s.Executor, write("shop.py", fmt.Sprintf(code, 6)), done)
	s.Summary = append(s.Summary, s.Summary...)
	w := newWorld(t, files{
		"shop.py":      "def total():\n    return None\n",
		"test_shop.py": "import unittest, shop\nclass Shop(unittest.TestCase):\n    def test_total(self): assert shop.total() == 2\n",
	}, asking(s, "hosts", []string{"example.com"}))
	play := w.browser()
	w.servePage()
	id := w.json(3, "run", "Mend the shop", "--check", "python3 -m unittest", "--setup", "true", "--proof-time", "10m").GetId()

	play("desktop.cjs", "RUN="+id, "PIPE="+pipe)
	run := w.json(0, "fetch", id)
	require.Equal(t, fmt.Sprintf(code, 6), w.repo.Show(run.GetBranch(), "shop.py"))
	require.Len(t, run.GetDecisions(), 3)
	require.Equal(t, "Mend the total", run.GetPlans()[0].GetSteps()[0].GetTitle())
	require.Empty(t, run.GetPlans()[0].GetHosts())
	require.Regexp(t, `(?s)Keep it short.*shop.py:6\n> return n > 5\nWhy five\?`, w.told("executor"))
}

func TestARunIsStartedAndSeenThroughOnAPhone(t *testing.T) {
	s := doing([]string{"a/*", "greeting"}, command("mkdir a; for n in $(seq 30); do echo $n > a/$n; done"), write("greeting", "hello\n"))
	s.Planner = replies{use("ask_user", "question", "Which greeting?"), s.Planner[0], s.Planner[0]}
	w := newWorld(t, greeting, script{})
	s.Summary[0].Before = func(*http.Request) { w.repo.Commit(files{"moved": ""}) }
	w.model.Add(s)
	play := w.browser()
	page, address := w.servePage()

	play("phone.cjs", "PAGE="+page, "TOKEN="+w.token("ann", "submitter,approver"), "REPO="+w.repo.Serve(nil))
	api, ctx := w.dial(address)
	listed, err := api.ListRuns(ctx, &pb.ListRunsRequest{})
	require.NoError(t, err)
	require.Len(t, listed.GetRuns(), 2)
	first := w.json(0, "show", listed.GetRuns()[1].GetId())
	require.Equal(t, "ann", first.GetSubmitter())
	require.Equal(t, w.repo.Git("rev-parse", "main"), first.GetSource().GetBase())
	require.Equal(t, "Hello.", first.GetMessages()[0].GetText())
}
