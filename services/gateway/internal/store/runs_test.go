package store

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

func createRun(t *testing.T, s *Store, id, tenant string, labels map[string]string) {
	t.Helper()
	spec := &pb.RunSpec{Kind: pb.RunKind_RUN_KIND_ASK, Task: "Why?", Labels: labels, Limits: &pb.Limits{}}
	_, err := s.Runs.Create(t.Context(), machine.Create{Run: &pb.Run{Id: id, Tenant: tenant, Spec: spec}})
	require.NoError(t, err)
}

func listIDs(t *testing.T, s *Store, query Query) (ids []string, nextPageToken string) {
	t.Helper()
	if query.Sees == nil {
		query.Sees = func(string) bool { return true }
	}
	page, nextPageToken, err := s.Index.List(t.Context(), query)
	require.NoError(t, err)
	for _, run := range page {
		ids = append(ids, run.GetId())
	}
	return ids, nextPageToken
}

func TestOfManyWritersOneChangesARun(t *testing.T) {
	s := newStore(t)
	createRun(t, s, "run", "red", nil)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			run, err := s.Runs.Apply(t.Context(), "run", machine.Cancel{})
			assert.NoError(t, err)
			assert.Equal(t, pb.RunState_RUN_STATE_CANCELLED, run.GetState())
		})
	}
	writers.Wait()
	var states []pb.RunState
	for event, err := range s.Runs.States(t.Context(), "run") {
		require.NoError(t, err)
		states = append(states, event.Record.GetRun().GetState())
	}
	require.Equal(t, []pb.RunState{pb.RunState_RUN_STATE_PLANNING, pb.RunState_RUN_STATE_CANCELLED}, states)
}

func TestTheIndexSelectsAndPagesAndIsNeverStale(t *testing.T) {
	s := newStore(t)
	createRun(t, s, "aa", "red", map[string]string{"team": "shop"})
	createRun(t, s, "ab", "blue", nil)
	require.NoError(t, s.Index.Refresh(t.Context()))
	createRun(t, s, "ba", "red", map[string]string{"team": "bank"})
	_, err := s.Runs.Apply(t.Context(), "aa", machine.Cancel{})
	require.NoError(t, err)

	for name, c := range map[string]struct {
		query Query
		want  []string
	}{
		"all":    {Query{}, []string{"ba", "ab", "aa"}},
		"tenant": {Query{Sees: func(tenant string) bool { return tenant == "red" }}, []string{"ba", "aa"}},
		"label":  {Query{Labels: map[string]string{"team": "shop"}}, []string{"aa"}},
		"state":  {Query{States: []pb.RunState{pb.RunState_RUN_STATE_PLANNING}}, []string{"ba", "ab"}},
		"prefix": {Query{IDPrefix: "a"}, []string{"ab", "aa"}},
	} {
		ids, _ := listIDs(t, s, c.query)
		assert.Equal(t, c.want, ids, name)
	}

	ids, token := listIDs(t, s, Query{PageSize: 2})
	require.Equal(t, []string{"ba", "ab"}, ids)
	ids, token = listIDs(t, s, Query{PageSize: 2, PageToken: token})
	require.Equal(t, []string{"aa"}, ids)
	require.Empty(t, token)

	active, err := s.Index.ActiveRuns(t.Context(), "red")
	require.NoError(t, err)
	require.Equal(t, 1, active)
}

func TestADamagedStateStopsNeitherTheListNorTheOutbox(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	_, err := s.bus.JS.Publish(ctx, bus.StateSubject("damaged"), []byte("\xff no protobuf"))
	require.NoError(t, err)
	createRun(t, s, "whole", "red", nil)
	ids, _ := listIDs(t, s, Query{})
	require.Equal(t, []string{"whole"}, ids)

	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() { s.ServeOutbox(ctx) })
	_, last, err := s.Runs.Load(ctx, "whole")
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		acknowledged, _ := s.Index.acknowledged(ctx)
		return acknowledged == last
	}, time.Minute, time.Millisecond)
	require.EqualValues(t, 1, count(t, s, bus.QueueSubject(bus.Planner, "red")))

	ids, _ = listIDs(t, New(s.bus, Options{Log: quiet}), Query{})
	require.Equal(t, []string{"whole"}, ids, "a new gateway starts its list from what the outbox wrote")
}
