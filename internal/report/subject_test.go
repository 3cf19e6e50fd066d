package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestATitleDescribesTheChangeAndIsOnlyText(t *testing.T) {
	long := "This says " + strings.Repeat("very ", 20) + "much."
	for summary, want := range map[string]string{
		"Round totals to cents\n\nThey were floats.": "Round totals to cents",
		"**Subject:** Round totals\n\nMore.":         "Round totals",
		"## Round totals.\r\n\r\nMore.":              "Round totals",
		"Totals in cart.go are\nrounded now. More.":  "Totals in cart.go are rounded now",
		"Fixes #1 for @ann [skip ci]":                "Fixes (#1) for @ ann (skip ci)",
		"Round \x1b[2Jtotals\u202e":                  `Round \x1b[2Jtotals\u202e`,
		"修正合计的舍入":                                    "修正合计的舍入",
		long:                                         "Round in one place",
		"Done.":                                      "Round in one place",
		"Here is the summary:\n\nRound totals":       "Round in one place",
		"- Step one: did it\n- Step two: did it too": "Round in one place",
		"fixup! Add the cart":                        "Round in one place",
		"WIP: round the totals":                      "Round in one place",
		"/merge the totals":                          "Round in one place",
	} {
		plans := []*pb.Plan{{Summary: "Not approved"}, {Approved: true, Summary: long, Steps: []*pb.Step{{Title: "Round in one place"}}}}
		assert.Equal(t, want, Title(&pb.Run{Summary: summary, Plans: plans, Spec: &pb.RunSpec{Task: "Totals are off"}}), summary)
	}
	assert.Equal(t, "Totals are off", Title(&pb.Run{Summary: long, Spec: &pb.RunSpec{Task: "Totals are off."}}))
}

func TestACommitNamesItsTaskAndItsPeople(t *testing.T) {
	run := &pb.Run{
		Id:          "id",
		Spec:        &pb.RunSpec{Task: "Fixes #7\nmore"},
		Summary:     "Round totals to cents\n\nThey were floats.",
		Submitter:   "ann",
		SubmittedBy: "ann via token\nSigned-off-by: bob",
	}
	require.Equal(t, "Round totals to cents\n\nThey were floats.\n\nTask: Fixes #7\n\n"+
		"Greenlight-Run: id\nGreenlight-Submitted-By: ann via token Signed-off-by: bob\nGreenlight-Approved-By: me\n",
		CommitMessage(run, &pb.Decision{Actor: "me"}))
	run.SubmittedBy = "" // as earlier releases stored it
	require.Contains(t, CommitMessage(run, nil), "\nGreenlight-Submitted-By: ann\n")
}

func TestAFollowUpIsAddedToAPullRequestOnceAndWithinItsLimit(t *testing.T) {
	run := &pb.Run{Id: "id", Spec: &pb.RunSpec{Task: "Go on"}, Summary: "Closes #1", Delivery: &pb.Delivery{Commit: "abc"}}
	body := WithFollowUp("A person's words", run)
	require.Regexp(t, `(?s)^A person's words\n.*## Follow-up abc.*Go on.*Closes \(#1\)`, body)
	require.Equal(t, body, WithFollowUp(body, run))
	require.Equal(t, PullRequest(run), WithFollowUp(PullRequest(run), run), "it opened the pull request itself")

	nearlyFull := strings.Repeat("x", maxPullRequest-70)
	require.Equal(t, nearlyFull+"\n\n---\n\n## Follow-up abc\n\n"+footer(run)+"\n", WithFollowUp(nearlyFull, run))
}
