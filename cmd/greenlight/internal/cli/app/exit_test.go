package app

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestEachStateHasItsExitCode(t *testing.T) {
	want := map[string]int{
		"succeeded": 0, "failed": 1, "rejected": 4, "cancelled": 4,
		"awaiting-plan-approval": 3, "awaiting-diff-approval": 3, "needs-attention": 3,
		"waiting": 3, "working": 0,
	}
	for name, code := range want {
		states, err := ReadStates([]string{name})
		require.NoError(t, err)
		for _, state := range states {
			assert.Equal(t, code, ExitCode(&pb.Run{State: state}), state)
		}
	}
	require.Equal(t, 2, ExitCode(&pb.Run{State: pb.RunState_RUN_STATE_FAILED, Cause: pb.Cause_CAUSE_SETUP}))
}
