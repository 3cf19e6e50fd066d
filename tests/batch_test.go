package tests

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// greeters is a world whose model repairs the greeting for any number of runs at once, at 1,000 input tokens a call.
func greeters(t *testing.T) *world {
	w := newWorld(t, greeting, script{})
	endpoint := httptest.NewServer(modeltest.Func(func(request modeltest.Request) modeltest.Reply {
		reply := map[string]modeltest.Reply{
			"planner":  greet().Planner[0],
			"executor": greet().Executor[0],
			"reviewer": modeltest.Review(true),
			"summary":  greet().Summary[0],
		}[request.Role]
		if request.Role == "executor" && request.Messages[len(request.Messages)-1].Role == "tool" {
			reply = done
		}
		reply.PromptTokens = 1000
		return reply
	}))
	t.Cleanup(endpoint.Close)
	w.set("OPENAI_BASE_URL=" + endpoint.URL)
	return w
}

// tasks saves a batch called "file" with a line for each id.
func (w *world) tasks(ids ...string) string {
	var lines string
	for _, id := range ids {
		lines += fmt.Sprintf(`{"id": %q, "task": "Greet %[1]s"}`+"\n", id)
	}
	return w.file(lines)
}

// batch runs one, and returns each task's outcome and run.
func (w *world) batch(code int, args ...string) (outcomes []string, runs map[string]*pb.Run) {
	w.Helper()
	var report struct {
		Tasks []struct {
			ID, Outcome string
			Run         *json.RawMessage
		}
	}
	require.NoError(w, json.Unmarshal([]byte(w.cli(append([]string{"batch", "--json"}, args...)...).exits(code).stdout), &report))
	runs = map[string]*pb.Run{}
	for _, task := range report.Tasks {
		if outcomes, runs[task.ID] = append(outcomes, task.Outcome), new(pb.Run); task.Run != nil {
			require.NoError(w, protojson.Unmarshal(*task.Run, runs[task.ID]))
		}
	}
	return outcomes, runs
}

func (w *world) listed(args ...string) []*pb.Run {
	w.Helper()
	list := new(pb.ListRunsResponse)
	require.NoError(w, protojson.Unmarshal([]byte(w.cli(append([]string{"list", "--json"}, args...)...).exits(0).stdout), list))
	return list.GetRuns()
}

func TestABatchIsTakenUpAfterAKill(t *testing.T) {
	w := newWorld(t, greeting, greet())
	second := greet()
	var arrived <-chan struct{}
	second.Executor[0], arrived = stall(second.Executor[0])
	w.model.Add(second)
	w.model.Add(greet())
	p := w.start("batch", w.tasks("a", "b"), "--yes", "--jobs", "1")
	testbed.Receive(t, arrived)
	require.NoError(t, p.Process.Kill())
	p.wait()
	before := w.listed("--label", "batch=file")
	require.Len(t, before, 2)

	w.repo.Commit(files{"other": "moved on\n"})
	file := w.tasks("c", "b", "a")
	_, runs := w.batch(0, file, "--yes", "--jobs", "1")
	require.Equal(t, []string{before[0].GetId(), before[1].GetId()}, []string{runs["b"].GetId(), runs["a"].GetId()})
	require.Len(t, w.model.Requests("planner"), 3)
	for _, run := range runs {
		require.Equal(t, "hello\n", w.repo.Show(run.GetBranch(), "greeting"))
	}

	w.repo.Git("merge", runs["c"].GetBranch())
	w.repo.Git("branch", "--delete", runs["c"].GetBranch())
	w.with("OPENAI_BASE_URL=").cli("batch", file).exits(0).says("3 succeeded", "passed: "+runs["a"].GetBranch())
	require.Empty(t, w.repo.Git("branch", "--list", runs["c"].GetBranch()), "a merged branch came back")

	edited := w.file(`{"task":"Greet b",  "id":"b"}` + "\n" + `{"id": "a", "task": "Wave"}`)
	w.cli("batch", edited).exits(2).says("1 bad line", "line 2: the batch file started a as run "+runs["a"].GetId())
	w.cli("batch", file, "--repo", testbed.NewRepo(t, greeting).Dir).exits(2).says("3 bad lines")
	w.model.Add(script{Planner: append(greet().Planner, greet().Planner...)})
	w.cli("batch", edited, "--name", "again").exits(3).says("2 awaiting plan approval", "greenlight inbox --label", "batch=again")
}

