package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/runs"
)

// DefaultCost is the limit, in dollars, of a run that asks for none and whose models all have a price.
const DefaultCost = 25

// carriedOut counts the plans that the run has paid for.
func carriedOut(run *pb.Run) (plans uint32) {
	for _, plan := range run.GetPlans() {
		if plan.GetApproved() && plan.GetNumber() >= run.GetFork().GetPlan() {
			plans++
		}
	}
	return plans
}

type amount interface {
	uint32 | uint64 | float64 | time.Duration
}

// subtract stops at zero.
func subtract[T amount](limit, used T) T { return limit - min(limit, used) }

// budgetLeft is what a run may still spend.
func budgetLeft(run *pb.Run) *pb.Limits { return remaining(run.GetSpec().GetLimits(), run.GetUsage()) }

func hasBudget(run *pb.Run) bool {
	rest := budgetLeft(run)
	hasMoney := run.GetSpec().GetLimits().GetMaxCost() == 0 || rest.GetMaxCost() > 0
	return rest.GetMaxModelCalls() > 0 && rest.GetMaxTokens() > 0 && rest.GetMaxTime().AsDuration() > 0 && hasMoney
}

func remaining(limits *pb.Limits, used *pb.Usage) *pb.Limits {
	return &pb.Limits{
		MaxModelCalls: subtract(limits.GetMaxModelCalls(), used.GetModelCalls()),
		MaxTokens:     subtract(limits.GetMaxTokens(), used.GetInputTokens()+used.GetOutputTokens()),
		MaxCost:       subtract(limits.GetMaxCost(), used.GetCost()),
		MaxTime:       durationpb.New(subtract(limits.GetMaxTime().AsDuration(), used.GetDuration().AsDuration())),
	}
}

// evenShare is one of n equal parts of some limits.
func evenShare(limits *pb.Limits, n uint32) *pb.Limits {
	return &pb.Limits{
		MaxModelCalls: limits.GetMaxModelCalls() / n,
		MaxTokens:     limits.GetMaxTokens() / uint64(n),
		MaxCost:       limits.GetMaxCost() / float64(n),
		MaxTime:       durationpb.New(limits.GetMaxTime().AsDuration() / time.Duration(n)),
	}
}

// raiseLimits sets the limits that are given, and renews those that are used up.
func (t *transition) raiseLimits(given, caps *pb.Limits) error {
	limits, first, used := t.Run.GetSpec().GetLimits(), t.GetFirstLimits(), t.Run.GetUsage()
	plans, maxTime := carriedOut(t.Run), limits.GetMaxTime().AsDuration()
	if t.GetPaused().GetKind() != pb.JobKind_JOB_KIND_PLAN {
		plans = subtract(plans, 1) // the last one is still being carried out
	}
	err := errors.Join(
		renew("plans", &limits.MaxPlans, given.GetMaxPlans(), plans, first.GetMaxPlans()),
		renew("model calls", &limits.MaxModelCalls, given.GetMaxModelCalls(), used.GetModelCalls(), first.GetMaxModelCalls()),
		renew("tokens", &limits.MaxTokens, given.GetMaxTokens(), used.GetInputTokens()+used.GetOutputTokens(), first.GetMaxTokens()),
		renew("cost", &limits.MaxCost, given.GetMaxCost(), used.GetCost(), cmp.Or(first.GetMaxCost(), DefaultCost)),
		renew("time", &maxTime, given.GetMaxTime().AsDuration(), used.GetDuration().AsDuration(), first.GetMaxTime().AsDuration()))
	if err != nil {
		return t.refuseWith("%[2]v. Use `greenlight continue %[1]s` with a higher total, or with none to renew the first allowance.", err)
	}
	limits.MaxTime = durationpb.New(maxTime)
	if given.GetCommandTimeout().AsDuration() > 0 {
		limits.CommandTimeout = given.GetCommandTimeout()
	}
	if given.GetCheckTimeout().AsDuration() > 0 {
		limits.CheckTimeout = given.GetCheckTimeout()
	}
	if given.GetApprovalTimeout().AsDuration() > 0 {
		limits.ApprovalTimeout = given.GetApprovalTimeout()
	}
	limits.ProofTime = cmp.Or(given.GetProofTime(), limits.GetProofTime())
	Cap(limits, caps)
	if !slices.Contains(unbudgeted, t.GetPaused().GetKind()) && (plans >= limits.GetMaxPlans() || !hasBudget(t.Run)) {
		return t.refuseWith("run %s has used all that the operator's --cap allows. " +
			"Take its work with `greenlight diff %[1]s`, and end it with `greenlight cancel %[1]s`.")
	}
	return nil
}

// Cap lowers limits to the operator's. In both, zero is no limit, but for the time of a proof, where it is none.
func Cap(limits, caps *pb.Limits) {
	limits.MaxPlans = lower(limits.GetMaxPlans(), caps.GetMaxPlans())
	limits.MaxModelCalls = lower(limits.GetMaxModelCalls(), caps.GetMaxModelCalls())
	limits.MaxTokens = lower(limits.GetMaxTokens(), caps.GetMaxTokens())
	limits.MaxCost = lower(limits.GetMaxCost(), caps.GetMaxCost())
	limits.MaxTime = lowerDuration(limits.GetMaxTime(), caps.GetMaxTime())
	limits.CommandTimeout = lowerDuration(limits.GetCommandTimeout(), caps.GetCommandTimeout())
	limits.CheckTimeout = lowerDuration(limits.GetCheckTimeout(), caps.GetCheckTimeout())
	limits.ApprovalTimeout = lowerDuration(limits.GetApprovalTimeout(), caps.GetApprovalTimeout())
	if most := caps.GetProofTime(); most != nil && most.AsDuration() < limits.GetProofTime().AsDuration() {
		limits.ProofTime = most
	}
}

// lowerDuration leaves a limit that has no cap as it is, even if it is unset.
func lowerDuration(limit, most *durationpb.Duration) *durationpb.Duration {
	if most.AsDuration() <= 0 {
		return limit
	}
	return durationpb.New(lower(limit.AsDuration(), most.AsDuration()))
}

// lower gives the smaller of two limits, where zero is no limit.
func lower[T amount](limit, most T) T { return min(cmp.Or(limit, most), cmp.Or(most, limit)) }

// renew sets a limit to the given total. With none, a limit that is used up gets its first allowance again.
func renew[T amount](name string, limit *T, given, used, first T) error {
	switch {
	case given > used:
		*limit = given
	case given > 0:
		return fmt.Errorf("the limit on %s is a total, and must be above the %v already used", name, used)
	case *limit > 0 && used >= *limit:
		*limit = used + first
	}
	return nil
}

func (t *transition) hasPlanLeft() bool {
	return carriedOut(t.Run) < t.Run.GetSpec().GetLimits().GetMaxPlans()
}

func (t *transition) spend(job *pb.Job, usage *pb.Usage) {
	if job.GetKind() == pb.JobKind_JOB_KIND_PROVE { // it has a limit of its own, and must not use up the run's
		return
	}
	t.Run.Usage = journal.Sum(t.Run.GetUsage(), usage)
	if t.Run.UsageByRole == nil {
		t.Run.UsageByRole = map[string]*pb.Usage{}
	}
	attempt := t.attempt(job.GetAttempt())
	if attempt != nil {
		attempt.Usage = journal.Sum(attempt.GetUsage(), usage)
	}
	if role := runs.Roles[job.GetKind()]; role != "" {
		t.Run.UsageByRole[role] = journal.Sum(t.Run.GetUsageByRole()[role], usage)
	}
}
