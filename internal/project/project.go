// Package project works out how to build and test a repository: from what the
// user gave, then its greenlight.yaml, then its files.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

var defaults = &pb.RunSpec{Limits: &pb.Limits{
	MaxPlans: 3, MaxModelCalls: 300, MaxTokens: 10_000_000,
	MaxTime: durationpb.New(2 * time.Hour), CommandTimeout: durationpb.New(10 * time.Minute),
}}

// Complete fills in what a spec leaves unset, other than the model and the sandbox back end.
func Complete(spec *pb.RunSpec, base *tree.Archive) error {
	view := tree.NewView(base, nil)
	config, err := parseConfig(view.Text(tree.ConfigPath))
	if err != nil {
		return fmt.Errorf("%s: %w", source.ConfigName, err)
	}
	fill(spec, config)
	if err := protovalidate.Validate(spec); err != nil {
		return fmt.Errorf("%s: %w", source.ConfigName, err)
	}
	fill(spec, defaults)
	local := spec.GetEnvironment().GetSandbox() == pb.Sandbox_SANDBOX_LOCAL
	if runs.ReadOnly(spec) {
		spec.Checks = nil
	} else {
		found := Detect(view)
		// A guessed setup fits only the guessed image.
		if spec.GetEnvironment().GetImage() != "" || local {
			found.Environment = nil
		}
		fill(spec, found)
	}
	if local {
		spec.Environment.Image = ""
	}
	if spec.GetEnvironment().GetSetup() != "" && !runs.HasSandbox(spec) {
		return errors.New("a setup command needs an image to run in; give --image")
	}
	return nil
}

// fill copies from fallback what spec leaves unset. It knows only the fields that a repository may set.
func fill(spec, fallback *pb.RunSpec) {
	if len(spec.GetChecks()) == 0 {
		spec.Checks = fallback.GetChecks()
	}
	spec.Model = cmp.Or(spec.GetModel(), fallback.GetModel())
	spec.Environment = &pb.Environment{
		Sandbox: spec.GetEnvironment().GetSandbox(),
		Image:   cmp.Or(spec.GetEnvironment().GetImage(), fallback.GetEnvironment().GetImage()),
		Setup:   cmp.Or(spec.GetEnvironment().GetSetup(), fallback.GetEnvironment().GetSetup()),
	}
	own, other := spec.GetLimits(), fallback.GetLimits()
	spec.Limits = &pb.Limits{
		MaxPlans:       cmp.Or(own.GetMaxPlans(), other.GetMaxPlans()),
		MaxModelCalls:  cmp.Or(own.GetMaxModelCalls(), other.GetMaxModelCalls()),
		MaxTokens:      cmp.Or(own.GetMaxTokens(), other.GetMaxTokens()),
		MaxCost:        cmp.Or(own.GetMaxCost(), other.GetMaxCost()),
		MaxTime:        durationpb.New(cmp.Or(own.GetMaxTime().AsDuration(), other.GetMaxTime().AsDuration())),
		CommandTimeout: durationpb.New(cmp.Or(own.GetCommandTimeout().AsDuration(), other.GetCommandTimeout().AsDuration())),
	}
}
