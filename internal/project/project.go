// Package project works out how to build and test a repository: from what the
// user gave, then its greenlight.yaml, then its devcontainer.json, then its other files.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

var defaults = &pb.RunSpec{Limits: &pb.Limits{
	MaxPlans:       3,
	MaxModelCalls:  300,
	MaxTokens:      10_000_000,
	MaxTime:        durationpb.New(2 * time.Hour),
	CommandTimeout: durationpb.New(10 * time.Minute),
	CheckTimeout:   durationpb.New(30 * time.Minute),
}}

// The time for a proof is short where it only informs, and long where running out of it needs a person.
const (
	defaultProofTime  = time.Minute
	requiredProofTime = 10 * time.Minute
)

func fillDefaults(spec *pb.RunSpec) {
	fill(spec, defaults)
	proofTime := defaultProofTime
	if spec.GetRequireProof() {
		proofTime = requiredProofTime
	}
	spec.Limits.ProofTime = cmp.Or(spec.GetLimits().GetProofTime(), durationpb.New(proofTime))
}

// Complete fills in what a spec leaves unset, other than the model and the sandbox back end.
func Complete(spec *pb.RunSpec, base *tree.Archive) error {
	view := tree.NewView(base, nil)
	config, err := configOf(view)
	if err != nil {
		return err
	}
	fill(spec, config)
	limits := spec.GetLimits()
	if limits.GetCheckTimeout().AsDuration() == 0 {
		limits.CheckTimeout = limits.GetCommandTimeout()
	}
	fillDefaults(spec)
	if err := settlePaths(spec.GetEnvironment(), view); err != nil {
		return err
	}
	spec.DevContainer = nil
	if runs.ReadOnly(spec) {
		spec.Checks, spec.Detection = nil, nil
	} else {
		fillDetected(spec, view)
	}
	return settleSandbox(spec)
}

// fillDetected takes what is still unset from the repository's devcontainer.json and its other files.
func fillDetected(spec *pb.RunSpec, view *tree.View) {
	given := spec.GetEnvironment()
	found := Detect(view, given.GetWorkdir())
	if runs.HasSandbox(spec) { // a guessed setup fits only the guessed image
		found.Environment = nil
	}
	if len(spec.GetChecks()) == 0 {
		spec.Detection = found.GetDetection()
	}
	fill(spec, found)
	if runs.ImageName(given) == "" {
		adoptDevContainer(spec, view, given)
	}
}

// configOf reads the settings that came with a source.
func configOf(view *tree.View) (*pb.RunSpec, error) {
	file, err := view.Read(tree.ConfigPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", source.ConfigName, err)
	}
	name := source.ConfigName
	if !view.Has(name) && view.Has(source.OtherConfigName) {
		name = source.OtherConfigName
	}
	return ParseConfig(name, string(file.GetContent()))
}

// fill copies from fallback what spec leaves unset. It knows only the fields that a repository may set.
func fill(spec, fallback *pb.RunSpec) {
	spec.Checks = orList(spec.GetChecks(), fallback.GetChecks())
	spec.KnownFailures = orList(spec.GetKnownFailures(), fallback.GetKnownFailures())
	if len(spec.GetTests())+len(spec.GetNotTests()) == 0 {
		spec.Tests, spec.NotTests = fallback.GetTests(), fallback.GetNotTests()
	}
	if spec.GetModel() == "" { // a model that the user names serves every role that they name no other for
		spec.Model = fallback.GetModel()
		spec.PlannerModel = cmp.Or(spec.GetPlannerModel(), fallback.GetPlannerModel())
		spec.ExecutorModel = cmp.Or(spec.GetExecutorModel(), fallback.GetExecutorModel())
		spec.ReviewerModel = cmp.Or(spec.GetReviewerModel(), fallback.GetReviewerModel())
	}
	spec.RequireProof = spec.GetRequireProof() || fallback.GetRequireProof()
	spec.ReasoningEffort = cmp.Or(spec.GetReasoningEffort(), fallback.GetReasoningEffort())
	spec.ContextWindow = cmp.Or(spec.GetContextWindow(), fallback.GetContextWindow())

	given := cmp.Or(spec.GetEnvironment(), &pb.Environment{})
	environment := &pb.Environment{}
	proto.Merge(environment, fallback.GetEnvironment())
	if runs.ImageName(given) != "" {
		environment.Image, environment.Dockerfile, environment.Build = "", "", nil
	}
	if len(given.GetServices()) > 0 {
		environment.Services = nil
	}
	proto.Merge(environment, given)
	spec.Environment = environment
	spec.Limits = Limits(spec.GetLimits(), fallback.GetLimits())
}

// Limits takes from other what own leaves unset.
func Limits(own, other *pb.Limits) *pb.Limits {
	return &pb.Limits{
		MaxPlans:        cmp.Or(own.GetMaxPlans(), other.GetMaxPlans()),
		MaxModelCalls:   cmp.Or(own.GetMaxModelCalls(), other.GetMaxModelCalls()),
		MaxTokens:       cmp.Or(own.GetMaxTokens(), other.GetMaxTokens()),
		MaxCost:         cmp.Or(own.GetMaxCost(), other.GetMaxCost()),
		MaxTime:         durationpb.New(cmp.Or(own.GetMaxTime().AsDuration(), other.GetMaxTime().AsDuration())),
		CommandTimeout:  durationpb.New(cmp.Or(own.GetCommandTimeout().AsDuration(), other.GetCommandTimeout().AsDuration())),
		CheckTimeout:    durationpb.New(cmp.Or(own.GetCheckTimeout().AsDuration(), other.GetCheckTimeout().AsDuration())),
		ApprovalTimeout: durationpb.New(cmp.Or(own.GetApprovalTimeout().AsDuration(), other.GetApprovalTimeout().AsDuration())),
		ProofTime:       cmp.Or(own.GetProofTime(), other.GetProofTime()), // zero is a value
	}
}
