package report

import (
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// patches tells an approver whose own patches the work holds, and that no model was asked about the newest.
func patches(run *pb.Run) []string {
	var actors []string
	for _, author := range run.GetPatchAuthors() {
		actors = append(actors, author.GetActor())
	}
	if len(actors) == 0 {
		return nil
	}
	line := "Patched by hand: " + prose.Line(prose.Some(actors))
	revisions := run.GetRevisions()
	if len(revisions) > 0 && revisions[len(revisions)-1].GetMaker() == pb.Maker_MAKER_PERSON {
		line += ". A summary or a review from before the patch does not cover it."
	}
	return []string{line}
}
