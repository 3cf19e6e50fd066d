package runs

import (
	"cmp"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Roles name the jobs that call a model.
var Roles = map[pb.JobKind]string{
	pb.JobKind_JOB_KIND_PLAN:      "planner",
	pb.JobKind_JOB_KIND_EXECUTE:   "executor",
	pb.JobKind_JOB_KIND_REVIEW:    "reviewer",
	pb.JobKind_JOB_KIND_SUMMARISE: "summary",
}

// Model is the one that a kind of job calls.
func Model(spec *pb.RunSpec, kind pb.JobKind) string {
	own := map[string]string{
		"planner":  spec.GetPlannerModel(),
		"summary":  spec.GetPlannerModel(),
		"executor": spec.GetExecutorModel(),
		"reviewer": spec.GetReviewerModel(),
	}
	return cmp.Or(own[Roles[kind]], spec.GetModel())
}

// HasReviewer reports whether a run may call the reviewer's model.
func HasReviewer(spec *pb.RunSpec) bool {
	return IsReview(spec) || !spec.GetNoReview() && !ReadOnly(spec)
}

// Models are all that a run calls, sorted.
func Models(spec *pb.RunSpec) (names []string) {
	for kind := range Roles {
		if kind != pb.JobKind_JOB_KIND_REVIEW || HasReviewer(spec) {
			names = append(names, Model(spec, kind))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// NeedsModel reports whether a run has a role for which no model is chosen yet.
func NeedsModel(spec *pb.RunSpec) bool {
	return CallsModels(spec) && slices.Contains(Models(spec), "")
}

// Replies counts the model calls that gave a reply.
func Replies(usage *pb.Usage) uint32 { return usage.GetModelCalls() - usage.GetLostCalls() }
