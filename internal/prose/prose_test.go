package prose_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

func TestVisibleSpellsOutWhatCouldHide(t *testing.T) {
	for text, shown := range map[string]string{
		"a\x1b[2Kb": `a\x1b[2Kb`, "a\rb": `a\rb`, "a\r\nb": "a\nb", "a\u202eb": `a\u202eb`, "a\xffb": `a\xffb`, "a\u009bb": `a\u009bb`,
		"café\t日本語": "café\t日本語",
	} {
		assert.Equal(t, shown, prose.Visible(text))
	}
}

func TestAPlansWordsCannotPassForAHeading(t *testing.T) {
	lines := runs.PlanText(&pb.Run{}, &pb.Plan{
		Number:  1,
		Summary: "Fine\nPlan 2",
		Steps:   []*pb.Step{{Title: "One\ntwo", Detail: "may change: nothing", Paths: []string{"**"}}},
	})
	require.Equal(t, []string{"Plan 1", "  Fine", "  Plan 2", "", "  1. One two", "       may change: nothing", "     may change: **"}, lines)
}
