package gateway

import (
	"context"
	"time"

	"github.com/docker/go-units"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// checkStored refuses new work of a tenant that stores as much as it may. archive is a source that it would add, or nil.
func (g *Gateway) checkStored(ctx context.Context, tenant string, archive *pb.Blob) error {
	if g.Stored == 0 {
		return nil
	}
	sources, err := g.Bus.SourceSizes(ctx, tenant)
	if err != nil {
		return err
	}
	used, err := g.runBytes(ctx, tenant)
	if err != nil {
		return err
	}
	for _, size := range sources {
		used += size
	}
	added := archive.GetSize() - min(archive.GetSize(), sources[archive.GetScope()])
	if used+added <= uint64(g.Stored) {
		return nil
	}
	size := func(bytes uint64) string { return units.BytesSize(float64(bytes)) }
	excess := "which is over"
	if added > 0 {
		excess = "and a source of " + size(added) + " would take it over"
	}
	const text = "the tenant %s stores %s, %s its limit of %s; " +
		"runs free their space when their retention ends, or the operator can raise --max-stored"
	return refuse(pb.ErrorReason_ERROR_REASON_STORED_BYTES, text, tenant, size(used), excess, size(uint64(g.Stored))).Err()
}

// runBytes adds up what a tenant's runs store of their own.
func (g *Gateway) runBytes(ctx context.Context, tenant string) (total uint64, err error) {
	err = g.index.with(ctx, g.Bus, func(x *index) error {
		now := time.Now()
		for _, l := range x.sorted {
			if l.tenant == tenant && !l.removed(now) {
				total += l.storedBytes
			}
		}
		return nil
	})
	return total, err
}

// admitSource holds a source that is about to be stored, and charges it to its tenant, if there is room for it.
func (g *Gateway) admitSource(ctx context.Context, tenant string, archive *pb.Blob, holder string) error {
	creating := &g.tenant(tenant).creating
	creating.Lock()
	defer creating.Unlock()
	if err := g.checkStored(ctx, tenant, archive); err != nil {
		return err
	}
	if err := g.hold(ctx, archive, holder); err != nil {
		return err
	}
	return g.Bus.ChargeSource(ctx, tenant, archive)
}

// checkQuotasToContinue keeps a tenant that is over its limit from adding to a run without end. A delivery may always finish.
func (g *Gateway) checkQuotasToContinue(ctx context.Context, id string) error {
	if g.Stored == 0 {
		return nil
	}
	record, _, err := g.Bus.Record(ctx, id)
	if err != nil || record.GetPaused().GetKind() == pb.JobKind_JOB_KIND_DELIVER || record.GetRun().GetDelivery() != nil {
		return err
	}
	return g.checkStored(ctx, record.GetRun().GetTenant(), nil)
}
