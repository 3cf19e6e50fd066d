package tests

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestEachGateIsAnsweredByANewProcess(t *testing.T) {
	content, recorded := example(t, "shop-python")
	w := newWorld(t, content, recorded).inDocker(testbed.FullImage)
	head := w.repo.Git("rev-parse", "HEAD")

	run := w.json(3, "run", "Fix the failing tests")
	require.Equal(t, pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL, run.GetState())
	require.Contains(t, w.told("planner"), "test_shipping_is_free_from_fifty", "the planner sees the baseline")
	require.Empty(t, w.model.Requests("executor"))
	require.Empty(t, w.containers(run))

	run = w.cli("approve", run.GetId()[:4], "--json").exits(3).says("Approving plan-", "may change: ").run()
	require.Equal(t, pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL, run.GetState())
	require.Equal(t, pb.Outcome_OUTCOME_PASSED, run.GetVerdict().GetOutcome())
	require.Empty(t, w.containers(run))
	require.Equal(t, "* main", w.repo.Git("branch"))

	w.cli("approve", run.GetId(), "--approval", run.GetDecisions()[0].GetApprovalId()).exits(3)
	w.cli("approve", run.GetId(), "--approval", "diff-00000000").exits(2).says("not the approval that waits")
	w.set("OPENAI_BASE_URL=") // delivery needs no model
	run = w.json(0, "approve", run.GetId(), "--approval", run.GetApproval().GetId())
	require.Equal(t, []string{"cart.py", "shipping.py"}, w.changed(run))
	require.Equal(t, run.GetDiff().GetTree(), w.repo.Git("rev-parse", run.GetBranch()+"^{tree}"))
	require.Equal(t, head, w.repo.Git("rev-parse", "HEAD"))
	require.Empty(t, w.repo.Git("status", "--short"))
}

func TestARejectedPlanChangesNothing(t *testing.T) {
	w := newWorld(t, greeting, greet())
	id := w.json(3, "run", "Greet").GetId()
	run := w.json(4, "reject", id, "-m", "not now")
	require.Equal(t, "RUN_STATE_REJECTED the plan was rejected: not now", run.GetState().String()+" "+run.GetReason())
	w.cli("approve", id).exits(2).says("waits for no approval")
	require.Empty(t, w.model.Requests("executor"))
	require.Equal(t, "* main", w.repo.Git("branch"))
}

func TestARejectedDiffIsNotDelivered(t *testing.T) {
	w := newWorld(t, greeting, greet())
	id := w.json(3, "run", "Greet", "--auto-approve", "plan").GetId()
	w.cli("reject", id).exits(4)
	w.cli("fetch", id).exits(2).says("has delivered no branch")
}

func TestFeedbackAtEitherGateReachesThePlanner(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.model.Add(script{
		Planner:  replies{plan("Second.", step("Say hello", "greeting")), plan("Third.", step("Be loud", "greeting"))},
		Executor: replies{write("greeting", "hello!\n"), done}, Summary: replies{{Content: "It is loud."}},
	})
	id := w.json(3, "run", "Greet").GetId()
	w.cli("revise", id, "-m", "explain more").exits(3).says("Second.")
	require.Contains(t, w.told("planner"), "explain more")
	w.cli("approve", id).exits(3).says("+hello\n")
	w.cli("revise", id, "-m", "be louder").exits(3).says("Third.")
	require.Regexp(t, `(?s)Did it\..*be louder.*\+hello`, w.told("planner"))
	w.cli("approve", id).exits(3)
	require.Equal(t, "hello!\n", w.repo.Show(w.json(0, "approve", id).GetBranch(), "greeting"))
}

func TestThePlanLimitKeepsTheWork(t *testing.T) {
	again := plan("Try.", step("Change it", "greeting"))
	w := newWorld(t, greeting, script{
		Planner: replies{again, again, again},
		Executor: replies{
			write("greeting", "hi\n"), finish("done", "The tests pass."), finish("task_complete", "All green."), write("greeting", "hello\n"),
			done,
		},
	})
	run := w.json(3, "run", "Greet", "--max-plans", "2", "--auto-approve", "all")
	require.Equal(t, pb.Cause_CAUSE_PLAN_LIMIT, run.GetCause(), "only the clean room decides")
	require.Regexp(t, `(?s)The tests pass\..*\+hi.*failed with exit code 1`, w.told("planner"))
	w.cli("diff", run.GetId()).exits(0).says("-bye\n+hi\n")
	require.Equal(t, "* main", w.repo.Git("branch"))

	run = w.json(0, "continue", run.GetId(), "-m", "the word is hello")
	require.Contains(t, w.told("planner"), "the word is hello")
	require.Contains(t, run.GetSummary(), "- Change it: Did it.", "with no summary from the model, the steps' reports serve")
}

