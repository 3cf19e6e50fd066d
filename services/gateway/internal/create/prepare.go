package create

import (
	"context"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// RunID is the id of the run that a tenant's idempotency key starts.
func RunID(tenant, idempotencyKey string) string { return runID(tenant, idempotencyKey) }

// Prepare does all of Create but the last step: it gives the run's first state, and does not store it.
// The source is held for an hour. Store the state within Quotas.AddRun.
func (c *Creator) Prepare(ctx context.Context, caller access.Caller, request *pb.CreateRunRequest) (*pb.Record, error) {
	hash, err := requestHash(caller.Tenant, request)
	if err != nil {
		return nil, err
	}
	run := &pb.Run{Id: runID(caller.Tenant, request.GetIdempotencyKey()), Tenant: caller.Tenant, Submitter: caller.Name}
	first, err := c.build(ctx, caller, machine.Create{Run: run, RequestHash: hash, Retention: c.Retention}, request)
	if err != nil {
		return nil, err
	}
	return machine.Decide(nil, first, time.Now())
}
