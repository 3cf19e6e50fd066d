package tests

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestTheReviewerSendsWorkBackOrRaisesRiskButLowersNone(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.model.Add(doing([]string{"greeting", "login.txt"}, write("greeting", "hello, friend\n"), write("login.txt", "")))
	w.model.Add(script{
		Reviewer: replies{modeltest.Review(false), modeltest.Review(false, "greeting is curt."), modeltest.Review(true, "Is the comma wanted?")},
	})
	out := w.cli("run", "Greet warmly", "--yes").exits(3)
	require.Contains(t, w.told("planner"), "the reviewer sent the work back: greeting is curt.")
	require.Regexp(t, `(?s)Greet warmly.*Say hello.*passed in a clean.*\+hello, friend`, w.told("reviewer"))
	require.Regexp(t,
		`Verdict: .*\n  .*\nEvidence: .*\nRisk: touches authentication.*\nRisk: the reviewer says: Is the comma wanted\?\n`+
			`Changes: 2 files(?s:.*)Spent: .* model calls`, out.stderr)
}

func TestAReviewThatFailsIsARisk(t *testing.T) {
	s := greet()
	s.Reviewer = replies{{Status: 400, Content: "no"}}
	run := newWorld(t, greeting, s).json(3, "run", "Greet", "--yes")
	require.Contains(t, verdictOf(run), "Risk: the reviewer says: the review was not finished")
}

func TestALargeDiffIsReviewedInPartsThatSurviveAKill(t *testing.T) {
	s := doing([]string{"**"}, command("echo hello > greeting; seq 10000 > a; seq 100 > b; seq 50000 > go.sum"))
	held, arrived := stall(modeltest.Review(true, "second"))
	s.Reviewer = replies{modeltest.Review(true, "first"), held}
	w := newWorld(t, greeting, s)
	first := w.start("run", "Count", "--yes")
	id := first.await(`Run (\w+)`)[1]
	testbed.Receive(t, arrived)
	require.NoError(t, first.Process.Kill())
	require.Equal(t, []string{"first", "second"}, w.json(3, "watch", id).GetVerdict().GetReview().GetFindings())

	requests := w.model.Requests("reviewer")
	require.Len(t, requests, 3)
	require.Regexp(t, `(?s)part 1 of 2.*diff --git a/a .*\+1\n`, requests[0].Text())
	require.Regexp(t, `(?s)part 2 of 2.*diff --git a/a .*\+10000\n.*b/go.sum\n\[left out\]\n.*\+hello`, requests[2].Text())
	require.Len(t, requests[2].Messages, 2, "each part has a conversation of its own")
}

func TestRulesMarkRisks(t *testing.T) {
	var work replies
	for path, content := range (files{
		"greeting":                 "hello\n",
		"src/UserAuthService.java": "",
		"author.txt":               "",
		".github/workflows/ci.yml": "",
		"requirements.txt":         "",
		"db/migrations/1.sql":      "",
		"settings.py":              "password = 'q8Zr2LmX9tVb4Nc7'\n",
		"honest.py":                "password = os.environ['PASSWORD']\ntoken = 'name_of_the_token'\n",
		"a.py":                     "import os  # noqa\n",
		"long":                     strings.Repeat("x\n", 501),
	}) {
		work = append(work, write(path, content))
	}
	w := newWorld(t, greeting, doing([]string{"**"}, append(work, command("ln -s /etc/passwd link"))...))
	require.Equal(t, []string{
		"changes dependencies: requirements.txt", "changes CI or deployment: .github/workflows/ci.yml",
		"touches authentication, permissions or payments: src/UserAuthService.java", "adds what looks like a secret: settings.py",
		"silences a linter or a type checker: a.py", "has a link, or a binary file that nobody can read in the diff: link",
		"changes the schema: db/migrations/1.sql", "the change is large: 508 lines in 11 files",
	}, w.json(3, "run", "Greet", "--yes", "--risk", "db/migrations/=changes the schema").GetVerdict().GetRisks())
}

func TestTheOperatorCapsAutoApproval(t *testing.T) {
	w := newWorld(t, greeting, greet())
	out := w.cli("run", "Greet", "--auto-approve", "all", "--json", "--server", w.serve("--max-auto-approve", "plan")).exits(3).
		says("allows no more than --auto-approve plan")
	require.Equal(t, pb.Gate_GATE_DIFF, out.run().GetApproval().GetGate())
}

