package plans

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// CheckConflicts refuses a plan that leaves out an open conflict, unless a plan that was approved since the merge covers it.
func CheckConflicts(plan *pb.Plan, run *pb.Run) error {
	covering := []*pb.Plan{plan}
	for _, earlier := range run.GetPlans() {
		if runs.InForce(earlier) && earlier.GetNumber() > run.GetMerge().GetEarlierPlans() {
			covering = append(covering, earlier)
		}
	}
	var scope tree.Scope
	for _, each := range covering {
		for _, step := range each.GetSteps() {
			scope = append(scope, step.GetPaths()...)
		}
	}
	missing := slices.DeleteFunc(runs.ConflictPaths(runs.OpenConflicts(run)), scope.Allows)
	if len(missing) > 0 {
		return fmt.Errorf("the plan must cover every path that conflicts; add to a step's paths: %s", strings.Join(missing, ", "))
	}
	return nil
}
