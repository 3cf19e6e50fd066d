// Package create makes new runs, forks and follow-ups: it completes the spec, holds it to the policy and the quotas, and gets the source.
package create

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/quota"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

const runIDLength = 12

// A Creator makes runs for callers who are known to be submitters, from requests that have been validated.
type Creator struct {
	Specs     Specs
	Sources   delivery.Sources
	Forks     Forks
	FollowUps FollowUps
	Patches   delivery.Committer
	Quotas    *quota.Keeper
	Runs      interface {
		Load(ctx context.Context, id string) (*pb.Record, uint64, error)
		Create(ctx context.Context, first machine.Input) (*pb.Record, error)
	}
	// Retention is how long a run that is created now is kept after its end. Zero is for ever.
	Retention time.Duration
}

// Create starts a run, or gives the one that the request's idempotency key has started.
// Once a run holds an uploaded source, the upload's own hold ends.
func (c *Creator) Create(ctx context.Context, caller access.Caller, request *pb.CreateRunRequest) (*pb.Run, error) {
	upload := request.GetUpload()
	canonical := proto.CloneOf(request)
	if upload != nil { // a caller that tries again may have uploaded the same source again
		canonical.GetUpload().UploadId = delivery.UploadDigest(upload.GetUploadId())
	}
	run, err := c.once(ctx, caller, canonical, func(in machine.Create) (machine.Input, error) {
		return c.build(ctx, caller, in, request)
	})
	if err != nil {
		return nil, err
	}
	c.releaseUploads(ctx, caller.Tenant, upload)
	return run, nil
}

// releaseUploads ends the own holds of uploads that a run now holds. Any may be nil.
func (c *Creator) releaseUploads(ctx context.Context, tenant string, uploads ...*pb.Upload) {
	for _, upload := range uploads {
		if upload != nil {
			c.Sources.ReleaseUpload(ctx, tenant, upload.GetUploadId())
		}
	}
}

// Fork is Create for a run that goes on from a step of another, which the caller is known to see.
func (c *Creator) Fork(ctx context.Context, caller access.Caller, request *pb.ForkRunRequest) (*pb.Run, error) {
	return c.once(ctx, caller, request, func(in machine.Create) (machine.Input, error) {
		done, err := c.Quotas.AwaitTransfer(ctx, caller.Tenant) // a conversation can be as large as a source
		if err != nil {
			return nil, err
		}
		defer done()
		return c.Forks.build(ctx, caller, in, request)
	})
}

// build fills in a new run's spec and source.
func (c *Creator) build(ctx context.Context, caller access.Caller, in machine.Create, request *pb.CreateRunRequest) (machine.Input, error) {
	run := in.Run
	run.Spec = proto.CloneOf(request.GetSpec())
	if err := checkGivenChange(request); err != nil {
		return nil, err
	}
	err := c.Specs.admit(ctx, caller, run, request.GetRemote())
	if err != nil {
		return nil, err
	}
	run.Source, err = c.source(ctx, run, request)
	if err != nil {
		return nil, err
	}
	if err := c.Specs.readSource(ctx, run); err != nil {
		return nil, err
	}
	if err := c.Specs.finish(ctx, &in); err != nil {
		return nil, err
	}
	if runs.VerifiesOnly(run.GetSpec()) {
		return c.buildVerification(ctx, in, request.GetPatch(), request.GetRangeHead())
	}
	return in, nil
}

func (c *Creator) source(ctx context.Context, run *pb.Run, request *pb.CreateRunRequest) (*pb.Source, error) {
	switch {
	case request.GetUpload() != nil:
		return c.Sources.FromUpload(ctx, run, request.GetUpload())
	case request.GetRemote() != nil:
		return c.Sources.FromRemote(ctx, run, request.GetRemote())
	case run.GetSpec().GetKind() == pb.RunKind_RUN_KIND_ASK:
		return nil, nil
	}
	return nil, refusal.Invalidf("only a question can do without a source: give upload or remote")
}

// A keyedRequest asks for a new run.
type keyedRequest interface {
	proto.Message
	GetIdempotencyKey() string
}

// A builder fills in a blank run, and gives its first input.
type builder func(machine.Create) (machine.Input, error)

// once gives the run that a request's key has made, or else stores a new one.
// The id follows from the key, so the store's own refusal of a second first state makes the call idempotent.
func (c *Creator) once(ctx context.Context, caller access.Caller, request keyedRequest, build builder) (*pb.Run, error) {
	id := RunID(caller.Tenant, cmp.Or(request.GetIdempotencyKey(), rand.Text()))
	hash, err := requestHash(caller.Tenant, request)
	if err != nil {
		return nil, err
	}
	for {
		record, _, err := c.Runs.Load(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			record, err = c.add(ctx, c.blank(caller, id, hash), build)
		}
		switch {
		case errors.Is(err, store.ErrConflict): // another call with this key was quicker
			continue
		case err != nil:
			return nil, err
		case !bytes.Equal(record.GetRequestHash(), hash):
			return nil, status.Errorf(codes.AlreadyExists, "the idempotency key was used for a different request, which made run %s", id)
		}
		return record.GetRun(), nil
	}
}

// blank is a run that has only its id and its owner.
func (c *Creator) blank(caller access.Caller, id string, hash []byte) machine.Create {
	run := &pb.Run{Id: id, Tenant: caller.Tenant, Submitter: caller.Name, SubmittedBy: caller.Actor}
	return machine.Create{Run: run, RequestHash: hash, Retention: c.Retention}
}

func (c *Creator) add(ctx context.Context, in machine.Create, build builder) (record *pb.Record, err error) {
	first, err := build(in)
	if err != nil {
		return nil, err
	}
	err = c.Quotas.AddRun(ctx, in.Run.GetTenant(), func() error {
		record, err = c.Runs.Create(ctx, first)
		return err
	})
	return record, err
}

// RunID is the id of the run that a tenant's idempotency key starts.
func RunID(tenant, idempotencyKey string) string {
	digest := sha256.Sum256([]byte(tenant + " " + idempotencyKey))
	encoded := base32.StdEncoding.EncodeToString(digest[:])
	return strings.ToLower(encoded[:runIDLength])
}

func requestHash(tenant string, request proto.Message) ([]byte, error) {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256(append(encoded, tenant...))
	return hash[:], nil
}