func TestAChangeOutsideThePlanIsNeverDelivered(t *testing.T) {
	content := files{"doomed": "kept\n", "tool": "plain\n"}
	maps.Copy(content, greeting)
	s := greet()
	s.Executor = replies{
		write("other", "by the tool\n"),
		use("edit_file", "path", "other", "old", "untouched", "new", "edited"),
		write("../escape", "x"),
		write(".git/config", "x"),
		write("notes", "scratch\n"),
		command("echo by a command > other; rm doomed; chmod +x tool; mkdir dir; touch dir/new; echo hello > greeting; " +
			"git add -A; git commit -qm All"),
		command("cat other doomed"), done,
	}
	w := newWorld(t, content, s).inDocker(testbed.FullImage)
	run := w.json(0, "run", "Greet", "--auto-approve", "all")
	require.Equal(t, []string{"greeting"}, w.changed(run))
	require.ElementsMatch(t, []string{"notes", "dir/"}, run.GetDiff().GetScratch())
	for _, told := range []string{
		"other is outside the approved plan", "outside the repository", "inside .git", "were put back: doomed, other, tool",
		"untouched\nkept\n",
	} {
		require.Contains(t, w.told("executor"), told)
	}
}

func TestWhatOnlyTheModelsSandboxHoldsEarnsNoGreen(t *testing.T) {
	s := greet()
	s.Executor = replies{write("greeting", "hello\n"), command("touch helper /tmp/helper"), done}
	w := newWorld(t, greeting, s).inDocker(testbed.BareImage)
	run := w.json(3, "run", "Greet", "--yes", "--max-plans", "1", "--check", "test -e helper || test -e /tmp/helper")
	require.Equal(t, pb.Outcome_OUTCOME_FAILED, run.GetVerdict().GetOutcome())
}

func TestARequestForPathsGoesThroughTheGate(t *testing.T) {
	s := greet()
	s.Executor = replies{
		write("greeting", "hello\n"),
		use("request_paths", "paths", []string{"other"}, "reason", "It repeats the greeting."),
		write("other", "hello\n"),
		done,
	}
	w := newWorld(t, greeting, s)
	id := w.json(3, "run", "Greet").GetId()
	w.cli("approve", id).exits(3).says("It repeats the greeting.", "may change: other")
	w.cli("approve", id).exits(3)
	run := w.json(0, "approve", id)
	require.Equal(t, []string{"greeting", "other"}, w.changed(run))
	require.Len(t, run.GetPlans(), 1)
	require.Contains(t, w.told("executor"), "Wrote greeting", "the conversation goes on")
}

func TestTheExecutorCanAskForAPlanOrAPerson(t *testing.T) {
	w := newWorld(t, greeting, script{
		Planner: replies{plan("Wrong.", step("Look", "other")), plan("Right.", step("Greet", "greeting"), step("Not needed"))},
		Executor: replies{
			finish("replan", "It is in another file."),
			finish("blocked", "Which word?"),
			write("greeting", "hello\n"),
			finish("task_complete", "Done early."),
		},
	})
	run := w.json(3, "run", "Greet", "--yes")
	require.Contains(t, w.told("planner"), "It is in another file.")
	require.Equal(t, "CAUSE_BLOCKED Which word?", run.GetCause().String()+" "+run.GetReason())
	w.json(0, "continue", run.GetId(), "-m", "Use hello.")
	require.Contains(t, w.told("executor"), "Use hello.")
}

func TestABudgetStopsTheRunWithItsWorkKept(t *testing.T) {
	w := newWorld(t, greeting, greet())
	run := w.json(3, "run", "Greet", "--yes", "--max-model-calls", "2")
	require.Equal(t, "the limit of 2 model calls is used up", run.GetReason())
	require.Len(t, w.model.Requests(""), 2)
	w.cli("diff", run.GetId()).says("+hello")
	require.EqualValues(t, 4, w.json(0, "continue", run.GetId()).GetUsage().GetModelCalls())
}

func TestAskNeedsNoRepository(t *testing.T) {
	w := newWorld(t, nil, script{
		Planner:  replies{plan("Think.", step("Recall")), plan("Think again.", step("Compare"), step("Conclude"))},
		Executor: replies{finish("replan", "That is too broad."), finish("done", "Raft has a leader."), finish("done", "So has Multi-Paxos.")},
		Summary:  replies{{Content: "They are much alike."}},
	})
	w.set("GREENLIGHT_SANDBOX=", "DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "none"))
	require.NoError(t, os.RemoveAll(filepath.Join(w.repo.Dir, ".git")))
	w.cli("ask", "Raft or Paxos?").exits(2).says("--no-repo")
	require.Equal(t, "They are much alike.\n", w.cli("ask", "Raft or Paxos?", "--no-repo", "--yes").exits(0).stdout)
	require.Regexp(t, `(?s)Raft has a leader.*So has Multi-Paxos`, w.told("summary"))
}

func TestAReviewSeesTheRangeAndCanWriteNothing(t *testing.T) {
	w := newWorld(t, greeting, script{
		Planner: replies{plan("Read it.", step("Read", "greeting"))},
		Executor: replies{
			write("greeting", "x"), command("echo x > greeting"), use("read_file", "path", "greeting"), finish("done", "Line 1 shouts."),
		},
		Summary: replies{{Content: "Do not shout."}},
	})
	w.repo.Commit(files{"greeting": "BYE\n"})
	run := w.json(0, "review", "HEAD~1..HEAD", "--yes")
	require.Equal(t, "Do not shout.", run.GetSummary()+run.GetBranch())
	require.Contains(t, w.told("planner"), "-bye\n+BYE")
	require.Regexp(t, `(?s)no tool "write_file".*put back: greeting.*1\tBYE`, w.told("executor"))
}
