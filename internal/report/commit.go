package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// commitWidth is the column at which a commit message is wrapped.
const commitWidth = 72

// maxTaskLine is how many columns of the task a commit quotes.
const maxTaskLine = 200

// CommitMessage is the title, the model's summary, the task's first line, and trailers that name the run and its people.
func CommitMessage(run *pb.Run, approval *pb.Decision) string {
	return message(run, "") + "Greenlight-Approved-By: " + prose.Line(approval.GetActor()) + "\n"
}

// DraftMessage is CommitMessage for work that waits for approval.
func DraftMessage(run *pb.Run) string {
	return message(run, "This is a draft. Nobody had approved it when it was committed.")
}

// message ends in the trailers that need no approval. remark stands before them.
func message(run *pb.Run, remark string) string {
	title, task := Title(run), taskLine(run)
	paragraphs := []string{title, defuse(wrap(ansi.Wordwrap, summaryBody(run), commitWidth))}
	if task != title && task != "" { // the user's words stay as they are, so that their "Fixes #1" closes the issue
		paragraphs = append(paragraphs, "Task: "+ansi.Truncate(task, maxTaskLine, "..."))
	}
	trailers := "Greenlight-Run: " + run.GetId() + "\n"
	submitter := cmp.Or(run.GetSubmittedBy(), run.GetSubmitter())
	if submitter != "" {
		trailers += "Greenlight-Submitted-By: " + prose.Line(submitter) + "\n"
	}
	for _, author := range run.GetPatchAuthors() {
		trailers += "Greenlight-Patched-By: " + prose.Line(author.GetActor()) + "\n"
	}
	paragraphs = append(paragraphs, remark)
	paragraphs = slices.DeleteFunc(paragraphs, func(paragraph string) bool { return paragraph == "" })
	return strings.Join(append(paragraphs, trailers), "\n\n")
}
