package agent_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
)

func TestAPromptsHistoryIsBoundedAndKeepsTheUsersFeedback(t *testing.T) {
	facts := agent.Facts{Run: &pb.Run{}}
	revise := func(times int) {
		for range times {
			number := uint32(len(facts.Plans) + 1)
			facts.Plans = append(facts.Plans, &pb.Plan{Number: number})
			facts.Decisions = append(facts.Decisions, &pb.Decision{Answer: pb.Answer_ANSWER_REVISE, Message: fmt.Sprint("wish ", number, ".")})
		}
	}
	revise(10)
	require.Len(t, facts.RecentPlans(), 10)
	require.Empty(t, facts.OlderPlans())

	revise(2)
	require.EqualValues(t, 3, facts.RecentPlans()[0].GetNumber())
	require.Regexp(t, `(?s)Plans 1 to 2\n.*wish 1\..*wish 2\.`, facts.OlderPlans())

	revise(5000)
	require.Len(t, facts.RecentPlans(), 10)
	require.Less(t, len(facts.OlderPlans()), 5000)
}
