package project

import (
	"cmp"
	"errors"
	"maps"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// Inherit fills in what a spec leaves unset from an earlier run's complete one, but for what the server sets and where it is published.
func Inherit(spec, earlier *pb.RunSpec) {
	if len(spec.GetChecks()) == 0 {
		spec.Detection = earlier.GetDetection()
	}
	spec.DevContainer = nil // its environment is inherited like any other
	window := spec.GetContextWindow()
	otherModel := cmp.Or(spec.GetModel(), spec.GetPlannerModel(), spec.GetExecutorModel(), spec.GetReviewerModel()) != ""
	fill(spec, earlier)
	fillDefaults(spec) // for limits that an older release did not have

	if otherModel { // the earlier window was that of the earlier models
		spec.ContextWindow = window
	}
	spec.AutoApprove = cmp.Or(spec.GetAutoApprove(), earlier.GetAutoApprove())
	spec.Author = cmp.Or(spec.GetAuthor(), earlier.GetAuthor())
	spec.Attempts = cmp.Or(spec.GetAttempts(), earlier.GetAttempts())
	spec.Temperature = cmp.Or(spec.Temperature, earlier.Temperature) //nolint:protogetter // unset is not zero
	spec.NoReview = spec.GetNoReview() || earlier.GetNoReview()
	spec.AllowCommands = orList(spec.GetAllowCommands(), earlier.GetAllowCommands())
	spec.AllowHosts = orList(spec.GetAllowHosts(), earlier.GetAllowHosts())
	spec.MustPass = orList(spec.GetMustPass(), earlier.GetMustPass())

	labels := map[string]string{}
	maps.Copy(labels, earlier.GetLabels())
	maps.Copy(labels, spec.GetLabels())
	spec.Labels = labels
}

// orList is cmp.Or for lists.
func orList(own, other []string) []string {
	if len(own) > 0 {
		return own
	}
	return other
}

// CheckInherited is Complete for a spec from Inherit. It reads no settings from the source, and detects nothing.
func CheckInherited(spec *pb.RunSpec, base *tree.Archive) error {
	if err := settlePaths(spec.GetEnvironment(), tree.NewView(base, nil)); err != nil {
		return err
	}
	if !runs.HasSandbox(spec) {
		return errors.New("the earlier run had no image; give --image")
	}
	return settleSandbox(spec)
}
