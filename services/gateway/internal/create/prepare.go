package create

import (
	"context"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// Prepare does all of Create but the last step: it gives the run's first state, and does not store it.
// The source is held for an hour. Store the state within Quotas.AddRun.
func (c *Creator) Prepare(ctx context.Context, caller access.Caller, request *pb.CreateRunRequest) (*pb.Record, error) {
	hash, err := requestHash(caller.Tenant, request)
	if err != nil {
		return nil, err
	}
	id := RunID(caller.Tenant, request.GetIdempotencyKey())
	first, err := c.build(ctx, caller, c.blank(caller, id, hash), request)
	if err != nil {
		return nil, err
	}
	return machine.Decide(nil, first, time.Now())
}
