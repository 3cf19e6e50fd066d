package runs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Environment is the spec's, with what approved plans, or a verification, have changed.
func Environment(run *pb.Run) *pb.Environment {
	environment := proto.CloneOf(cmp.Or(run.GetSpec().GetEnvironment(), &pb.Environment{}))
	verification := run.GetSpec().GetVerification()
	override(environment, verification.GetImage(), verification.GetSetup())
	for _, plan := range run.GetPlans() {
		if InForce(plan) {
			override(environment, plan.GetImage(), plan.GetSetup())
		}
	}
	return environment
}

// override sets the image and the setup command, each unless it is empty.
func override(environment *pb.Environment, image, setup string) {
	environment.Setup = cmp.Or(setup, environment.GetSetup())
	if image != "" {
		environment.Image, environment.Dockerfile = image, ""
	}
}

// ImageName names an environment's image for a person. The local back end has none.
func ImageName(environment *pb.Environment) string {
	if dockerfile := environment.GetDockerfile(); dockerfile != "" {
		return "the image from " + dockerfile
	}
	return environment.GetImage()
}

// ErrImage is in the errors of CheckImage.
var ErrImage = errors.New("is not among the images that the operator allows with --allow-image")

// CheckImage says why the operator does not let a run use an image, if they do not.
func CheckImage(spec *pb.RunSpec, image string) error {
	allowed := spec.GetAllowImages()
	if len(allowed) == 0 || slices.ContainsFunc(allowed, func(glob string) bool { return doublestar.MatchUnvalidated(glob, image) }) {
		return nil
	}
	return fmt.Errorf("%.200s %w: %s", image, ErrImage, strings.Join(allowed, ", "))
}

// HasSandbox reports whether a run has somewhere to run commands.
func HasSandbox(spec *pb.RunSpec) bool {
	return ImageName(spec.GetEnvironment()) != "" || spec.GetEnvironment().GetSandbox() == pb.Sandbox_SANDBOX_LOCAL
}

// HasThrowaway reports whether a run's planner and reviewer may run commands. Those come before any approval, so they need isolation.
func HasThrowaway(run *pb.Run) bool {
	spec := run.GetSpec()
	isolated := spec.GetEnvironment().GetSandbox() != pb.Sandbox_SANDBOX_LOCAL
	return spec.GetThrowawaySandbox() && isolated && HasSandbox(spec) && run.GetSource() != nil
}
