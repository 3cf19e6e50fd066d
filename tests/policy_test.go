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

	run := w.cli("run", "Greet", "--yes", "--executor-model", "org/team/small", "--max-model-calls", "50", "--json").exits(3).says("no more than --max-model-calls 2").run()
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
		Spec: &pb.RunSpec{Task: "Greet", Publish: &pb.Publish{Url: forbidden}}, Source: &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: allowed}},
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
