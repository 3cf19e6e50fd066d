package runs

import (
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// WantsProof reports whether a run's verdicts mark their hunks.
func WantsProof(spec *pb.RunSpec) bool {
	return spec.GetRequireProof() || spec.GetLimits().GetProofTime().AsDuration() > 0
}

// Unproven counts the hunks that are unnoticed or not tried.
func Unproven(proof *pb.Proof) uint32 { return proof.GetUnnoticed() + proof.GetNotTried() }

// Proven reports whether a hunk is noticed or guarded.
func Proven(hunk *pb.Hunk) bool {
	return hunk.GetMark() == pb.Mark_MARK_NOTICED || hunk.GetMark() == pb.Mark_MARK_GUARDED
}

// UnprovenHunks are the listed ones that are neither.
func UnprovenHunks(proof *pb.Proof) []*pb.Hunk {
	return slices.DeleteFunc(slices.Clone(proof.GetHunks()), Proven)
}

// LacksProof reports whether a run requires a proof that its work does not have.
func LacksProof(run *pb.Run) bool {
	proof := run.GetVerdict().GetHunkProof()
	return run.GetSpec().GetRequireProof() && (proof == nil || Unproven(proof) > 0)
}

// Place names a hunk, as in "cart.go:12-14".
func Place(hunk *pb.Hunk) string {
	start, end, suffix := hunk.GetStartLine(), hunk.GetEndLine(), ""
	if hunk.GetOnlyRemoves() {
		start, end, suffix = hunk.GetOldStartLine(), hunk.GetOldEndLine(), " (removed)"
	}
	switch start {
	case 0:
		return hunk.GetPath()
	case end:
		return fmt.Sprintf("%s:%d%s", hunk.GetPath(), start, suffix)
	}
	return fmt.Sprintf("%s:%d-%d%s", hunk.GetPath(), start, end, suffix)
}
