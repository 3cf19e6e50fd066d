package tests

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestThePolicyBoundsModelsAndBudgetsFromAnySource(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.useServer("--allow-model", "small-*, org/*", "--model", "small-1", "--cap", "max-model-calls=2,max-time=1h")
	w.cli("run", "Greet", "--reviewer-model", "large").exits(2).says("large is not among the models", "--allow-model")
	w.repo.Commit(files{"greenlight.yaml": greeting["greenlight.yaml"] + "executor_model: large\nmax_time: 9h\n"})
	w.cli("run", "Greet").exits(2).says("large is not among the models")

	run := w.cli("run", "Greet", "--yes", "--executor-model", "org/team/small", "--max-model-calls", "50", "--json").exits(3).
		says("no more than --max-model-calls 2").run()
	require.Equal(t, time.Hour, run.GetSpec().GetLimits().GetMaxTime().AsDuration())
	w.cli("continue", run.GetId(), "--max-model-calls", "50").exits(2).says("--cap")
	require.Len(t, w.model.Requests(""), 2)
}

func TestThePolicyBoundsWhereGitGoes(t *testing.T) {
	w := newWorld(t, greeting, greet())
	var reached atomic.Bool
	forbidden := testbed.NewRepo(t, greeting).Serve(func(http.ResponseWriter, *http.Request) bool { reached.Store(true); return true })
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, forbidden+"/info/refs?"+r.URL.RawQuery, http.StatusFound)
	}))
	t.Cleanup(moved.Close)
	allowed := w.repo.Serve(nil)
	api, ctx := w.dial(w.useServer("--allow-git", "default="+strings.TrimSuffix(allowed, "/.git")+","+moved.URL))

	w.json(3, "run", "Greet", "--repo", allowed)
	w.as(w.token("a", "admin", "--tenant", "blue")).cli("run", "Greet", "--repo", allowed).exits(2).says("--allow-git")
	w.cli("run", "Greet", "--repo", forbidden).exits(2).says("--allow-git")
	w.cli("run", "Greet", "--repo", moved.URL+"/x.git").exits(2).says("302")
	require.Equal(t, "PermissionDenied POLICY", refusal(api.CreateRun(ctx, &pb.CreateRunRequest{
		Spec:   &pb.RunSpec{Task: "Greet", Publish: &pb.Publish{Url: forbidden}},
		Source: &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: allowed}},
	})))

	w.repo.Commit(files{".gitmodules": "[submodule \"lib\"]\n\tpath = lib\n\turl = " + forbidden + "\n"})
	w.repo.Git("update-index", "--add", "--cacheinfo", "160000,"+w.repo.Git("rev-parse", "HEAD")+",lib")
	w.repo.Git("commit", "-m", "Add a submodule")
	w.cli("run", "Greet", "--repo", allowed).exits(2).says("--allow-git")
	require.False(t, reached.Load())
}

func TestTheOperatorChoosesTheRuntime(t *testing.T) {
	w := newWorld(t, greeting, script{}).inDocker(testbed.BareImage)
	w.cli("init", "--runtime", "no-such-runtime").exits(2).says("no-such-runtime")
	require.Equal(t, "runs\n", w.trial("--runtime", "runc", "--check", "echo runs"))
}

func TestThePolicyBoundsHostsAndPrograms(t *testing.T) {
	s := asking(doing(nil), "hosts", []string{"*.example.invalid"})
	s.Planner = append(s.Planner, asking(doing(nil), "hosts", []string{"*.eu.mirror.invalid"}).Planner...)
	w := newWorld(t, greeting, s)
	for _, flag := range []string{"--cap-host", "--cap-command", "--allow-image", "--allow-model", "--allow-git"} {
		w.cli("serve", flag, "").exits(2).says(flag + " is empty")
	}
	w.cli("serve", "--cap-command", "terraform kubectl").exits(2).says("commas")
	w.cli("serve", "--cap-host", "https://mirror.invalid").exits(2).says("each --cap-host must be a name")
	api, ctx := w.dial(w.useServer("--cap-host", "*.Mirror.invalid, example.invalid", "--cap-command", "terraform"))

	for _, host := range []string{"other.invalid", "mirror.invalid", "evilmirror.invalid", "*.invalid", "*.example.invalid"} {
		w.cli("run", "Greet", "--allow-host", host).exits(2).says(host + " is not among the hosts that the operator allows with --cap-host")
	}
	for _, program := range []string{"kubectl", "*"} {
		w.cli("run", "Greet", "--allow-command", "terraform,"+program).exits(2).says("--cap-command: terraform")
	}
	require.Equal(t, "PermissionDenied POLICY", refusal(api.CreateRun(ctx, &pb.CreateRunRequest{
		Spec: &pb.RunSpec{Task: "Ask", Kind: pb.RunKind_RUN_KIND_ASK, AllowHosts: []string{"other.invalid"}, CapHosts: []string{"other.invalid"}},
	})))
	require.Empty(t, w.model.Requests(""))

	run := w.json(3, "run", "Greet", "--allow-host", "a.mirror.invalid, EXAMPLE.invalid", "--allow-command", " terraform")
	require.Contains(t, w.told("planner"), "*.example.invalid is not among the hosts")
	plan := run.GetPlans()[0]
	require.Equal(t, []string{"*.eu.mirror.invalid"}, plan.GetHosts())
	plan.Hosts = []string{"other.invalid"}
	_, err := api.Approve(ctx, &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: run.GetApproval().GetId(), EditedPlan: plan})
	require.ErrorContains(t, err, "--cap-host", "an approver is bound too")
}

func TestTheCapOnHostsBindsSetupAndBuilds(t *testing.T) {
	w := newWorld(t, greeting, script{}).inDocker(testbed.FullImage)
	get := "curl -fsS " + w.registry().URL + "/open/x/"
	refused := registryHost + " is not among the hosts that the operator allows with --cap-host: none"
	w.cli("init", "--setup", get, "--cap-host", "none").exits(2).says(refused)
	w.repo.Commit(files{"Dockerfile": "FROM " + testbed.FullImage + "\nRUN " + get + "\n"})
	build := []string{"init", "--dockerfile", "Dockerfile", "--cap-host", "none"}
	w.with("GREENLIGHT_IMAGE=").cli(build...).exits(2).says("--allow-image dockerfile")
	w.with("GREENLIGHT_IMAGE=", "GREENLIGHT_ALLOW_IMAGE=dockerfile").cli(build...).exits(2).says(refused)
	require.Equal(t, "fetched\n",
		w.trial("--setup", get+" && echo fetched > /tmp/said", "--check", "cat /tmp/said", "--cap-host", registryHost))
}

func TestAForkIsHeldToTodaysCapOnHosts(t *testing.T) {
	w := newWorld(t, greeting, asking(greet(), "hosts", []string{"other.invalid"}))
	id := w.json(0, "run", "Greet", "--auto-approve", "all").GetId()
	w.cli("fork", id, "--step", "0", "--cap-host", "none").exits(2).says("other.invalid is not among the hosts")
	for _, every := range []string{"any", "*"} {
		require.Empty(t, w.json(3, "fork", id, "--step", "0", "--auto-approve", "none", "--cap-host", every).GetSpec().GetCapHosts())
	}
}
