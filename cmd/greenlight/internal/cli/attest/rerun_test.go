package attest

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

func TestARecheckHasWhatApprovedPlansGaveTheWorkAndNoMore(t *testing.T) {
	attested := &pb.Run{
		Spec: &pb.RunSpec{AllowHosts: []string{"checks.example"}, Environment: &pb.Environment{Setup: "make deps"}},
		Plans: []*pb.Plan{
			{Hosts: []string{"refused.example"}, Steps: []*pb.Step{{Paths: []string{"docs"}}}},
			{Approved: true, Hosts: []string{"packages.example"}, Setup: "make more", Steps: []*pb.Step{{Paths: []string{"src"}}}},
		},
	}
	again := &pb.Run{Spec: restate(attested)}
	require.Equal(t, tree.Scope{"src"}, tree.ScopeOf(again))
	require.Equal(t, "make more", runs.Environment(again).GetSetup())
	require.Equal(t, []string{"checks.example", "packages.example"}, runs.Hosts(again), "setup on the patch reaches these")
	require.Equal(t, []string{"checks.example"}, again.GetSpec().GetAllowHosts(), "the checks reach these")
}
