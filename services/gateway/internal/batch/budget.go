package batch

import (
	"cmp"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// An Amount is spending, or a limit on it. In a limit, zero is none.
type Amount struct {
	Cost   float64
	Tokens uint64
}

func amountOf(budget *pb.Budget) Amount {
	return Amount{Cost: budget.GetCost(), Tokens: budget.GetTokens()}
}

func (a Amount) minus(other Amount) Amount {
	return Amount{Cost: a.Cost - min(a.Cost, other.Cost), Tokens: a.Tokens - min(a.Tokens, other.Tokens)}
}

func (m Member) used() Amount {
	usage := m.GetUsage()
	return Amount{Cost: usage.GetCost(), Tokens: usage.GetInputTokens() + usage.GetOutputTokens()}
}

// held is what a run has spent or may yet spend, by its limits as they are now. One with no limit could spend everything.
func (m Member) held(budget Amount) Amount {
	used := m.used()
	if m.ended() {
		return used
	}
	limits := m.GetSpec().GetLimits()
	return Amount{
		Cost:   max(used.Cost, cmp.Or(limits.GetMaxCost(), budget.Cost)),
		Tokens: max(used.Tokens, cmp.Or(limits.GetMaxTokens(), budget.Tokens)),
	}
}

// A shortage says why the budget has nothing for a task.
type shortage int

const (
	noShortage shortage = iota
	heldByOthers
	usedUp
)

// allot gives the limits for a pending task, out of what is neither spent nor held.
func (s *State) allot(task *Task) (Amount, shortage) {
	budget := amountOf(s.Submission.GetSettings().GetBudget())
	free, unspent := budget, budget
	for _, member := range s.Members {
		free = free.minus(member.held(budget))
		unspent = unspent.minus(member.used())
	}
	asked := amountOf(task.GetLimit())
	canWait := s.count(Member.atWork) > 0 || free != unspent
	cost, costFits := share(budget.Cost, free.Cost, asked.Cost, len(s.Pending), canWait)
	tokens, tokensFit := share(budget.Tokens, free.Tokens, asked.Tokens, len(s.Pending), canWait)
	allSpent := budget.Cost > 0 && unspent.Cost == 0 || budget.Tokens > 0 && unspent.Tokens == 0
	switch {
	case costFits && tokensFit:
		return Amount{Cost: cost, Tokens: tokens}, noShortage
	case allSpent || !canWait:
		return Amount{}, usedUp
	}
	return Amount{}, heldByOthers
}

// share is an even part of what is free, or the limit that was asked for.
// With canWait, more may come free, so the task waits for all that it asked for.
func share[T float64 | uint64](budget, free, asked T, pending int, canWait bool) (limit T, fits bool) {
	const rounding = 1 + 1e-9 // three times 0.1 fits in 0.3
	switch {
	case budget == 0:
		return asked, true
	case asked == 0:
		limit = free / T(pending)
	case float64(asked) <= float64(free)*rounding || !canWait:
		limit = min(asked, free)
	}
	return limit, limit > 0
}
