package store

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

func TestARunIndexedByAnEarlierReleaseIsListedWithItsOrigin(t *testing.T) {
	s := newStore(t)
	run := &pb.Run{Id: "old", Submitter: "ann", Source: &pb.Source{Origin: "/work/shop"}, Spec: &pb.RunSpec{Limits: &pb.Limits{}}}
	_, err := s.Runs.Create(t.Context(), machine.Create{Run: run})
	require.NoError(t, err)
	run, err = s.Runs.Apply(t.Context(), "old", machine.Cancel{})
	require.NoError(t, err)
	indexed := shortForm(run)
	indexed.Source = nil
	data, err := proto.Marshal(indexed)
	require.NoError(t, err)
	_, err = s.bus.JS.Publish(t.Context(), bus.IndexSubject("old", "ended"), data)
	require.NoError(t, err)
	// As after a restart, when the outbox is past all of the run's states.
	require.NoError(t, s.Index.load(t.Context()))
	s.Index.sequence, err = s.Runs.LastEvent(t.Context(), "old")
	require.NoError(t, err)
	s.Index.retention = 0
	require.True(t, s.Index.table.byID["old"].lacksOrigin)

	for range 2 {
		page, _, err := s.Index.List(t.Context(), Query{Sees: func(string) bool { return true }})
		require.NoError(t, err)
		require.Equal(t, "/work/shop", page[0].GetSource().GetOrigin())
		require.Equal(t, "ann", page[0].GetSubmitter())
		require.False(t, s.Index.table.byID["old"].lacksOrigin)
	}
}
