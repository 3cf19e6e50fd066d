package tests

import (
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// modelCalls counts the requests of every role.
func (w *world) modelCalls() (calls int) {
	for _, role := range []string{"planner", "executor", "reviewer", "summary"} {
		calls += len(w.model.Requests(role))
	}
	return calls
}

// untouched is what no question about a moved base may change in the user's repository.
func (w *world) untouched() string {
	return w.repo.Git("status", "--porcelain") + w.repo.Git("for-each-ref") + w.repo.Git("count-objects", "-v")
}

func resolving(path string, work ...modeltest.Reply) script { return doing([]string{path}, work...) }

func TestWaitingWorkIsRefreshedWithNoModel(t *testing.T) {
	w := newWorld(t, greeting, greet())
	waiting := w.cli("run", "Greet", "--auto-approve", "plan", "--json").exits(3).says("The work is up to date with main.").run()
	id := waiting.GetId()
	w.cli("refresh", id).exits(3).says("already up to date with main. Nothing was changed.")
	w.repo.Commit(files{"other": "moved\n"})
	w.repo.Commit(files{"new": "file\n"})
	w.repo.Write(files{"other": "not committed\n"})
	before, calls := w.untouched(), w.modelCalls()
	w.cli("show", id).exits(0).says("2 commits behind main. It merges with no conflict", "greenlight refresh "+id)
	require.EqualValues(t, 2, w.json(0, "show", id).GetDrift().GetBehind())

	run := w.cli("refresh", id, "--json").exits(3).says("Merged with main at", "up to date with main").run()
	require.Equal(t, before, w.untouched())
	require.Equal(t, calls, w.modelCalls())
	require.Equal(t, pb.Maker_MAKER_MERGE, run.GetRevisions()[1].GetMaker())
	w.cli("approve", id, "--approval", waiting.GetApproval().GetId()).exits(2).says("is not the approval that waits")
	run = w.json(0, "approve", id)
	require.Equal(t, w.repo.Git("rev-parse", "main"), w.repo.Git("rev-parse", run.GetBranch()+"^"))
	require.Equal(t, []string{"greeting"}, w.changed(run))

	// A fork starts where the step was taken, which was on the old base.
	w.model.Add(script{Executor: replies{write("greeting", "hello again\n"), done}, Summary: replies{{Content: "Again."}}})
	fork := w.cli("fork", id, "--step", "0", "--yes", "--json").exits(0).says("2 commits behind main").run()
	require.Equal(t, waiting.GetSource().GetBase(), fork.GetSource().GetBase())
}

func TestConflictsGoToTheModelAndNoMarkerIsDelivered(t *testing.T) {
	w := newWorld(t, greeting, greet())
	id := w.json(3, "run", "Greet", "--auto-approve", "plan").GetId()
	w.repo.Commit(files{"greeting": "bye, world\n"})
	w.cli("show", id).says("1 commit behind main, and conflicts with it in greeting.")

	// The check would pass with the markers in the file.
	w.model.Add(script{
		Planner: replies{
			plan("Beside the point.", step("Edit", "other")),
			plan("Resolve it.", step("Resolve", "greeting")),
			plan("Finish it.", step("Resolve", "greeting")),
		},
		Executor: replies{write("greeting", "hello\n=======\nbye, world\n"), done, write("greeting", "hello, world\n"), done},
		Summary:  replies{{Content: "It greets the world."}},
	})
	run := w.json(3, "refresh", id, "--auto-approve", "none")
	require.Equal(t, pb.Gate_GATE_PLAN, run.GetApproval().GetGate())
	require.Contains(t, w.told("planner"), "greeting: both sides changed the same lines")
	require.Contains(t, w.told("planner"), "the plan must cover every path that conflicts; add to a step's paths: greeting")
	w.cli("refresh", id).exits(3).says("already up to date")
	w.cli("approve", id).exits(3).says("conflict markers are left in greeting")
	w.cli("approve", id).exits(3).says("with conflicts in 1 file")
	run = w.json(0, "approve", id)
	require.Equal(t, "hello, world\n", w.repo.Show(run.GetBranch(), "greeting"))
}

func TestDeliveredWorkGetsAMergeCommit(t *testing.T) {
	content := maps.Clone(greeting)
	content["greenlight.yaml"] = "checks: [grep -qFf wanted greeting]\n"
	content["wanted"] = "hello\n"
	w := newWorld(t, content, greet())
	first := w.json(0, "run", "Greet", "--yes")
	id, branch := first.GetId(), first.GetBranch()
	w.cli("refresh", id).exits(0).says("already up to date")

	// More commits than a run takes by default.
	for range 35 {
		w.repo.Git("commit", "--quiet", "--allow-empty", "-m", "More")
	}
	w.repo.Commit(files{"other": "moved\n"})
	w.cli("show", id).says("36 commits behind main")
	calls := w.modelCalls()
	merge := w.json(3, "refresh", id, "--auto-approve", "none")
	repeat := w.cli("refresh", id, "--yes", "--json").exits(3).says("keeps its --auto-approve none")
	require.Equal(t, merge.GetId(), repeat.run().GetId(), "a repeat starts no second run")
	require.NotContains(t, repeat.stderr, "The operator")
	w.repo.Commit(files{"other": "moved again\n"})
	require.Equal(t, merge.GetId(), w.json(3, "refresh", id).GetId(), "nor does a base that has moved again")
	merge = w.json(0, "approve", merge.GetId())
	require.Equal(t, calls, w.modelCalls())
	parents := first.GetDelivery().GetCommit() + " " + w.repo.Git("rev-parse", "main")
	require.Equal(t, parents+" Merge main into "+branch, w.repo.Git("log", "-1", "--format=%P %s", branch))
	require.Equal(t, merge.GetDiff().GetTree(), w.repo.Git("rev-parse", branch+"^{tree}"))
	w.cli("refresh", id).exits(0).says("already up to date")
	w.cli("show", id).says("up to date with main")
	w.repo.Git("branch", "--force", branch, first.GetDelivery().GetCommit())
	w.cli("refresh", id).exits(0).says("greenlight fetch " + merge.GetId())
	w.cli("fetch", merge.GetId()).exits(0)
	w.cli("recheck", w.evidence(merge), "--sandbox", "local").exits(0)

	// This merges cleanly, and breaks the check.
	w.repo.Commit(files{"wanted": "hello there\n"})
	w.model.Add(resolving("greeting", write("greeting", "hello there\n")))
	w.json(0, "refresh", id, "--yes")
	require.Contains(t, w.told("planner"), "has been merged with main at")
	require.Equal(t, "hello there\n", w.repo.Show(branch, "greeting"))
	w.repo.Git("fsck", "--no-dangling")

	w.repo.Git("merge", "--quiet", "--squash", branch)
	w.repo.Git("commit", "--quiet", "-m", "Squashed")
	w.cli("refresh", id).exits(0).says("is already in main. Nothing was changed.")
}

func TestARewrittenBase(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.repo.Commit(files{"secret": "by mistake\n"})
	delivered := w.json(0, "run", "Greet", "--yes")
	w.model.Add(greet())
	waiting := w.json(3, "run", "Greet", "--auto-approve", "plan")
	w.repo.Git("reset", "--quiet", "--hard", "HEAD^")
	w.repo.Commit(files{"other": "moved\n"})

	w.cli("show", delivered.GetId()).says("a commit that main no longer has", "git rebase --onto main")
	w.cli("refresh", delivered.GetId()).exits(2).says("main no longer has commit", "git rebase --onto main")
	run := w.json(0, "refresh", waiting.GetId(), "--yes")
	require.Equal(t, "greenlight.yaml\ngreeting\nother", w.repo.Git("ls-tree", "--name-only", run.GetBranch()))
}

func TestARunFromUncommittedWorkOrABareCommitIsRefreshed(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.repo.Write(files{"draft": "mine\n"})
	id := w.json(3, "run", "Greet", "--auto-approve", "plan").GetId()
	w.repo.Write(files{"other": "moved\n"})
	w.repo.Git("commit", "--quiet", "-m", "Move", "other")
	w.cli("show", id).says("1 commit behind main. It merges with no conflict")
	run := w.cli("refresh", id, "--yes", "--json").exits(0).says("The new base is the checkout as it is now").run()
	require.Equal(t, "mine\n", w.repo.Show(run.GetBranch(), "draft"))
	require.Equal(t, "moved\n", w.repo.Show(run.GetBranch(), "other"))

	w.model.Add(greet())
	bare := w.cli("run", "Greet", "--auto-approve", "plan", "--ref", "HEAD^", "--json").exits(3).says("behind its base is unknown").run()
	w.cli("refresh", bare.GetId()).exits(2).says("--onto main")
	w.repo.Commit(files{"greeting": "hello\n"})
	run = w.json(0, "refresh", bare.GetId(), "--onto", "main")
	require.Equal(t, "the new base already holds this work, and the checks pass there", run.GetReason())
	require.Empty(t, run.GetBranch())
}

func TestTheGatewayAsksARemoteAndPushesTheMerge(t *testing.T) {
	w := newWorld(t, nil, greet())
	origin := testbed.NewRepo(t, greeting)
	var silent atomic.Bool
	url := origin.Serve(func(_ http.ResponseWriter, r *http.Request) bool {
		if silent.Load() {
			<-r.Context().Done()
		}
		return r.Context().Err() == nil
	})
	first := w.json(0, "run", "Greet", "--repo", url, "--push", "--yes")
	id, branch := first.GetId(), first.GetBranch()
	origin.Git("checkout", "--quiet", branch)
	origin.Commit(files{"by-hand": "a person's\n"})
	origin.Git("checkout", "--quiet", "main")
	origin.Commit(files{"greeting": "bye, world\n"})
	parents := strings.Fields(origin.Git("rev-parse", branch, "main"))
	w.cli("show", id).says("1 commit behind main, and conflicts with it in greeting.")
	w.cli("show", id, "--allow-git", "git.example.com").exits(0).says("is unknown", "--allow-git")
	w.cli("refresh", id, "--allow-git", "git.example.com").exits(2).says("--allow-git")
	silent.Store(true)
	w.cli("show", id, "--git-timeout", "200ms").exits(0).says("Whether the work is behind main is unknown", "did not answer")
	silent.Store(false)

	w.model.Add(resolving("greeting", write("greeting", "hello, world\n")))
	w.json(0, "refresh", id, "--yes")
	require.Equal(t, parents, strings.Fields(origin.Git("log", "-1", "--format=%P", branch)))
	require.Equal(t, "hello, world\n", origin.Show(branch, "greeting"))
	require.Equal(t, "a person's\n", origin.Show(branch, "by-hand"))
	w.cli("show", id).says("up to date with main")

	w.model.Add(resolving("other", write("other", "followed up\n")))
	followUp := w.json(0, "followup", id, "Change the other file", "--yes")
	origin.Commit(files{"new": "file\n"})
	w.cli("show", followUp.GetId()).says("1 commit behind main. It merges with no conflict")
	w.json(0, "refresh", followUp.GetId(), "--yes")
	require.Equal(t, "by-hand\ngreeting\nother", origin.Git("diff", "--name-only", "main", branch))
}

func TestARefreshApprovesNothingThatItsCallerCouldNot(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.useServer("--sandbox", "local", "--no-self-approval", "--max-active-runs", "1")
	ann, bob := w.as(w.token("ann", "submitter,approver")), w.as(w.token("bob", "submitter,approver"))
	id := ann.json(3, "run", "Greet").GetId()
	bob.json(3, "approve", id)
	w.repo.Commit(files{"other": "moved\n"})

	bob.cli("refresh", id).exits(2).says("only ann can give this run another base")
	ann.cli("refresh", id, "--yes").exits(3).says("no more than --auto-approve none")
	bob.cli("approve", id).exits(2).says("your answer was not taken")
	bob.json(0, "approve", id)
}
