package verifier_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/services/verifier"
)

// patchOf adds some lines of ten bytes to each file.
func patchOf(lines int, names ...string) (patch string) {
	for _, name := range names {
		patch += fmt.Sprintf("diff --git a/%s b/%[1]s\n@@ -0,0 +1,%d @@\n", name, lines) + strings.Repeat("+12345678\n", lines)
	}
	return patch
}

// review has a scripted reviewer read a patch. Past its replies, it approves.
func review(t *testing.T, store *jobtest.Store, patch string, replies ...modeltest.Reply) (*pb.Review, []modeltest.Request) {
	scripted := modeltest.New(modeltest.Script{Reviewer: replies})
	stored, err := store.Bus.PutBytes(t.Context(), "patches", []byte(patch))
	require.NoError(t, err)
	run := &pb.Run{
		Spec:    &pb.RunSpec{Task: "Add lines", Model: modeltest.Name, Limits: jobtest.Limits()},
		Plans:   []*pb.Plan{{Approved: true, Summary: "Add them."}},
		Diff:    &pb.Diff{Patch: stored},
		Verdict: &pb.Verdict{Outcome: pb.Outcome_OUTCOME_PASSED},
	}
	work := store.Work(t, &pb.Record{Run: run, Job: &pb.Job{Kind: pb.JobKind_JOB_KIND_REVIEW, Budget: jobtest.Limits()}})
	result, err := verifier.Verifier{Model: jobtest.Model(t, scripted), Sources: store.Sources}.Handle(t.Context(), work)
	require.NoError(t, err)
	return result.GetReview(), scripted.Requests("reviewer")
}

func TestTheReviewOfEachPartCounts(t *testing.T) {
	type replies = []modeltest.Reply
	onePart, twoParts := patchOf(1, "a"), patchOf(3000, "a", "b")
	approves, objects := modeltest.Review(true), modeltest.Review(false, "a: it is wrong")
	refuses := modeltest.Reply{Status: http.StatusBadRequest, Content: "no"}
	store := jobtest.NewStore(t)
	for name, c := range map[string]struct {
		patch               string
		replies             replies
		approve, unfinished bool
		findings            string
	}{
		"approved":                     {patch: onePart, replies: replies{approves}, approve: true, findings: `^$`},
		"approved with a remark":       {patch: onePart, replies: replies{modeltest.Review(true, "why?")}, approve: true, findings: `^why`},
		"sent back":                    {patch: onePart, replies: replies{objects}, findings: `^a: it is wrong$`},
		"sent back with no reason":     {patch: onePart, replies: replies{modeltest.Review(false, " "), objects}, findings: `^a: it is wrong$`},
		"the first part is sent back":  {patch: twoParts, replies: replies{objects, approves}, findings: `^a: it is wrong$`},
		"the second part is sent back": {patch: twoParts, replies: replies{approves, objects}, findings: `^a: it is wrong$`},
		"a part is refused":            {patch: twoParts, replies: replies{approves, refuses}, unfinished: true, findings: `not finished`},
		"an objection, then a refusal": {patch: twoParts, replies: replies{objects, refuses}, findings: `wrong\n.*not finished`},
		"too long to read":             {patch: patchOf(110_000, "a"), unfinished: true, findings: `only the first 1000 KiB`},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := review(t, store, c.patch, c.replies...)
			assert.Equal(t, c.approve, got.GetApprove(), "approved")
			assert.Equal(t, c.unfinished, got.GetUnfinished(), "unfinished")
			assert.Regexp(t, c.findings, strings.Join(got.GetFindings(), "\n"))
		})
	}
}

func TestOnlyAReviewerWhoApprovesAllOfAChangeWritesItsSummary(t *testing.T) {
	store := jobtest.NewStore(t)
	summary := func(patch string, approve bool) string {
		reply := modeltest.Use("submit_review", "approve", approve, "findings", []string{"a: why?"}, "summary", "Add lines")
		got, _ := review(t, store, patch, reply, reply)
		return got.GetSummary()
	}
	assert.Equal(t, "Add lines", summary(patchOf(1, "a"), true))
	assert.Empty(t, summary(patchOf(1, "a"), false))
	assert.Empty(t, summary(patchOf(3000, "a", "b"), true))
}

func TestTheReviewerGetsWholeFilesButNoLockFile(t *testing.T) {
	_, requests := review(t, jobtest.NewStore(t), patchOf(3000, "a", "package-lock.json", "b"))
	require.Len(t, requests, 2)
	assert.Contains(t, requests[0].Text(), "package-lock.json\n[left out]")
	for _, request := range requests {
		assert.Equal(t, 3000, strings.Count(request.Text(), "+12345678"))
	}
}