func TestEveryBadLineIsNamedBeforeAnythingStarts(t *testing.T) {
	w := newWorld(t, greeting, script{})
	w.repo.Git("branch", "taken")
	lines, want := "\uFEFF"+`{"id": "good", "task": "Greet", "branch": "new"}`+"\r\n\r\n", []string{}
	for i, bad := range [][2]string{
		{`{"task": "x"`, "it is not JSON"},
		{`Fix it`, "it is not a JSON object"},
		{`{"task": "x", "chekcs": []}`, `unknown key "chekcs"; did you mean checks?`},
		{`{"id": "good", "task": "x"}`, "line 1 has the same id"},
		{`{"id": "empty"}`, "it has no task"},
		{`{"task": "x", "task": "y"}`, "task is given twice"},
		{`{"task": "x", "max_tokens": -1}`, "max_tokens must be a whole number above 0"},
		{`{"task": "x", "auto_approve": "all"}`, "a line cannot set auto_approve"},
		{`{"task": "x", "ref": "nowhere"}`, w.repo.Dir + " has no branch, tag or commit"},
		{`{"task": "x", "repo": "nowhere"}`, "nowhere is not a folder"},
		{`{"task": "x", "branch": "taken"}`, "the branch taken already exists"},
		{`{"task": "x", "branch": "new"}`, "line 1 delivers the branch new"},
		{`{"task": "x", "labels": {"batch": "other"}}`, "the label batch is the batch's own"},
		{`{"task": "x", "labels": {"a b": "\u001b[2J"}}`, `"a b=\x1b[2J" is no label`},
		{"{\"task\": \"caf\xe9\"}", "it is not UTF-8"},
		{`{"instance_id": "a__b-1", "problem_statement": "x", "repo": "."}`, "a SWE-bench instance needs base_commit"},
	} {
		lines, want = lines+bad[0]+"\n", append(want, fmt.Sprintf("line %d: %s", i+3, bad[1]))
	}
	w.cli("batch", w.file(lines)).exits(2).says("16 bad lines").says(want...)
	require.Empty(t, w.listed())
}

func TestABudgetHoldsAcrossRunsAndReruns(t *testing.T) {
	w := greeters(t)
	w.set("GREENLIGHT_PRICE=scripted=1000/0") // a dollar a call, and a run makes five
	args := []string{w.tasks("a", "b", "c", "d"), "--yes", "--max-cost", "6", "--budget-cost", "12"}
	for range 2 {
		outcomes, runs := w.batch(3, args...)
		require.Equal(t, []string{"succeeded", "succeeded", "needs attention", "not started"}, outcomes)
		require.InDelta(t, 2, runs["c"].GetUsage().GetCost(), 1e-9)
	}
	w.cli("batch", w.tasks("d"), "--budget-cost", "12").exits(3).says("the budget is used up", "$12.00", "with 3 other runs")
	outcomes, _ := w.batch(3, append(args, "--budget-cost", "18")...)
	require.Equal(t, "succeeded", outcomes[3])
}

func TestABatchKeepsToItsTenantAndItsQuota(t *testing.T) {
	w := greeters(t)
	w.useServer("--sandbox", "local", "--max-active-runs", "1")
	file, red := w.tasks("a", "b"), w.as(w.token("ann", "submitter,approver", "--tenant", "red"))
	w.as(w.token("bob", "viewer")).cli("batch", file).exits(2).says("needs the role submitter")
	outcomes, _ := red.batch(0, file, "--yes")
	require.Equal(t, []string{"succeeded", "succeeded"}, outcomes)
	// The operator sees those runs, and has a batch of the same name.
	w.cli("batch", file).exits(3).says("1 awaiting plan approval, 1 not started", "at its limit of 1 run")
	require.Len(t, w.listed("--label", "batch=file"), 3)
	require.Len(t, red.listed("--label", "batch=file"), 2)
}

func TestFailedTasksStartAgainOnlyWhenAsked(t *testing.T) {
	w := greeters(t)
	file := w.file(`{"id": "a", "task": "Greet", "setup": "false"}` + "\n" + `{"id": "b", "task": "Greet", "workdir": "nowhere"}`)
	outcomes, first := w.batch(1, file, "--yes")
	require.Equal(t, []string{"failed", "refused"}, outcomes)
	w.cli("batch", file).exits(1).says(first["a"].GetId(), "the repository has no folder nowhere", "--retry-failed")
	w.batch(0, w.tasks("a", "b"), "--yes", "--retry-failed")
	w.batch(0, w.tasks("a", "b"), "--yes", "--retry-failed")
	require.Len(t, w.listed(), 3)
}

