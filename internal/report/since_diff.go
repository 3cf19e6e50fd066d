package report

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// MaxShownInterdiff is how many bytes of an interdiff an approval's text holds.
const MaxShownInterdiff = 16 << 10

// sinceLastDiff begins a later diff gate. It only comes ahead of the whole, as its reader may not have seen the earlier gate.
func sinceLastDiff(run *pb.Run, patchStart []byte) []string {
	since := run.GetDiff().GetSinceLast()
	if since == nil {
		return wentBack(run)
	}
	lines := []string{"Since " + ShownName(since.GetFrom())}
	lines = append(lines, answerTo(run, since.GetFrom().GetApprovalId())...)
	lines = append(lines, verdictsSince(run, since.GetFrom().GetRevision())...)
	lines = append(lines, prose.Indented("  ", MovedBase(run))...)
	if len(since.GetFiles()) == 0 {
		lines = append(lines, "  No line of the work is different.")
	} else {
		lines = append(lines, "  Changed since then: "+Size(&pb.Diff{Files: since.GetFiles()}))
		lines = append(lines, fileLines("    ", since.GetFiles())...)
		lines = append(lines, "")
		for _, line := range Patch(string(patchStart)) {
			lines = append(lines, quoteLabel+line)
		}
	}
	if size := since.GetPatch().GetSize(); size > MaxShownInterdiff {
		const notice = "  That was the first %d of %d KiB. `greenlight diff %s --since-last` gives all."
		lines = append(lines, "", fmt.Sprintf(notice, MaxShownInterdiff>>10, (size+1023)>>10, run.GetId()))
	}
	return append(lines, "", "An approval is for the whole change, which follows.", "")
}

// wentBack begins the gate of a revision that was chosen again. That is not inspected anew, so it has no interdiff.
func wentBack(run *pb.Run) []string {
	revisions, decisions := run.GetRevisions(), run.GetDecisions()
	if len(revisions) == 0 || len(decisions) == 0 || revisions[len(revisions)-1].GetRestores() == 0 {
		return nil
	}
	lines := []string{fmt.Sprint("Back to revision ", revisions[len(revisions)-1].GetRestores())}
	lines = append(lines, answerTo(run, decisions[len(decisions)-1].GetApprovalId())...)
	return append(lines, "  The work and its verdict are as they were then.", "")
}

// SinceLast sums up an interdiff, such as "since revision 1: 2 files, +3 -1", or is empty if there is none.
func SinceLast(run *pb.Run) string {
	since := run.GetDiff().GetSinceLast()
	if since == nil {
		return ""
	}
	return "since " + ShownName(since.GetFrom()) + ": " + Size(&pb.Diff{Files: since.GetFiles()})
}

// ShownName names a diff that has waited at the gate.
func ShownName(shown *pb.ShownDiff) string {
	if shown.GetRevision() == 0 {
		return "the last diff"
	}
	return fmt.Sprint("revision ", shown.GetRevision())
}

// MovedBase says what a newer base means for the interdiff, or is empty if the base is as it was.
func MovedBase(run *pb.Run) string {
	since := run.GetDiff().GetSinceLast()
	var sentences []string
	was, is := since.GetFrom().GetBase(), run.GetSource().GetBase()
	if since != nil && was != is {
		sentences = append(sentences, fmt.Sprintf("The base has moved from %.10s to %.10s; its own changes are left out here.", was, is))
	}
	if redone := since.GetRedonePaths(); len(redone) > 0 {
		const text = "The earlier work on %s did not fit the new base, so all that is now changed there counts as new."
		sentences = append(sentences, fmt.Sprintf(text, prose.Line(prose.Some(redone))))
	}
	return strings.Join(sentences, " ")
}

// answerTo says who answered an earlier gate, and what they said.
func answerTo(run *pb.Run, approvalID string) []string {
	decision := runs.DecisionOn(run, approvalID)
	if decision == nil {
		return []string{"  Nobody answered it, so it may not have been read."}
	}
	did := "Sent back"
	switch {
	case decision.GetAnswer() == pb.Answer_ANSWER_APPROVE:
		did = "Approved"
	case decision.GetPatchSha256() != "":
		did = "Patched"
	case decision.GetRestoredRevision() > 0:
		did = "Chosen"
	}
	line := "  " + did + " by " + prose.Line(decision.GetActor())
	if decision.GetMessage() == "" {
		return []string{line + "."}
	}
	return append([]string{line + ":"}, prose.Indented("      ", decision.GetMessage())...)
}

// verdictsSince lists a revision and those after it, so that a reader sees what failed on the way and who made what.
func verdictsSince(run *pb.Run, number uint32) (lines []string) {
	const most = 5
	all := run.GetRevisions()
	if number == 0 || int(number) > len(all) {
		return nil
	}
	for i, revision := range all[number-1:] {
		isRecent := int(revision.GetNumber()) > len(all)-most
		if i == 0 || isRecent {
			lines = append(lines, "  Revision "+revisionLine(revision))
		}
	}
	return lines
}
