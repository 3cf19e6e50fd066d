package chaos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// An outcome is what a run that nothing disturbed came to.
type outcome struct {
	tree  string
	calls int
}

// check holds a run that has ended to every promise, and returns how many model calls were repeated.
func (s *storm) check(u *user, watched *pb.Run, undisturbed outcome) (repeats int, err error) {
	var run *pb.Run
	err = u.insist(u.gateway+1, func(ctx context.Context, api pb.RunServiceClient) error {
		response, err := api.GetRun(ctx, &pb.GetRunRequest{RunId: u.id})
		run = response.GetRun()
		return err
	})
	if err != nil {
		return 0, err
	}
	var failures []error
	must := func(holds bool, format string, args ...any) {
		if !holds {
			failures = append(failures, fmt.Errorf(format, args...))
		}
	}
	must(proto.Equal(run, watched), "the last event is not the run as it is stored")

	decided, want := map[string]pb.Answer{}, pb.RunState_RUN_STATE_SUCCEEDED
	for _, decision := range run.GetDecisions() {
		decided[decision.GetApprovalId()] = decision.GetAnswer()
		if decision.GetAnswer() == pb.Answer_ANSWER_REJECT {
			want = pb.RunState_RUN_STATE_REJECTED
		}
	}
	must(maps.Equal(decided, u.answers) && len(decided) == len(run.GetDecisions()), "the decisions are %v, and those acknowledged %v",
		run.GetDecisions(), u.answers)
	if u.cancelled {
		want = pb.RunState_RUN_STATE_CANCELLED
	}
	must(run.GetState() == want, "it ended as %s (%s), not as %s", run.GetState(), run.GetReason(), want)
	if want == pb.RunState_RUN_STATE_SUCCEEDED {
		must(run.GetDiff().GetTree() == undisturbed.tree && run.GetVerdict().GetOutcome() == pb.Outcome_OUTCOME_PASSED,
			"its tree or its verdict differs: %v", run.GetDiff())
		must(len(run.GetVerdict().GetHunkProof().GetHunks()) == 1, "its proof is %v", run.GetVerdict().GetHunkProof())
		if run.GetSummary() != summary { // the steps' reports stand in, rather than wait for the endpoint
			undisturbed.calls--
			must(s.didSince("failing endpoint", run.GetCreateTime().AsTime()), "its summary is %q, with no outage", run.GetSummary())
		}
		undisturbed.calls -= u.lostSummaries
		answered := int(run.GetUsage().GetModelCalls() - run.GetUsage().GetLostCalls()) // an endpoint that hangs up loses calls
		must(answered == undisturbed.calls, "it is billed for %d replies, not %d", answered, undisturbed.calls)
	}

	calls := s.model.callsOf(u.task)
	for _, c := range calls {
		sent, was := u.approving[c.plan]
		must(c.role != "executor" || was && c.time.After(sent) && run.GetPlans()[c.plan-1].GetApproved(), "%s ran with no approval", c)
	}
	repeats, err = s.chargeRepeats(calls, u.attempts)
	failures = append(failures, err, u.checkDelivery(run), u.checkFollowUp(run), u.checkMessages(run), u.checkEvents(), u.checkCancels())
	return repeats, errors.Join(failures...)
}

func (s *storm) didSince(kind string, since time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.faults, func(f *fault) bool { return f.kind == kind && (f.end.IsZero() || f.end.After(since)) })
}

// chargeRepeats finds for each repeated call a fault of its own, which hit the very worker that made the call before, or NATS.
// The model cannot tell attempts apart, so each may make the executor's and the reviewer's calls once, and a fault may cost each one call.
func (s *storm) chargeRepeats(calls []call, attempts int) (repeats int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier, charged := map[string][]call{}, map[*fault]int{}
	for _, c := range calls {
		before, due := earlier[c.String()], 1
		if c.role == "executor" || c.role == "reviewer" {
			due = attempts
		}
		earlier[c.String()] = append(before, c)
		if len(before) < due {
			continue
		}
		if due == 1 {
			before = before[len(before)-1:]
		}
		// A worker that wakes makes its call after its successor has, and hears of a fault up to a lease late.
		at := slices.IndexFunc(s.faults, func(f *fault) bool {
			return charged[f] < due && f.start.Before(c.time) && slices.ContainsFunc(before, func(lost call) bool {
				return (f.victim == lost.caller || f.victim == c.caller || f.victim == "nats") && (f.end.IsZero() || f.end.Add(lease).After(lost.time))
			})
		})
		if at < 0 {
			return repeats, fmt.Errorf("%s was made by %s at %s, and again by %s at %s, with no fault to account for it", c, before[0].caller,
				before[0].time.Format(stamp), c.caller, c.time.Format(stamp))
		}
		charged[s.faults[at]]++
		repeats++
	}
	return repeats, nil
}

// checkDelivery reads the remote's log of the branch: one push if it succeeded, and none unless its diff was approved.
func (u *user) checkDelivery(run *pb.Run) error {
	log, _ := os.ReadFile(filepath.Join(u.origin.Dir, ".git/logs/refs/heads", run.GetSpec().GetBranch()))
	pushes, last := strings.Count(string(log), "\n"), run.GetDecisions()[max(0, len(run.GetDecisions())-1):]
	if u.parent.GetDelivery().GetPushed() {
		pushes--
	}
	approved := len(last) == 1 && last[0].GetGate() == pb.Gate_GATE_DIFF && last[0].GetAnswer() == pb.Answer_ANSWER_APPROVE
	if pushes > 1 || !approved && (pushes > 0 || run.GetDelivery() != nil) ||
		u.push && run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED && !strings.Contains(string(log), run.GetDelivery().GetCommit()) {
		return fmt.Errorf("its delivery is %v, and the remote's log of it %q", run.GetDelivery(), log)
	}
	return nil
}

// checkEvents compares what the user saw, across all its breaks, with the history as it is now.
func (u *user) checkEvents() error {
	var all []uint64
	err := u.watch(func(event *pb.WatchRunResponse) error {
		all = append(all, event.GetCursor())
		return nil
	})
	ascending := slices.IsSorted(all) && len(slices.Compact(slices.Clone(all))) == len(all)
	if err == nil && (!ascending || !slices.Equal(all, u.cursors)) {
		return fmt.Errorf("the watcher saw the events %v of %v", u.cursors, all)
	}
	return err
}

// checkCancels reads the journals of a run that was cancelled: nothing may follow a cancel.
func (u *user) checkCancels() (failure error) {
	if !u.cancelled {
		return nil
	}
	u.await("the journals", func() bool {
		cancelled := map[string]bool{}
		for message, err := range u.bus.Since(u.Context(), bus.RunSubjects(u.id), 0) {
			if err != nil {
				return false
			}
			_, job := bus.Address(message.Subject)
			if cancelled[job] {
				failure = fmt.Errorf("%s was written after the job's cancel", message.Subject)
			}
			cancelled[job] = strings.HasSuffix(message.Subject, ".cancel")
		}
		return true
	})
	return failure
}