func TestAnApproverEditsAPlanAndEachDecisionIsOnRecord(t *testing.T) {
	w := newWorld(t, greeting, doing([]string{"greeting", "other"}, write("greeting", "hello\n"), write("other", "changed\n")))
	asked := w.json(3, "run", "Greet")
	id := asked.GetId()
	w.set("GREENLIGHT_USER=ann@example.com", "EDITOR=sed -i.old 's,- other,- ../other,'")
	w.cli("approve", id, "--edit").exits(2).says("nothing was approved", "not a path inside", "Your text is kept in")
	w.set("EDITOR=sed -i.old -e '/- other/d' -e 's/title: .*/title: Only greet/'")
	w.cli("approve", id, "--edit").exits(3).says("Only greet")
	require.Regexp(t, `(?s)Only greet.*other is outside the approved plan`, w.told("executor"))

	run := w.json(0, "approve", id)
	require.Equal(t, []string{"greeting"}, w.changed(run))
	require.True(t, run.GetPlans()[0].GetEdited())
	require.NotEqual(t, asked.GetApproval().GetDigest(), run.GetDecisions()[0].GetDigest())
	require.Equal(t, w.repo.Git("rev-parse", run.GetBranch()+"^{tree}"), run.GetDecisions()[1].GetDigest())
	require.Contains(t, w.repo.Git("log", "-1", run.GetBranch()), "Greenlight-Approved-By: ann@example.com via socket")
	digest := run.GetDecisions()[0].GetDigest()
	w.cli("show", id).says("approve " + asked.GetApproval().GetId() + " on " + digest[:12] + ", by ann@example.com via socket")
}

func TestALaterPlanShowsThePathsThatItInherits(t *testing.T) {
	const inherited = "Earlier approved plans still allow changes to: greeting\n"
	w := newWorld(t, greeting, greet())
	w.model.Add(doing([]string{"other"}))
	id := w.json(3, "run", "Greet", "--auto-approve", "none").GetId()
	w.cli("approve", id).exits(3)
	w.cli("revise", id, "-m", "Do more").exits(3).says("  " + inherited)
	w.set("EDITOR=cat")
	w.cli("approve", id, "--edit").says("no edit takes these away.\n# " + inherited)
}

func TestASignedWebhookIsRetriedAndAnnouncesAnExpiry(t *testing.T) {
	type notice struct{ id, text string }
	const key = "a signing key"
	notices, refused := make(chan notice, 10), new(atomic.Bool)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte(key))
		mac.Write([]byte(r.Header.Get("Webhook-Id") + "." + r.Header.Get("Webhook-Timestamp") + "." + string(body)))
		assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), r.Header.Get("Webhook-Signature"))
		assert.NotContains(t, string(body), "hunter2")
		assert.Contains(t, string(body), `"PASSWORD":""`)
		var event struct {
			Type, Text, URL string
			Data            struct{ Reason string }
		}
		assert.NoError(t, json.Unmarshal(body, &event))
		assert.Regexp(t, "^Run \\w+ by .*`Greet` https://page.example/runs/\\w+$", event.Text+" "+event.URL)
		notices <- notice{r.Header.Get("Webhook-Id"), event.Type + ": " + event.Data.Reason}
		if !refused.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(hook.Close)
	w := newWorld(t, greeting, greet())
	secret := w.file("whsec_" + base64.StdEncoding.EncodeToString([]byte(key)) + "\n")
	w.serve("--webhook", hook.URL, "--webhook-secret-file", secret, "--public-url", "https://page.example")
	id := strings.TrimSpace(w.cli("run", "Greet", "--approval-timeout", "1s", "--env", "PASSWORD=hunter2", "--detach").stdout)

	times := map[notice]int{}
	for range 3 {
		times[testbed.Receive(t, notices)]++
	}
	got := map[string]int{}
	for n, count := range times {
		got[n.text] = count
	}
	require.Equal(t, map[string]int{
		"run.waiting: the plan waits for approval":                    2,
		"run.ended: the plan was rejected: nobody answered within 1s": 1,
	}, got)
	require.Equal(t, "expiry", w.json(4, "watch", id).GetDecisions()[0].GetActor())
}

func TestARefusedCommandIsExplainedAndTheModelGoesOn(t *testing.T) {
	refused := command("echo no > greeting && env sh -c 'sudo true'")
	w := newWorld(t, greeting, doing([]string{"greeting"}, refused, command("cat greeting"), write("greeting", "hello\n")))
	w.cli("run", "Greet", "--yes").exits(0)
	require.Regexp(t, `(?s)the command was not run: sudo is not on the list.*bye\n`, w.told("executor"))
}
