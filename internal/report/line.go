package report

import "strings"

// The labels that begin the lines which a reader should tell apart.
const (
	scopeLabel     = "     may change: "
	requestLabel   = "Asks for "
	evidenceLabel  = "Evidence: "
	reviewLabel    = "Review: "
	proofLabel     = "Proof: "
	unnoticedLabel = "  unnoticed  "
	riskLabel      = "Risk: "
	scratchLabel   = "Left in the sandbox: "
	spentLabel     = "Spent: "
	quoteLabel     = "| "
	patchLabel     = "diff --git "
)

// A LineKind says how a line of a text should stand out. It only ever chooses a style.
type LineKind int

// The kinds of line.
const (
	Body LineKind = iota
	Heading
	// Scope names the paths that may change.
	Scope
	// Warning is a risk, or a request for more than paths.
	Warning
	// Aside matters little to a decision.
	Aside
	// QuotedPatch is a line of a patch within a text, and QuotedAdded and QuotedRemoved are those that it changes.
	QuotedPatch
	QuotedAdded
	QuotedRemoved
	// PatchStart is the first line of a patch, which goes on to the end of the text.
	PatchStart
)

// KindOf goes by a line's label, as the API carries an approval's text as plain lines.
func KindOf(line string) LineKind {
	starts := func(label string) bool { return strings.HasPrefix(line, label) }
	switch {
	case starts(patchLabel):
		return PatchStart
	case starts(quoteLabel + "+"):
		return QuotedAdded
	case starts(quoteLabel + "-"):
		return QuotedRemoved
	case starts(quoteLabel):
		return QuotedPatch
	case starts(riskLabel), starts(unreadLabel), starts(requestLabel), starts(unnoticedLabel):
		return Warning
	case starts(scopeLabel):
		return Scope
	case starts(scratchLabel), starts(spentLabel):
		return Aside
	case starts(evidenceLabel), starts(reviewLabel), starts(proofLabel), starts(" "):
		return Body
	default:
		return Heading
	}
}
