package quota

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// usage is what every tenant has.
type usage struct {
	active  int
	runs    uint64
	sources map[string]uint64
}

func (u *usage) ActiveRuns(context.Context, string) (int, error)     { return u.active, nil }
func (u *usage) StoredBytes(context.Context, string) (uint64, error) { return u.runs, nil }
func (u *usage) SourceSizes(context.Context, string) (map[string]uint64, error) {
	return u.sources, nil
}

func TestATenantsRateAllowsABurstAndThenRefills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keeper := &Keeper{Quotas: Quotas{RequestRate: 2}}
		for range 4 {
			require.NoError(t, keeper.CheckRate("red"))
		}
		require.Equal(t, codes.ResourceExhausted, status.Code(keeper.CheckRate("red")))
		require.NoError(t, keeper.CheckRate("blue"))
		time.Sleep(time.Second / 2)
		require.NoError(t, keeper.CheckRate("red"))
	})
}

func TestATransferWaitsForATurnAndThenIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keeper := new(Keeper)
		var done func()
		var err error
		for range maxTransfers {
			done, err = keeper.AwaitTransfer(t.Context(), "red")
			require.NoError(t, err)
		}
		_, err = keeper.AwaitTransfer(t.Context(), "red")
		require.ErrorContains(t, err, "under way already")
		time.AfterFunc(transferWait/2, done)
		_, err = keeper.AwaitTransfer(t.Context(), "red")
		require.NoError(t, err)
	})
}

func TestRunsThatComeAtOnceStayWithinTheLimit(t *testing.T) {
	used := new(usage)
	keeper := &Keeper{Quotas: Quotas{ActiveRuns: 3}, Runs: used}
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			_ = keeper.AddRun(t.Context(), "red", func() error {
				used.active++
				return nil
			})
		})
	}
	callers.Wait()
	require.Equal(t, 3, used.active)
}

func TestASourceCountsOnceAndADeliveryAlwaysGoesOn(t *testing.T) {
	used, ctx := &usage{runs: 30, sources: map[string]uint64{"known": 60}}, t.Context()
	keeper := &Keeper{Quotas: Quotas{Stored: 100}, Runs: used, Sources: used}
	add := func() error { return nil }
	require.NoError(t, keeper.AddSource(ctx, "red", &pb.Blob{Scope: "known", Size: 60}, add))
	require.NoError(t, keeper.AddSource(ctx, "red", &pb.Blob{Scope: "new", Size: 10}, add))
	require.ErrorContains(t, keeper.AddSource(ctx, "red", &pb.Blob{Scope: "new", Size: 11}, add), "would take it over")

	used.runs = 41
	require.ErrorContains(t, keeper.CheckContinue(ctx, &pb.Record{Paused: &pb.Job{Kind: pb.JobKind_JOB_KIND_EXECUTE}}), "which is over")
	require.NoError(t, keeper.CheckContinue(ctx, &pb.Record{Paused: &pb.Job{Kind: pb.JobKind_JOB_KIND_DELIVER}}))
}
