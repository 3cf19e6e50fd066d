package app

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// StateNames gives each state under its own name, and under that of its group: working, waiting or ended.
func StateNames() map[string][]pb.RunState {
	names := map[string][]pb.RunState{}
	for number := range pb.RunState_name {
		state := pb.RunState(number)
		if state == pb.RunState_RUN_STATE_UNSPECIFIED {
			continue
		}
		own := strings.ReplaceAll(report.StateName(state), " ", "-")
		names[own] = append(names[own], state)
		names[groupOf(state)] = append(names[groupOf(state)], state)
	}
	return names
}

func groupOf(state pb.RunState) string {
	switch {
	case slices.Contains(runs.FinalStates, state):
		return "ended"
	case slices.Contains(runs.WaitingStates, state):
		return "waiting"
	default:
		return "working"
	}
}

// ReadStates reads the values of --state.
func ReadStates(words []string) (states []pb.RunState, err error) {
	names := StateNames()
	for _, word := range option.Trimmed(words) {
		name := strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(word))
		named := names[strings.TrimPrefix(name, "run-state-")]
		if named == nil {
			return nil, fmt.Errorf("--state %.60q is not one of %s", word, strings.Join(slices.Sorted(maps.Keys(names)), ", "))
		}
		states = append(states, named...)
	}
	return states, nil
}
