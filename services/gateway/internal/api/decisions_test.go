package api

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// planless holds a run that has gone back to a revision from before its only plan.
type planless struct{ RunChanger }

func (planless) Load(context.Context, string) (*pb.Record, uint64, error) {
	return &pb.Record{Run: &pb.Run{Plans: []*pb.Plan{{Number: 1, Approved: true, SetAside: true}}}}, 1, nil
}

func TestALateEditOfAPlanThatWasSetAsideIsLeftToTheLifeCycle(t *testing.T) {
	edited := &pb.Plan{Summary: "Greet", Steps: []*pb.Step{{Title: "Greet", Paths: []string{"hello.txt"}}}}
	request := &pb.ApproveRequest{ApprovalId: "plan-1", EditedPlan: edited}
	require.NoError(t, Decisions{Runs: planless{}}.cleanEditedPlan(t.Context(), request))
}
