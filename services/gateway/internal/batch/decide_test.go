package batch

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	failed    = pb.RunState_RUN_STATE_FAILED
	cancelled = pb.RunState_RUN_STATE_CANCELLED
	working   = pb.RunState_RUN_STATE_EXECUTING
	waiting   = pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// run is the run of a task, under the task's own id, with a limit and a use of tokens.
func run(task string, state pb.RunState, limit, used uint64) Member {
	labels := map[string]string{runs.TaskLabel: task, runs.DigestLabel: "d"}
	spec := &pb.RunSpec{Labels: labels, Limits: &pb.Limits{MaxTokens: limit}}
	return Member{Run: &pb.Run{Id: task, State: state, Spec: spec, Usage: &pb.Usage{InputTokens: used}}}
}

func started(task string, limit uint64) *storev1.BatchEntry {
	start := &storev1.BatchStart{TaskId: task, RunId: task, Limit: &pb.Budget{Tokens: limit}}
	return &storev1.BatchEntry{Body: &storev1.BatchEntry_Start{Start: start}}
}

func spent(members ...Member) *storev1.BatchEntry {
	spending := new(storev1.BatchSpending)
	for _, member := range members {
		spending.Runs = append(spending.Runs, member.Run)
	}
	return &storev1.BatchEntry{Body: &storev1.BatchEntry_Spending{Spending: spending}}
}

func expiring(at time.Time) *storev1.BatchEntry {
	return &storev1.BatchEntry{Body: &storev1.BatchEntry_Renewal{Renewal: timestamppb.New(at)}}
}

// A scene is a batch of the tasks a, b and c, with two jobs and a budget of 100 tokens.
type scene struct {
	log  []*storev1.BatchEntry
	runs []Member
	// asked is each task's own limit. had and replaces are run ids of the task a.
	asked         uint64
	had, replaces string
}

func (c scene) state() *State {
	settings := &pb.BatchSettings{Jobs: 2, Budget: &pb.Budget{Tokens: 100}}
	submission := &storev1.BatchEntry{Body: &storev1.BatchEntry_Submission{Submission: &storev1.BatchSubmission{Settings: settings}}}
	manifest := new(storev1.BatchManifest)
	for _, id := range []string{"a", "b", "c"} {
		manifest.Tasks = append(manifest.Tasks, &storev1.ManifestTask{Id: id, Limit: &pb.Budget{Tokens: c.asked}})
	}
	manifest.Tasks[0].RunId, manifest.Tasks[0].ReplacesRunId = c.had, c.replaces
	return NewState(append([]*storev1.BatchEntry{submission}, c.log...), manifest, c.runs)
}

func describe(d Decision) string {
	switch {
	case d.Start != nil:
		return fmt.Sprint("start ", d.Start.GetId(), " with ", d.Limit.Tokens)
	case d.Exhausted:
		return "end: " + d.Reason
	}
	return "wait: " + d.Reason
}

