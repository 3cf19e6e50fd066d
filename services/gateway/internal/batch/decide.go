package batch

import (
	"cmp"
	"time"
)

const (
	defaultJobs = 4
	// renewalTime is how long a batch waits for its submitter to show a later OIDC token.
	renewalTime = time.Hour
)

// A Decision is what a batch does next. If it is zero, the batch waits for a run.
type Decision struct {
	// Start is the task to start, and Limit what it may spend.
	Start *Task
	Limit Amount
	// Reason says why the next task does not start, unless it only waits for its turn.
	Reason string
	// Exhausted means that no more tasks will ever start.
	Exhausted bool
}

// Decide says whether the next task starts. Tasks start in order, so one that must wait keeps all later ones waiting.
func Decide(s *State, now time.Time) Decision {
	switch {
	case len(s.Pending) == 0:
		return Decision{Exhausted: true}
	case s.Stop != nil:
		return Decision{Exhausted: true, Reason: s.Stop.GetReason()}
	case s.expired(now):
		return Decision{Exhausted: now.Sub(s.Expiry.AsTime()) > renewalTime, Reason: "the submitter's OIDC token has expired"}
	}
	task := s.Pending[0]
	limit, short := s.allot(task)
	jobs := cmp.Or(s.Submission.GetSettings().GetJobs(), defaultJobs)
	switch {
	case short == usedUp:
		return Decision{Exhausted: true, Reason: "the budget is used up"}
	case short == heldByOthers:
		return Decision{Reason: "runs that have not ended hold the rest of the budget"}
	case s.count(Member.atWork) >= int(jobs):
		return Decision{}
	}
	return Decision{Start: task, Limit: limit}
}
