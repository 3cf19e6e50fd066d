package runs

import pb "github.com/greenlight/greenlight/gen/greenlight/v1"

// IsReview reports whether a run reviews a range of commits.
func IsReview(spec *pb.RunSpec) bool { return spec.GetKind() == pb.RunKind_RUN_KIND_REVIEW }

// HasReviewer reports whether a run may call the reviewer's model.
func HasReviewer(spec *pb.RunSpec) bool {
	return IsReview(spec) || !spec.GetNoReview() && !ReadOnly(spec)
}
