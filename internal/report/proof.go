package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// Proof lists the hunks with their marks, the unproven ones first. It is nil if there is no proof.
func Proof(proof *pb.Proof) []string {
	if proof == nil {
		return nil
	}
	lines := append([]string{proofLabel + ProofSummary(proof).Text}, Unproven(proof)...)
	for _, hunk := range proof.GetHunks() {
		if runs.Proven(hunk) {
			lines = append(lines, hunkLines(hunk)...)
		}
	}
	if paths := proof.GetExemptPaths(); len(paths) > 0 {
		lines = append(lines, "  No test could notice the changes to "+prose.Line(prose.Some(paths)))
	}
	return lines
}

// Unproven lists the hunks that are unnoticed, and then those that were not tried.
func Unproven(proof *pb.Proof) (lines []string) {
	hunks := runs.UnprovenHunks(proof)
	slices.SortStableFunc(hunks, func(a, b *pb.Hunk) int { return cmp.Compare(a.GetMark(), b.GetMark()) })
	for _, hunk := range hunks {
		lines = append(lines, hunkLines(hunk)...)
	}
	if unlisted := int(runs.Unproven(proof)) - len(hunks); unlisted > 0 && len(proof.GetHunks()) > 0 {
		lines = append(lines, fmt.Sprintf("  %-9s  %d more, past the most that a proof takes", "not tried", unlisted))
	}
	return lines
}

// hunkLines shows an alteration that no test caught on lines of its own.
func hunkLines(hunk *pb.Hunk) []string {
	heading := fmt.Sprintf("  %-9s  %s: ", Mark(hunk).Text, prose.Line(runs.Place(hunk)))
	alteration := hunk.GetAlteration()
	if hunk.GetMark() != pb.Mark_MARK_UNNOTICED || alteration == nil {
		return []string{heading + MarkDetail(hunk)}
	}
	const indent = "             "
	return []string{
		heading + fmt.Sprintf("the tests still pass with line %d altered", alteration.GetLine()),
		indent + "from  " + prose.Line(alteration.GetOriginal()),
		indent + "to    " + cmp.Or(prose.Line(alteration.GetAltered()), "nothing"),
	}
}

// ProofSummary counts the marks, as in "3 hunks of code, 2 noticed, 1 unnoticed".
func ProofSummary(proof *pb.Proof) Remark {
	var parts []string
	total := 0
	add := func(count uint32, mark string) {
		total += int(count)
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", mark))
		}
	}
	add(proof.GetNoticed(), "noticed")
	add(proof.GetGuarded(), "guarded")
	add(proof.GetUnnoticed(), "unnoticed")
	add(proof.GetNotTried(), "not tried")
	text := prose.Count(total, "hunk") + " of code, " + strings.Join(parts, ", ")
	switch {
	case total == 0:
		return Remark{"no hunk of code needs any", Neutral}
	case runs.Unproven(proof) > 0:
		return Remark{text, Warn}
	}
	return Remark{text, Good}
}

// Mark is a hunk's mark in words.
func Mark(hunk *pb.Hunk) Remark {
	text := runs.Words(hunk.GetMark(), "MARK_")
	switch {
	case runs.Proven(hunk):
		return Remark{text, Good}
	case hunk.GetMark() == pb.Mark_MARK_UNNOTICED:
		return Remark{text, Warn}
	}
	return Remark{text, Neutral}
}

// MarkDetail says in one line why a hunk has its mark.
func MarkDetail(hunk *pb.Hunk) string {
	trial := "without it"
	if hunk.GetOnlyRemoves() {
		trial = "with it put back"
	}
	alteration := hunk.GetAlteration()
	switch {
	case alteration.GetAltered() != "":
		trial = fmt.Sprintf("with line %d as `%s`", alteration.GetLine(), alteration.GetAltered())
	case alteration != nil:
		trial = fmt.Sprintf("with line %d left out", alteration.GetLine())
	}
	switch {
	case hunk.GetHung():
		return prose.Line("the tests hang " + trial)
	case runs.Proven(hunk):
		return prose.Line(hunk.GetTest() + " fails " + trial)
	case hunk.GetMark() == pb.Mark_MARK_UNNOTICED:
		return prose.Line("the tests still pass " + trial)
	}
	return cmp.Or(prose.Line(hunk.GetReason()), "its trials have not ended")
}
