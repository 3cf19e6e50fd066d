package gateway

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/docker/go-units"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
)

// Quotas bound what one tenant may ask of a gateway. Zero is no bound.
type Quotas struct {
	// ActiveRuns is how many may be under way or waiting.
	ActiveRuns int
	// RequestRate is in calls a second. Twice as many may come at once.
	RequestRate float64
	// Upload is the largest source, in bytes. It cannot be above tree.MaxArchiveSize.
	Upload int64
	// Stored is how many bytes its sources and kept runs may take. Runs that are under way can go past it.
	Stored int64
}

const (
	// maxTransfers is how many of a tenant's uploads, forks and files of evidence are under way at once.
	// More wait their turn, for up to transferWait.
	maxTransfers = 4
	transferWait = time.Minute
)

// A tenant is what this gateway counts for one.
type tenant struct {
	calls     *rate.Limiter
	transfers *semaphore.Weighted
	// creating is held from counting its runs or its bytes until the next are stored.
	creating sync.Mutex
}

func (g *Gateway) tenant(name string) *tenant {
	known, found := g.tenants.Load(name)
	if !found {
		calls := rate.NewLimiter(cmp.Or(rate.Limit(g.RequestRate), rate.Inf), int(math.Ceil(2*g.RequestRate)))
		known, _ = g.tenants.LoadOrStore(name, &tenant{calls: calls, transfers: semaphore.NewWeighted(maxTransfers)})
	}
	t, _ := known.(*tenant)
	return t
}

func (g *Gateway) checkRate(name string) error {
	if g.tenant(name).calls.Allow() {
		return nil
	}
	const text = "the tenant %s is over its limit of %g calls a second; wait, and try again"
	retry := &errdetails.RetryInfo{RetryDelay: durationpb.New(time.Duration(float64(time.Second) / g.RequestRate))}
	refusal, _ := refuse(pb.ErrorReason_ERROR_REASON_REQUEST_RATE, text, name, g.RequestRate).WithDetails(retry)
	return refusal.Err()
}

// awaitTransfer takes one of a tenant's turns at moving something large, until done is called.
func (g *Gateway) awaitTransfer(ctx context.Context, name string) (done func(), err error) {
	ctx, stop := context.WithTimeout(ctx, transferWait)
	defer stop()
	turns := g.tenant(name).transfers
	if err := turns.Acquire(ctx, 1); err != nil {
		const text = "the tenant %s has %d uploads or other large transfers under way already; try again when one is done"
		return nil, refuse(pb.ErrorReason_ERROR_REASON_REQUEST_RATE, text, name, maxTransfers).Err()
	}
	return func() { turns.Release(1) }, nil
}

// checkQuotas refuses a new run of a tenant that is at one of its limits.
func (g *Gateway) checkQuotas(ctx context.Context, name string) error {
	if err := g.checkActiveRuns(ctx, name); err != nil {
		return err
	}
	return g.checkStored(ctx, name, nil)
}

func (g *Gateway) checkActiveRuns(ctx context.Context, name string) error {
	if g.ActiveRuns == 0 {
		return nil
	}
	return g.index.with(ctx, g.Bus, func(x *index) error {
		if x.active[name] < g.ActiveRuns {
			return nil
		}
		const text = "the tenant %s is at its limit of %s that have not ended; answer or cancel some"
		return refuse(pb.ErrorReason_ERROR_REASON_ACTIVE_RUNS, text, name, prose.Count(g.ActiveRuns, "run")).Err()
	})
}

func (g *Gateway) checkUpload(size uint64) error {
	if limit := cmp.Or(g.Upload, tree.MaxArchiveSize); size > uint64(limit) {
		const text = "the source, with its recent history, is over the limit of %s"
		return refuse(pb.ErrorReason_ERROR_REASON_UPLOAD_SIZE, text, units.BytesSize(float64(limit))).Err()
	}
	return nil
}
