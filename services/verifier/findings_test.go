package verifier_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/jobtest"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/verifier"
)

func submits(arguments string) modeltest.Reply {
	return modeltest.Reply{Calls: []modeltest.Call{{Name: "submit_review", Raw: arguments}}}
}

// rangeReviewer stores a commit that writes some files and deletes old.go. Its result has a scripted reviewer read that.
func rangeReviewer(t *testing.T, written testbed.Files) func(*testing.T, ...modeltest.Reply) *pb.Review {
	store := jobtest.NewStore(t)
	repo := testbed.NewRepo(t, testbed.Files{"old.go": "gone\n"})
	repo.Git("rm", "old.go")
	repo.Commit(written)
	var archive bytes.Buffer
	require.NoError(t, source.Folder(t.Context(), repo.Dir, source.Options{Ref: "HEAD", ReviewBase: "HEAD~"}, &archive))
	stored, err := store.Bus.PutBytes(t.Context(), "sources", archive.Bytes())
	require.NoError(t, err)
	return func(t *testing.T, replies ...modeltest.Reply) *pb.Review {
		scripted := modeltest.New(modeltest.Script{Reviewer: replies})
		run := &pb.Run{
			Spec:   &pb.RunSpec{Kind: pb.RunKind_RUN_KIND_REVIEW, Task: "Review.", Model: modeltest.Name, Limits: jobtest.Limits()},
			Source: &pb.Source{Archive: stored},
			Plans:  []*pb.Plan{{Approved: true, Steps: []*pb.Step{{Title: "Read", Result: "The total overflows."}}}},
		}
		work := store.Work(t, &pb.Record{Run: run, Job: &pb.Job{Kind: pb.JobKind_JOB_KIND_REVIEW, Budget: jobtest.Limits()}})
		result, err := verifier.Verifier{Model: jobtest.Model(t, scripted), Sources: store.Sources}.Handle(t.Context(), work)
		require.NoError(t, err)
		require.Contains(t, scripted.Requests("reviewer")[0].Text(), "The total overflows.")
		return result.GetReview()
	}
}

func listed(review *pb.Review) string {
	var lines []string
	for _, finding := range review.GetDetails() {
		lines = append(lines, report.Finding(finding))
	}
	return strings.Join(lines, "\n")
}

func TestFindingsAreReadInEitherShape(t *testing.T) {
	const unnamed = "blocking: the reviewer did not approve, and named no blocking finding"
	reviewed := rangeReviewer(t, testbed.Files{"shop/cart.go": "new\n"})
	for arguments, want := range map[string]string{
		`{"approve": true, "findings": []}`:    "",
		`{"approve": true, "findings": [" "]}`: "",
		`{"approve": false, "findings": []}`:   unnamed,
		`{"approve": false}`:                   unnamed,

		`{"approve": true, "findings": ["shop/cart.go:3: why?"]}`:      "note shop/cart.go:3: shop/cart.go:3: why?",
		`{"approve": false, "findings": ["old.go, line 2 was used"]}`:  "blocking old.go:2: old.go, line 2 was used",
		`{"approve": false, "findings": ["Note: the total is wrong"]}`: "blocking: Note: the total is wrong",

		`{"approve": true, "findings": [{"path": "b/shop/cart.go", "line": 1, "blocking": true, "text": "x"}]}`: "blocking shop/cart.go:1: x",
		`{"approve": true, "findings": [{"path": "../etc", "line": 1, "blocking": false, "text": "x"}]}`:        "note: ../etc: x",
		`{"approve": true, "findings": [{"severity": "high", "text": "x"}]}`:                                    "blocking: x",
		`{"approve": false, "findings": [{"blocking": false, "text": "x"}]}`:                                    unnamed + "\nnote: x",

		`{"approve": true, "findings": [{"message": "x"}]}`: "blocking: the reviewer gave no text for this finding",
	} {
		t.Run("", func(t *testing.T) {
			got := reviewed(t, submits(arguments))
			assert.Equal(t, want, listed(got), arguments)
			assert.Equal(t, !strings.HasPrefix(want, "blocking"), got.GetApprove(), arguments)
			assert.False(t, got.GetUnfinished(), arguments)
		})
	}
}

func TestFindingsThatCannotBeReadAreNotClean(t *testing.T) {
	reviewed := rangeReviewer(t, testbed.Files{"a": "new\n"})
	refuses := modeltest.Reply{Status: http.StatusBadRequest, Content: "no"}
	for _, reply := range []modeltest.Reply{
		submits(`{"approve": true, "findings": [7]}`),
		submits(`{"approve": true, "findings": [{"line": -1, "blocking": false, "text": "x"}]}`),
		submits(`{"approve": true, "findings": "none"}`),
		{Content: "Looks good to me."},
	} {
		got := reviewed(t, reply, refuses)
		assert.False(t, got.GetApprove())
		assert.True(t, got.GetUnfinished())
		assert.Contains(t, listed(got), "the review was not finished")
	}
}

func TestABlockingFindingInALaterPartOutlastsManyNotes(t *testing.T) {
	long := strings.Repeat("12345678\n", 3000)
	reviewed := rangeReviewer(t, testbed.Files{"a": long, "b": long + "more\n"})
	var notes []string
	for i := range 120 {
		notes = append(notes, fmt.Sprint("doubt ", i))
	}
	got := reviewed(t, modeltest.Review(true, notes...), modeltest.Review(false, "b: wrong"))
	require.False(t, got.GetApprove())
	require.Regexp(t, `(?s)^blocking b: b: wrong\nnote: doubt 0\n.*left out: 21 more findings$`, listed(got))
}
