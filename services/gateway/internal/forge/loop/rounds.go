package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// rounds starts the runs that Greenlight's own pull requests need, when nobody has asked for them.
type rounds struct{ *session }

// consider starts at most one: for a conflict, or else for failed checks. Each of those is dealt with once.
func (r rounds) consider(ctx context.Context, thread *storev1.Thread, listed forge.Pull) error {
	if r.loop.Rounds == 0 || isUnderWay(thread.GetChange()) {
		return nil
	}
	parent, err := r.deliveredTo(ctx, listed)
	if err != nil || parent == nil {
		return err
	}
	unrecorded, err := r.unrecorded(ctx, parent)
	if err != nil {
		return err
	}
	if unrecorded != nil {
		r.record(thread, unrecorded, "")
		return nil
	}
	pull, err := r.forge.Pull(ctx, listed.Number)
	if err != nil || !pull.Open {
		return err
	}
	ctx = r.as(ctx, r.self)
	if pull.MayConflict {
		err := r.onConflict(ctx, thread, pull, parent)
		if err != nil || isUnderWay(thread.GetChange()) {
			return err
		}
	}
	return r.onFailedChecks(ctx, thread, pull, parent)
}

// unrecorded gives a round on a run's branch that was started just before a crash, or nil. Its cause may be gone by now.
func (r rounds) unrecorded(ctx context.Context, parent *pb.Run) (*pb.Run, error) {
	listed, _, err := r.loop.Store.Index.List(ctx, store.Query{
		Sees:       func(tenant string) bool { return tenant == r.Tenant },
		FirstRunID: cmp.Or(parent.GetFollowUp().GetFirstRunId(), parent.GetId()),
		Submitter:  r.self,
		PageSize:   1,
	})
	if len(listed) == 0 || runs.Final(listed[0]) {
		return nil, err
	}
	return listed[0], err
}

func (r rounds) onConflict(ctx context.Context, thread *storev1.Thread, pull forge.Pull, parent *pb.Run) error {
	tip, err := r.forge.Tip(ctx, pull.Base)
	sides := fmt.Sprintf("%.12s-%.12s", pull.Commit, tip)
	if err != nil || thread.GetConflictingCommits() == sides {
		return err
	}
	found, err := r.loop.API.GetDrift(ctx, &pb.GetDriftRequest{RunId: parent.GetId()})
	if err != nil {
		return err
	}
	switch found.GetDrift().GetState() {
	case pb.DriftState_DRIFT_STATE_UNSPECIFIED, pb.DriftState_DRIFT_STATE_MOVED:
		const unknown = "Greenlight cannot tell whether this conflicts with its base branch"
		if r.mayTryAgain(sides) {
			return fmt.Errorf("%s: %s", unknown, found.GetDrift().GetReason())
		}
		reply(thread, "no-drift", report.ThreadQuote(unknown+". If it does, use `/greenlight refresh`.", found.GetDrift().GetReason()))
	case pb.DriftState_DRIFT_STATE_CONFLICTS:
		err = r.start(ctx, thread, "conflict-"+sides, "This conflicts with its base branch. ", func() (*pb.Run, error) {
			response, err := r.loop.API.RefreshRun(ctx, &pb.RefreshRunRequest{RunId: parent.GetId(), AutoApprove: r.loop.AutoApprove})
			if err == nil && response.GetOutcome() != pb.RefreshOutcome_REFRESH_OUTCOME_MERGED {
				return nil, refuse("But there is nothing to merge.")
			}
			return response.GetRun(), err
		})
	}
	if err == nil {
		thread.ConflictingCommits = sides
	}
	return err
}

