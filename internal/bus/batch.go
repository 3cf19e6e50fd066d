package bus

// A batch's log is in the runs' stream, so that a backup has it and its runs as they stood at one moment.
// Its subjects are shorter than a journal's, so no worker may write to them.

// The kinds of a batch's entries. A submission has a subject of its own, which is how batches are found.
const (
	BatchSubmission = "submission"
	BatchProgress   = "progress"
)

// BatchSubject holds one kind of a batch's entries. "*" matches every batch, or every kind.
func BatchSubject(batch, kind string) string { return "greenlight.run." + batch + "." + kind }
