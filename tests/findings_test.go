package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
)

func TestABlockingFindingFailsAReviewOnlyUnderTheFlag(t *testing.T) {
	reviewing := func(submitted modeltest.Reply) script {
		return script{
			Planner:  replies{plan("Read it.", step("Read", "greeting"))},
			Executor: replies{finish("done", "Line 1 shouts.")},
			Reviewer: replies{submitted},
			Summary:  replies{{Content: "Do not shout."}},
		}
	}
	finding := map[string]any{"path": "greeting", "line": 1, "blocking": true, "text": "It shouts."}
	w := newWorld(t, greeting, reviewing(use("submit_review", "approve", false, "findings", []any{finding})))
	w.repo.Commit(files{"greeting": "BYE\n"})
	run := w.json(0, "review", "HEAD~1..HEAD", "--yes")
	require.Equal(t, pb.ReviewOutcome_REVIEW_OUTCOME_BLOCKED, run.GetReviewOutcome())
	require.EqualExportedValues(t, []*pb.Finding{{Path: "greeting", Line: 1, Blocking: true, Text: "It shouts."}}, run.GetFindings())
	require.Contains(t, w.told("summary"), "Blocking, greeting:1: It shouts.")

	// The flag is the run's, so it holds for the command that takes the run to its end.
	w.model.Add(reviewing(modeltest.Review(false, "It shouts.")))
	run = w.json(3, "review", "HEAD~1..HEAD", "--fail-on-blocking")
	ended := w.cli("approve", run.GetId()).exits(1).says("1 blocking finding", "blocking: It shouts.")
	require.Equal(t, "Do not shout.\n", ended.stdout)
}
