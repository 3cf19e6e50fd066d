package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestARepeatedCheckHasItsOwnResult(t *testing.T) {
	results := []*pb.CheckResult{{Command: "make test"}, {Command: "./migrate"}, {Command: "make test", ExitCode: 2}}
	checks := Checks(&pb.Run{
		Spec:    &pb.RunSpec{Checks: []string{"make test", "./migrate", "make test"}},
		Verdict: &pb.Verdict{Checks: &pb.CheckRun{Results: results}},
	})
	require.Len(t, checks, len(results))
	for i, check := range checks {
		require.Same(t, results[i], check.After)
		require.Nil(t, check.Before)
	}
}
