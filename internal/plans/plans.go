// Package plans holds a plan to its rules, whether a model or a person wrote it.
package plans

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"buf.build/go/protovalidate"
	"github.com/distribution/reference"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// A person has to read the plan.
const (
	maxSteps = 30
	maxBytes = 48 << 10
)

// Clean puts a plan in its canonical form, or says what is wrong with it.
// A request for a host, an image or a setup that the run already has is dropped.
func Clean(plan *pb.Plan, run *pb.Run) (err error) {
	plan.Summary = strings.TrimSpace(plan.GetSummary())
	if len(plan.GetSteps()) == 0 || len(plan.GetSteps()) > maxSteps {
		return fmt.Errorf("a plan needs from 1 to %d steps", maxSteps)
	}
	for i, step := range plan.GetSteps() {
		step.Title = strings.Join(strings.Fields(step.GetTitle()), " ")
		step.Detail = strings.TrimSpace(step.GetDetail())
		if step.GetTitle() == "" {
			return fmt.Errorf("step %d has no title", i+1)
		}
		if runs.ReadOnly(run.GetSpec()) {
			step.Paths = nil
			continue
		}
		step.Paths, err = tree.CleanPatterns(step.GetPaths())
		if err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	if proto.Size(plan) > maxBytes {
		return fmt.Errorf("the plan is over %d KiB; shorten it, and use folders or globs for long lists of files", maxBytes>>10)
	}
	if err := CheckConflicts(plan, run); err != nil {
		return err
	}
	return cleanRequests(plan, run)
}

// cleanRequests keeps those of a plan's hosts, image and setup that are new to the run, and checks that they are allowed.
func cleanRequests(plan *pb.Plan, run *pb.Run) error {
	hosts := plan.GetHosts()
	image := strings.TrimSpace(plan.GetImage())
	setup := strings.TrimSpace(plan.GetSetup())
	environment := runs.Environment(run)
	plan.Hosts, plan.Image, plan.Setup = nil, "", ""
	if !runs.HasSandbox(run.GetSpec()) {
		return nil
	}
	for _, host := range hosts {
		host = strings.ToLower(strings.TrimSpace(host))
		if host != "" && !slices.Contains(runs.Hosts(run), host) {
			plan.Hosts = append(plan.Hosts, host)
		}
	}
	if err := CheckHostNames(plan.GetHosts()); err != nil {
		return fmt.Errorf("each of hosts %w", err)
	}
	if err := runs.CheckHosts(run.GetSpec().GetCapHosts(), plan.GetHosts()...); err != nil {
		return err
	}
	if setup != environment.GetSetup() {
		plan.Setup = setup
	}
	if image == "" || image == environment.GetImage() {
		return nil
	}
	if _, err := reference.ParseAnyReference(image); err != nil {
		return fmt.Errorf("%q is not an image's name", image)
	}
	if environment.GetSandbox() == pb.Sandbox_SANDBOX_LOCAL {
		return errors.New("this run has no container, so no image")
	}
	plan.Image = image
	return runs.CheckImage(run.GetSpec(), image)
}

// CheckHostNames holds hosts to the API's rule for them. Its error is the end of a sentence.
func CheckHostNames(hosts []string) error {
	if protovalidate.Validate(&pb.RunSpec{Task: "only the hosts count", AllowHosts: hosts}) != nil {
		return errors.New("must be a name such as example.com or *.example.com, with no scheme, port or path")
	}
	return nil
}
