package agent_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
)

func TestLoopsAndIdlingGetAWarningAndThenAPerson(t *testing.T) {
	const lastWarning = "Once more, and the run stops"
	a, b := echo("a"), echo("b")
	prose := modeltest.Reply{Content: "Done!"}
	rambling := modeltest.Reply{Content: "Let me think", CutOff: true}
	var mistakes replies
	for i := range 10 {
		mistakes = append(mistakes, modeltest.Use(fmt.Sprint("tool_", i)))
	}
	for name, c := range map[string]struct {
		turns           replies
		warning, reason string
	}{
		"one call":         {replies{a, a, a, a}, lastWarning, "keeps making the same calls"},
		"a cycle of two":   {replies{a, b, a, b, a, b, a, b}, lastWarning, "even after a warning"},
		"prose":            {replies{prose, prose, prose}, "Your reply called no tool", "called no tool in 3 replies; `greenlight doctor`"},
		"prose to the end": {replies{rambling, rambling, rambling}, "write less in one reply", "ran into its limit on output"},
		"mistakes":         {mistakes, `there is no tool "tool_8"`, "last 10 calls all failed"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.turns...)
			require.Contains(t, f.stops(pb.Cause_CAUSE_STUCK), c.reason)
			require.Contains(t, f.told(), c.warning)
			require.Len(t, f.requests(), len(c.turns))

			f.model.Add(modeltest.Script{Executor: replies{c.turns[0], done}})
			f.nextJob()
			f.finishes() // the count starts afresh
		})
	}
}

func TestTheSameCallIsALoopOnlyIfItsResultStaysTheSame(t *testing.T) {
	poll := modeltest.Use("poll")
	polling := func(t *testing.T, format string) *fixture {
		f := newFixture(t, poll, poll, poll, poll, poll, done)
		count := 0
		f.addTool("poll", func() (*pb.ToolResult, error) {
			count++
			return &pb.ToolResult{Text: fmt.Sprintf(format, count)}, nil
		})
		return f
	}
	t.Run("progress", func(t *testing.T) { polling(t, "%d tests pass").finishes() })
	t.Run("only the timing differs", func(t *testing.T) { polling(t, "took 0.%d s").stops(pb.Cause_CAUSE_STUCK) })
}
