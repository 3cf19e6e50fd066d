package quota

import (
	"context"

	"github.com/docker/go-units"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// AddSource is AddRun for a source.
func (k *Keeper) AddSource(ctx context.Context, tenant string, archive *pb.Blob, add func() error) error {
	adding := &k.countersOf(tenant).adding
	adding.Lock()
	defer adding.Unlock()
	if err := k.checkStored(ctx, tenant, archive); err != nil {
		return err
	}
	return add()
}

// CheckContinue keeps a tenant that is over its limit from adding to a run without end. A delivery may always finish.
func (k *Keeper) CheckContinue(ctx context.Context, record *pb.Record) error {
	run := record.GetRun()
	if record.GetPaused().GetKind() == pb.JobKind_JOB_KIND_DELIVER || run.GetDelivery() != nil {
		return nil
	}
	return k.checkStored(ctx, run.GetTenant(), nil)
}

// checkStored refuses new work of a tenant that stores as much as it may. archive is a source that it would add, or nil.
func (k *Keeper) checkStored(ctx context.Context, tenant string, archive *pb.Blob) error {
	limit := uint64(k.Quotas.Stored)
	if limit == 0 {
		return nil
	}
	sources, err := k.Sources.SourceSizes(ctx, tenant)
	if err != nil {
		return err
	}
	used, err := k.Runs.StoredBytes(ctx, tenant)
	if err != nil {
		return err
	}
	for _, size := range sources {
		used += size
	}
	alreadyCharged := min(archive.GetSize(), sources[archive.GetScope()])
	added := archive.GetSize() - alreadyCharged
	if used+added <= limit {
		return nil
	}
	excess := "which is over"
	if added > 0 {
		excess = "and a source of " + formatBytes(added) + " would take it over"
	}
	const text = "the tenant %s stores %s, %s its limit of %s; " +
		"runs free their space when their retention ends, or the operator can raise --max-stored"
	return refusal.New(pb.ErrorReason_ERROR_REASON_STORED_BYTES, text, tenant, formatBytes(used), excess, formatBytes(limit))
}

func formatBytes(size uint64) string { return units.BytesSize(float64(size)) }