func TestDecide(t *testing.T) {
	type log = []*storev1.BatchEntry
	const held, usedUp = "wait: runs that have not ended hold the rest of the budget", "end: the budget is used up"
	settling := run("a", cancelled, 60, 0)
	settling.Settling = true
	for _, c := range []struct {
		name  string
		scene scene
		want  string
	}{
		{"the first task gets an even share", scene{}, "start a with 33"},
		{"an ended run gives back what it left", scene{runs: []Member{run("a", failed, 60, 20)}}, "start b with 40"},
		{"a waiting run keeps its limit", scene{runs: []Member{run("a", waiting, 60, 20)}}, "start b with 20"},
		{"a run past its limit counts in full", scene{runs: []Member{run("a", waiting, 60, 80)}}, "start b with 10"},
		{"a raised limit counts", scene{log: log{started("a", 30)}, runs: []Member{run("a", working, 90, 30)}}, "start b with 5"},
		{"a run that is no task's counts", scene{runs: []Member{run("fork", working, 70, 0)}}, "start a with 10"},
		{"a task gets what it asks for", scene{runs: []Member{run("a", working, 60, 0)}, asked: 40}, "start b with 40"},
		{"or waits while more may come free", scene{runs: []Member{run("a", working, 60, 0)}, asked: 41}, held},
		{"or takes the rest", scene{runs: []Member{run("a", failed, 60, 70)}, asked: 41}, "start b with 30"},
		{"a run with no limit holds everything", scene{runs: []Member{run("a", working, 0, 0)}}, held},
		{"nothing is left", scene{runs: []Member{run("a", failed, 60, 120)}}, usedUp},
		{"a cancelled run holds its limit until it is counted", scene{runs: []Member{settling}}, "start b with 20"},
		{"all places are taken", scene{runs: []Member{run("a", working, 1, 0), run("b", working, 1, 0)}}, "wait: "},
		{"a waiting run frees its place", scene{runs: []Member{run("a", working, 1, 0), run("b", waiting, 1, 0)}}, "start c with 98"},
		{"a start holds its limit before its run is stored", scene{log: log{started("a", 60)}}, "start b with 20"},
		{"a removed run keeps its spending", scene{log: log{started("a", 60), spent(run("a", failed, 0, 20))}}, "start b with 40"},
		{"one removed unseen has spent its limit", scene{log: log{started("a", 60), spent()}}, "start b with 20"},
		{"an earlier submission's removed run does not start again", scene{had: "a"}, "start b with 50"},
		{"a replaced run still counts", scene{runs: []Member{run("a", failed, 0, 40)}, replaces: "a"}, "start a with 20"},
		{"a refused task is passed over", scene{log: log{refusalEntry("a", "no")}}, "start b with 50"},
		{"a stopped batch starts nothing", scene{log: log{stopEntry("enough")}}, "end: enough"},
		{"an expired token pauses it", scene{log: log{expiring(now)}}, "wait: the submitter's OIDC token has expired"},
		{"until it is renewed", scene{log: log{expiring(now), expiring(now.Add(time.Second))}}, "start a with 33"},
		{"or for an hour", scene{log: log{expiring(now.Add(-2 * time.Hour))}}, "end: the submitter's OIDC token has expired"},
	} {
		require.Equal(t, c.want, describe(Decide(c.scene.state(), now)), c.name)
	}
}

func TestABatchWorksOnlyWhileItCanMoveByItself(t *testing.T) {
	delayed := func(needsPerson bool) scene {
		delay := &storev1.BatchDelay{Reason: "a quota", NeedsPerson: needsPerson}
		return scene{log: []*storev1.BatchEntry{{Body: &storev1.BatchEntry_Delay{Delay: delay}}}}
	}
	for _, c := range []struct {
		name   string
		scene  scene
		paused bool
		want   pb.BatchState
	}{
		{"a task can start", scene{}, false, pb.BatchState_BATCH_STATE_WORKING},
		{"nobody would start it", scene{}, true, pb.BatchState_BATCH_STATE_WAITING},
		{"room will come", delayed(false), false, pb.BatchState_BATCH_STATE_WORKING},
		{"a person must make room", delayed(true), false, pb.BatchState_BATCH_STATE_WAITING},
		{"a gate holds the budget", scene{runs: []Member{run("a", waiting, 100, 0)}}, false, pb.BatchState_BATCH_STATE_WAITING},
		{"the budget is spent", scene{runs: []Member{run("a", failed, 100, 100)}}, false, pb.BatchState_BATCH_STATE_ENDED},
	} {
		require.Equal(t, c.want, c.scene.state().Report(now, c.paused).Batch.GetState(), c.name)
	}
}

// Clients of the last release make their runs under this key.
func TestTheIdempotencyKeyStays(t *testing.T) {
	require.Equal(t, "batch 04457be52cc168421671fdce", idempotencyKey("file", "a", ""))
}
