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

// StateNames gives each state under its own name, and under that of its group.
func StateNames() map[string][]pb.RunState {
	names := map[string][]pb.RunState{}
	for number := range pb.RunState_name {
		run := &pb.Run{State: pb.RunState(number)}
		group := "waiting"
		switch {
		case number == 0:
			continue
		case runs.Final(run):
			group = "ended"
		case runs.Working(run):
			group = "working"
		}
		for _, name := range []string{group, strings.ReplaceAll(report.StateName(run.GetState()), " ", "-")} {
			names[name] = append(names[name], run.GetState())
		}
	}
	return names
}

func ReadStates(words []string) (states []pb.RunState, err error) {
	names := StateNames()
	for _, word := range option.Trimmed(words) {
		name := strings.NewReplacer(" ", "-", "_", "-").Replace(strings.ToLower(word))
		named := names[strings.TrimPrefix(name, "run-state-")]
		states = append(states, named...)
		if named == nil {
			return nil, fmt.Errorf("--state %.60q is not one of %s", word, strings.Join(slices.Sorted(maps.Keys(names)), ", "))
		}
	}
	return states, nil
}
