package report

import (
	"fmt"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// Roles are the keys of a run's usage by role, in the order of their work.
var Roles = []string{"planner", "executor", "reviewer", "summary"}

// Spent sums up a usage, such as "42s · 5 model calls · 12.3k tokens".
func Spent(usage *pb.Usage) string { return SpentIn(usage, usage.GetDuration().AsDuration()) }

// SpentIn is Spent for work that goes on, whose time is not yet in its usage.
func SpentIn(usage *pb.Usage, elapsed time.Duration) string {
	parts := []string{elapsed.Round(time.Second).String(), calls(usage), tokens(usage) + cached(usage)}
	if usage.GetCost() > 0 {
		parts = append(parts, fmt.Sprintf("$%.2f", usage.GetCost()))
	}
	return strings.Join(parts, " · ")
}

// SpentBy is SpentIn, but gives only the time of a run that calls no model.
func SpentBy(run *pb.Run, usage *pb.Usage, elapsed time.Duration) string {
	if !runs.CallsModels(run.GetSpec()) {
		return elapsed.Round(time.Second).String()
	}
	return SpentIn(usage, elapsed)
}

func calls(usage *pb.Usage) string {
	text := prose.Count(int(usage.GetModelCalls()), "model call")
	if usage.GetLostCalls() > 0 {
		text += fmt.Sprintf(" (%d lost)", usage.GetLostCalls())
	}
	return text
}

func tokens(usage *pb.Usage) string {
	total := float64(usage.GetInputTokens() + usage.GetOutputTokens())
	var text string
	switch {
	case total >= 1e6:
		text = fmt.Sprintf("%.2fM tokens", total/1e6)
	case total >= 1e3:
		text = fmt.Sprintf("%.1fk tokens", total/1e3)
	default:
		text = fmt.Sprintf("%.0f tokens", total)
	}
	if usage.GetEstimated() {
		return "about " + text
	}
	return text
}

func cached(usage *pb.Usage) string {
	percent := func(part uint64) uint64 { return 100 * part / max(1, usage.GetInputTokens()) }
	read := usage.GetCachedInputTokens()
	written := usage.GetCacheWriteInputTokens()
	switch {
	case written > 0:
		return fmt.Sprintf(" (%d%% of input cached, %d%% written to the cache)", percent(read), percent(written))
	case read > 0:
		return fmt.Sprintf(" (%d%% of input cached)", percent(read))
	default:
		return ""
	}
}
