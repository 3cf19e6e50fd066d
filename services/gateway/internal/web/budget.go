package web

import (
	"fmt"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// A meter sets what a run has spent against one of its limits.
type meter struct {
	Name, Used, Limit string
	// Percent is at most 100.
	Percent int
}

// budgetOf leaves out the limits that a run does not have.
func budgetOf(run *pb.Run, usage *pb.Usage) (meters []meter) {
	add := func(name string, used, limit float64, format func(float64) string) {
		if limit > 0 {
			meters = append(meters, meter{Name: name, Used: format(used), Limit: format(limit), Percent: int(min(100, 100*used/limit))})
		}
	}
	limits := run.GetSpec().GetLimits()
	if runs.CallsModels(run.GetSpec()) {
		add("Cost", usage.GetCost(), limits.GetMaxCost(), dollars)
		add("Tokens", float64(usage.GetInputTokens()+usage.GetOutputTokens()), float64(limits.GetMaxTokens()), amount)
		add("Model calls", float64(usage.GetModelCalls()), float64(limits.GetMaxModelCalls()), amount)
	}
	add("Working time", usage.GetDuration().AsDuration().Seconds(), limits.GetMaxTime().AsDuration().Seconds(), seconds)
	return meters
}

func dollars(n float64) string { return fmt.Sprintf("$%.2f", n) }

func amount(n float64) string {
	switch {
	case n >= 999_500:
		return fmt.Sprintf("%.4gM", n/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.3gk", n/1e3)
	}
	return fmt.Sprintf("%.0f", n)
}

func seconds(n float64) string {
	d := time.Duration(n * float64(time.Second))
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	}
	return fmt.Sprintf("%.3g h", d.Hours())
}
