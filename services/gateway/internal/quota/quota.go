// Package quota bounds what one tenant may ask of a gateway.
package quota

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Quotas are the bounds for each tenant. Zero is no bound.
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

// A Keeper holds tenants to their quotas. Calls and transfers are counted for this gateway, runs and bytes for all.
type Keeper struct {
	Quotas Quotas
	Runs   interface {
		ActiveRuns(ctx context.Context, tenant string) (int, error)
		StoredBytes(ctx context.Context, tenant string) (uint64, error)
	}
	Sources interface {
		SourceSizes(ctx context.Context, tenant string) (map[string]uint64, error)
	}

	mu      sync.Mutex
	tenants map[string]*counters
}

// counters are what this gateway counts for one tenant.
type counters struct {
	calls     *rate.Limiter
	transfers *semaphore.Weighted
	// adding is held from counting the tenant's runs or bytes until the next are stored.
	adding sync.Mutex
}

func (k *Keeper) countersOf(tenant string) *counters {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.tenants == nil {
		k.tenants = map[string]*counters{}
	}
	if k.tenants[tenant] == nil {
		limit := cmp.Or(rate.Limit(k.Quotas.RequestRate), rate.Inf)
		burst := int(math.Ceil(2 * k.Quotas.RequestRate))
		k.tenants[tenant] = &counters{calls: rate.NewLimiter(limit, burst), transfers: semaphore.NewWeighted(maxTransfers)}
	}
	return k.tenants[tenant]
}

// CheckRate counts a call, and refuses one too many.
func (k *Keeper) CheckRate(tenant string) error {
	if k.countersOf(tenant).calls.Allow() {
		return nil
	}
	perSecond := k.Quotas.RequestRate
	wait := time.Duration(float64(time.Second) / perSecond)
	return refusal.TooFast(wait, "the tenant %s is over its limit of %g calls a second; wait, and try again", tenant, perSecond)
}

// AwaitTransfer takes one of a tenant's turns at moving something large, until done is called.
func (k *Keeper) AwaitTransfer(ctx context.Context, tenant string) (done func(), err error) {
	ctx, stop := context.WithTimeout(ctx, transferWait)
	defer stop()
	transfers := k.countersOf(tenant).transfers
	if err := transfers.Acquire(ctx, 1); err != nil {
		const text = "the tenant %s has %d uploads or other large transfers under way already; try again when one is done"
		return nil, refusal.New(pb.ErrorReason_ERROR_REASON_REQUEST_RATE, text, tenant, maxTransfers)
	}
	return func() { transfers.Release(1) }, nil
}

// CheckUpload refuses a source that is too large.
func (k *Keeper) CheckUpload(size uint64) error {
	limit := uint64(cmp.Or(k.Quotas.Upload, tree.MaxArchiveSize))
	if size <= limit {
		return nil
	}
	const text = "the source, with its recent history, is over the limit of %s; " +
		"leave large uncommitted files out with `greenlight run --ref HEAD`, or ask the operator to raise --max-upload"
	return refusal.New(pb.ErrorReason_ERROR_REASON_UPLOAD_SIZE, text, formatBytes(limit))
}

// CheckNewRun refuses a new run of a tenant that is at one of its limits. It reserves nothing; AddRun has the last word.
func (k *Keeper) CheckNewRun(ctx context.Context, tenant string) error {
	if err := k.checkActiveRuns(ctx, tenant); err != nil {
		return err
	}
	return k.checkStored(ctx, tenant, nil)
}

// AddRun calls add if there is room for another run. This gateway adds nothing else for the tenant meanwhile.
func (k *Keeper) AddRun(ctx context.Context, tenant string, add func() error) error {
	adding := &k.countersOf(tenant).adding
	adding.Lock()
	defer adding.Unlock()
	if err := k.CheckNewRun(ctx, tenant); err != nil {
		return err
	}
	return add()
}

func (k *Keeper) checkActiveRuns(ctx context.Context, tenant string) error {
	limit := k.Quotas.ActiveRuns
	if limit == 0 {
		return nil
	}
	active, err := k.Runs.ActiveRuns(ctx, tenant)
	if err != nil || active < limit {
		return err
	}
	const text = "the tenant %s is at its limit of %s that have not ended; " +
		"answer some with `greenlight inbox`, or end some with `greenlight cancel ID`"
	return refusal.New(pb.ErrorReason_ERROR_REASON_ACTIVE_RUNS, text, tenant, prose.Count(limit, "run"))
}
