package report

import (
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// Revisions lists the versions of the work, if there have been several. The first line is its heading.
func Revisions(run *pb.Run) []string {
	if len(run.GetRevisions()) < 2 {
		return nil
	}
	lines := []string{"Revisions"}
	for _, revision := range run.GetRevisions() {
		lines = append(lines, "  "+revisionLine(revision))
		if revision.GetOutcome() != pb.Outcome_OUTCOME_PASSED {
			lines = append(lines, "       "+prose.Line(revision.GetSummary()))
		}
	}
	return lines
}

func revisionLine(revision *pb.Revision) string {
	outcome := RevisionOutcome(revision).Text
	if n := int(revision.GetRisks()); n > 0 {
		outcome += ", " + prose.Count(n, "risk")
	}
	return fmt.Sprintf("%d: %s · %s · %s", revision.GetNumber(), outcome, RevisionSize(revision), prose.Line(RevisionMaker(revision)))
}

// RevisionOutcome is a revision's verdict in a few words.
func RevisionOutcome(revision *pb.Revision) Remark {
	return Outcome(&pb.Verdict{Outcome: revision.GetOutcome()})
}

// RevisionSize is as Size.
func RevisionSize(revision *pb.Revision) string {
	return formatSize(int(revision.GetFiles()), revision.GetAdded(), revision.GetRemoved())
}

// RevisionMaker says where a revision came from.
func RevisionMaker(revision *pb.Revision) string {
	switch {
	case revision.GetRestores() > 0:
		return fmt.Sprint("back to revision ", revision.GetRestores())
	case revision.GetMaker() == pb.Maker_MAKER_PERSON:
		return "a patch by " + revision.GetAuthor()
	case revision.GetMaker() == pb.Maker_MAKER_MERGE:
		return fmt.Sprintf("a merge with %.10s", revision.GetBase())
	default:
		return fmt.Sprintf("by the model %s, under plan %d", revision.GetAuthor(), revision.GetPlan())
	}
}
