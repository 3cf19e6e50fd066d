package batch

import (
	"cmp"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// An Amount is spending, or a limit on it. In a limit, zero is none.
type Amount struct {
	Cost   float64
	Tokens uint64
}

func (a Amount) String() string {
	var parts []string
	if a.Cost > 0 {
		parts = append(parts, fmt.Sprintf("$%g", a.Cost))
	}
	if a.Tokens > 0 {
		parts = append(parts, fmt.Sprint(a.Tokens, " tokens"))
	}
	return strings.Join(parts, " and ")
}

// Used is what a run has spent.
func Used(run *pb.Run) Amount {
	usage := run.GetUsage()
	return Amount{usage.GetCost(), usage.GetInputTokens() + usage.GetOutputTokens()}
}

// Allot gives the limits for a pending task, out of what is neither spent nor held by runs that have not ended.
// If the task cannot start now, it says why.
func (b *Batch) Allot(task *Task) (limit Amount, shortage string) {
	free, unspent := b.Budget, b.Budget
	for _, run := range b.runs {
		used := Used(run)
		held := used
		limits := run.GetSpec().GetLimits()
		if !runs.Final(run) { // one that has no limit could spend everything
			held.Cost = max(used.Cost, cmp.Or(limits.GetMaxCost(), b.Budget.Cost))
			held.Tokens = max(used.Tokens, cmp.Or(limits.GetMaxTokens(), b.Budget.Tokens))
		}
		free = free.less(held)
		unspent = unspent.less(used)
	}
	asked := task.Spec.GetLimits()
	pending := len(b.Pending())
	canWait := b.AtWork() > 0 || free != unspent
	var costFits, tokensFit bool
	limit.Cost, costFits = share(b.Budget.Cost, free.Cost, asked.GetMaxCost(), pending, canWait)
	limit.Tokens, tokensFit = share(b.Budget.Tokens, free.Tokens, asked.GetMaxTokens(), pending, canWait)
	switch {
	case costFits && tokensFit:
		return limit, ""
	case !canWait || b.Budget.Cost > 0 && unspent.Cost == 0 || b.Budget.Tokens > 0 && unspent.Tokens == 0:
		return Amount{}, "the budget is used up"
	}
	return Amount{}, "runs that have not ended hold the rest of the budget"
}

func (a Amount) less(other Amount) Amount {
	return Amount{a.Cost - min(a.Cost, other.Cost), a.Tokens - min(a.Tokens, other.Tokens)}
}

// share is an even part of what is free, or the limit that was asked for.
// With canWait, more may come free, so the task waits for all that it asked for.
func share[T float64 | uint64](budget, free, asked T, pending int, canWait bool) (limit T, fits bool) {
	switch {
	case budget == 0:
		return asked, true
	case asked == 0:
		limit = free / T(pending)
	case float64(asked) <= float64(free)*(1+1e-9) || !canWait: // three times 0.1 fits in 0.3
		limit = min(asked, free)
	}
	return limit, limit > 0
}
