package runs

import pb "github.com/greenlight/greenlight/gen/greenlight/v1"

// ReadOnly reports whether a run gives an answer, not a branch.
func ReadOnly(spec *pb.RunSpec) bool {
	return spec.GetKind() == pb.RunKind_RUN_KIND_ASK || spec.GetKind() == pb.RunKind_RUN_KIND_REVIEW
}

// VerifiesOnly reports whether a run judges a patch that it was given.
func VerifiesOnly(spec *pb.RunSpec) bool { return spec.GetKind() == pb.RunKind_RUN_KIND_VERIFY }

// IsReview reports whether a run reviews a range of commits.
func IsReview(spec *pb.RunSpec) bool { return spec.GetKind() == pb.RunKind_RUN_KIND_REVIEW }

// CallsModels reports whether a run is of a kind that calls a model.
func CallsModels(spec *pb.RunSpec) bool {
	return spec.GetKind() != pb.RunKind_RUN_KIND_TRIAL && !VerifiesOnly(spec)
}