func TestListFiltersByLabelAndState(t *testing.T) {
	w := greeters(t)
	web := w.json(3, "run", "Greet", "--label", "team=web", "--label", "ticket=a=1,b").GetId()
	w.json(0, "run", "Greet", "--yes", "--label", "team=web")
	w.json(3, "run", "Greet")
	require.Len(t, w.listed("--label", "team=web"), 2)
	require.Len(t, w.listed("--state", "succeeded,waiting"), 3)
	require.Empty(t, w.listed("--label", "team="))
	require.Equal(t, web, w.listed("--label", "team=web", "--state", "awaiting-plan-approval")[0].GetId())
	require.NotContains(t,
		w.cli("list", "--label", "ticket=a=1,b", "--label", "team=web", "--limit", "1").says(web, "team=web,ticket=a=1,b").stderr, "older runs")
	w.cli("list", "--state", "done").exits(2).says("needs-attention")
	w.cli("run", "Greet", "--label", "team").exits(2).says("is not KEY=VALUE")
}

func TestTheInboxPutsEachGateInTurn(t *testing.T) {
	w := greeters(t)
	w.json(3, "run", "Of another label")
	_, runs := w.batch(3, w.tasks("a", "b", "c"), "--jobs", "1")
	w.cli("inbox", "--label", "batch=file").exits(3).says(runs["a"].GetId(), runs["c"].GetId())
	require.Len(t, w.listed("--state", "awaiting-plan-approval"), 4)
	p, press := w.atTerminal("inbox", "--label", "batch=file")
	for _, turn := range [][2]string{
		{"Greet a.*Say hello.*Carry out", "s\n"},
		{"Greet b.*Carry out", "a\n"},
		{"Greet c.*Carry out", "j\n"},
		{`Greet b.*\+hello.*Deliver this`, "a\n"},
	} {
		p.await("(?s)" + turn[0])
		press(turn[1])
	}
	require.NotContains(t, p.wait().exits(3).stderr, "Of another label")
	require.Equal(t, "hello\n", w.repo.Show("greenlight/"+runs["b"].GetId(), "greeting"))
	outcomes, _ := w.batch(3, w.tasks("a", "b", "c"))
	require.Equal(t, []string{"awaiting plan approval", "succeeded", "rejected"}, outcomes)
}

func TestInstancesGivePredictionsAndKeepTheirAnswers(t *testing.T) {
	testbed.NeedDocker(t)
	const search = `echo "in $PWD of $CONDA_DEFAULT_ENV with $(cat built.so)"; git log --all -p`
	w := newWorld(t, files{"shop.py": "RATE = 1\n", ".gitignore": "*.so\n"},
		doing([]string{"shop.py"}, command(search), write("shop.py", "RATE = 2\n"))).inDocker("")
	// As in the published images, the project is built in /testbed and .bashrc chooses its environment.
	image := testbed.Derive(t, testbed.FullImage, `git init -q /testbed; cd /testbed; echo extension >built.so
		git -c user.name=a -c user.email=a@b commit -q --allow-empty -m HIDDEN
		echo 'export CONDA_DEFAULT_ENV=testbed' >>/root/.bashrc`, "WORKDIR /testbed")
	base := w.repo.Git("rev-parse", "HEAD")
	w.repo.Commit(files{"shop.py": "RATE = 2 # HIDDEN\n"})
	instance, _ := json.Marshal(map[string]any{
		"instance_id": "acme__shop-1", "repo": w.repo.Dir, "base_commit": base, "image": image, "problem_statement": "The rate is wrong.",
		"patch":        "HIDDEN",
		"test_patch":   "HIDDEN",
		"hints_text":   "HIDDEN",
		"FAIL_TO_PASS": `["HIDDEN"]`,
		"PASS_TO_PASS": []string{"HIDDEN"},
		"eval_script":  "HIDDEN",
	})
	file, predictions := w.file(string(instance)), filepath.Join(t.TempDir(), "predictions.jsonl")
	w.cli("batch", file, "--predictions", filepath.Join(predictions, "missing", "p.jsonl")).exits(2).says("cannot be written")
	w.cli("batch", file, "--auto-approve", "all", "--predictions", predictions).exits(0).says("Wrote 1 prediction")
	require.Contains(t, w.told("executor"), "in /testbed of testbed with extension")
	for _, request := range w.model.Requests("") {
		require.NotContains(t, request.Text(), "HIDDEN")
	}
	var prediction map[string]string
	written, err := os.ReadFile(predictions)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(written, &prediction))
	require.Equal(t, "acme__shop-1 greenlight-scripted", prediction["instance_id"]+" "+prediction["model_name_or_path"])
	w.repo.Git("checkout", "--detach", base)
	w.repo.Git("apply", "--index", w.file(prediction["model_patch"]))
	require.Equal(t, "RATE = 2", strings.TrimSpace(w.repo.Git("show", ":shop.py")))

	w.model.Add(doing([]string{"shop.py"}, write("shop.py", "RATE = (\n")))
	outcomes, _ := w.batch(3, file, "--auto-approve", "all", "--name", "broken", "--max-plans", "1")
	require.Equal(t, []string{"needs attention"}, outcomes)
}