// onFailedChecks waits for all of a commit's checks, so that one round has every failure.
func (r rounds) onFailedChecks(ctx context.Context, thread *storev1.Thread, pull forge.Pull, parent *pb.Run) error {
	if thread.GetFailedCommit() == pull.Commit {
		return nil
	}
	checks, err := r.forge.PullChecks(ctx, pull)
	checks = slices.DeleteFunc(checks, func(check forge.Check) bool { return strings.HasPrefix(check.Name, statusName) })
	if err != nil || slices.ContainsFunc(checks, func(check forge.Check) bool { return check.Pending }) {
		return err
	}
	failed := slices.DeleteFunc(checks, func(check forge.Check) bool { return !check.Failed })
	if len(failed) == 0 {
		return nil
	}
	own, known, err := r.notOnBase(ctx, pull, failed)
	if err != nil || !known {
		return err
	}
	key := "checks-" + pull.Commit
	if len(own) == 0 {
		reply(thread, key, report.ThreadQuote("These checks fail on the base branch too, so no round starts:", names(failed)))
	} else {
		err = r.start(ctx, thread, key, "CI has failed. ", func() (*pb.Run, error) { return r.mend(ctx, thread, pull, parent, own) })
	}
	if err == nil {
		thread.FailedCommit = pull.Commit
	}
	return err
}

// notOnBase gives those of the failed checks that do not fail on the base branch. That is not known while one still runs there.
func (r rounds) notOnBase(ctx context.Context, pull forge.Pull, failed []forge.Check) (own []forge.Check, known bool, err error) {
	tip, err := r.forge.Tip(ctx, pull.Base)
	if err != nil {
		return nil, false, err
	}
	onBase, err := r.forge.Checks(ctx, tip)
	if err != nil {
		return nil, false, err
	}
	red, pending := map[string]bool{}, map[string]bool{}
	for _, check := range onBase {
		red[check.Name] = red[check.Name] || check.Failed
		pending[check.Name] = pending[check.Name] || check.Pending
	}
	for _, check := range failed {
		if pending[check.Name] {
			return nil, false, nil
		}
		if !red[check.Name] {
			own = append(own, check)
		}
	}
	return own, true, nil
}

func names(checks []forge.Check) string {
	var all []string
	for _, check := range checks {
		all = append(all, fmt.Sprintf("%.100s", prose.Line(check.Name)))
	}
	return prose.Some(all)
}

// start counts a round against the cap. lead says why one is wanted.
func (r rounds) start(ctx context.Context, thread *storev1.Thread, key, lead string, begin func() (*pb.Run, error)) error {
	if thread.GetRounds() >= r.loop.Rounds {
		const text = "%sGreenlight has had the %s that it may start by itself here. `/greenlight TASK` and `/greenlight refresh` still work."
		reply(thread, "rounds-used", fmt.Sprintf(text, lead, prose.Count(int(thread.GetRounds()), "round")))
		return nil
	}
	run, err := begin()
	if err != nil {
		return r.answerRefusal(ctx, thread, key, lead, r.asTransient(key, err))
	}
	r.record(thread, run, lead)
	return nil
}

func (r rounds) record(thread *storev1.Thread, run *pb.Run, lead string) {
	if run.GetId() == thread.GetChange().GetId() {
		return
	}
	thread.Rounds++
	thread.Change = &storev1.ThreadRun{Id: run.GetId()}
	text := fmt.Sprintf("%sRun `%s` has started, as round %d of at most %d.", lead, run.GetId(), thread.GetRounds(), r.loop.Rounds)
	reply(thread, "round-"+run.GetId(), text)
}

func (r rounds) mend(ctx context.Context, thread *storev1.Thread, pull forge.Pull, parent *pb.Run, failed []forge.Check) (*pb.Run, error) {
	key := r.key(fmt.Sprintf("checks %d %s", pull.Number, pull.Commit))
	run, err := r.startedBy(ctx, key)
	if run != nil || err != nil {
		return run, err
	}
	spec := r.spec(thread)
	spec.Background = r.describeAll(ctx, pull, failed)
	const task = "Mend what makes CI fail on %.10s\n\nFind the cause in the code, and weaken no test or check. " +
		"If the change is not the cause, as with an outage, say that you are blocked."
	request := &pb.FollowUpRunRequest{RunId: parent.GetId(), Task: fmt.Sprintf(task, pull.Commit), Spec: spec, IdempotencyKey: key}
	response, err := r.loop.API.FollowUpRun(ctx, request)
	return response.GetRun(), err
}
