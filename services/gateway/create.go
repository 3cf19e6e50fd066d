package gateway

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
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// CreateRun implements RunService.
func (g *Gateway) CreateRun(ctx context.Context, request *pb.CreateRunRequest) (*pb.CreateRunResponse, error) {
	essence := proto.CloneOf(request)
	if upload := essence.GetUpload(); upload != nil { // the same source may have been uploaded again
		upload.UploadId = upload.GetUploadId()[:2*sha256.Size]
	}
	run, err := g.createOnce(ctx, request.GetIdempotencyKey(), essence, func(in machine.Create) (machine.Input, error) {
		return g.buildRun(ctx, in, request)
	})
	if upload := request.GetUpload(); upload != nil && err == nil {
		archive, holder := parseUpload(ctx, upload.GetUploadId())
		_ = g.Bus.Release(ctx, archive.GetScope(), holder) // or else its sweep does
	}
	return &pb.CreateRunResponse{Run: run}, err
}

// buildRun fills in a new run's spec and source.
func (g *Gateway) buildRun(ctx context.Context, in machine.Create, request *pb.CreateRunRequest) (machine.Input, error) {
	in.Run.Spec = proto.CloneOf(request.GetSpec())
	if err := g.precheck(ctx, in.Run, request.GetRemote()); err != nil {
		return nil, err
	}
	obtained, err := g.obtain(ctx, in.Run.GetId(), request)
	if err != nil {
		return nil, err
	}
	in.Run.Source = obtained
	if err := g.complete(ctx, &in); err != nil {
		return nil, err
	}
	return in, nil
}

const runIDLength = 12

// createOnce gives the run that a key has made, or else has build fill in a new one.
func (g *Gateway) createOnce(
	ctx context.Context,
	key string,
	request proto.Message,
	build func(machine.Create) (machine.Input, error),
) (*pb.Run, error) {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	if err != nil {
		return nil, err
	}
	// The key is the id, so the store's own refusal of a second first record makes the call idempotent.
	caller := callerOf(ctx)
	seed := sha256.Sum256([]byte(caller.Tenant + " " + cmp.Or(key, rand.Text())))
	hash := sha256.Sum256(append(encoded, caller.Tenant...))
	id := strings.ToLower(base32.StdEncoding.EncodeToString(seed[:]))[:runIDLength]
	for {
		record, _, err := g.Bus.Record(ctx, id)
		if errors.Is(err, bus.ErrNotFound) {
			var in machine.Input
			run := &pb.Run{Id: id, Tenant: caller.Tenant, Submitter: caller.Name}
			in, err = build(machine.Create{Run: run, RequestHash: hash[:], Retention: g.Retention})
			if err == nil {
				record, err = g.storeFirst(ctx, in)
			}
		}
		switch {
		case errors.Is(err, bus.ErrConflict):
			continue
		case err != nil:
			return nil, err
		case !bytes.Equal(record.GetRequestHash(), hash[:]):
			return nil, status.Errorf(codes.AlreadyExists, "the idempotency key was used for a different request, which made run %s", id)
		}
		return record.GetRun(), g.present(ctx, record.GetRun())
	}
}

func (g *Gateway) storeFirst(ctx context.Context, in machine.Input) (*pb.Record, error) {
	record, err := machine.Decide(nil, in, time.Now())
	if err != nil {
		return nil, err
	}
	tenant := record.GetRun().GetTenant()
	g.tenant(tenant).creating.Lock()
	defer g.tenant(tenant).creating.Unlock()
	if err := g.checkQuotas(ctx, tenant); err != nil {
		return nil, err
	}
	return record, g.store(ctx, record, 0)
}

// obtain finds the uploaded source, or fetches the remote one.
func (g *Gateway) obtain(ctx context.Context, run string, request *pb.CreateRunRequest) (*pb.Source, error) {
	if upload := request.GetUpload(); upload != nil {
		archive, _ := parseUpload(ctx, upload.GetUploadId())
		if err := g.hold(ctx, archive, run); err != nil {
			return nil, err
		}
		stored, err := g.Bus.Has(ctx, archive)
		if err == nil && (!stored || archive.GetSize() == 0) {
			err = invalid(errors.New("there is no source under that upload_id; upload it again"))
		}
		return &pb.Source{Origin: upload.GetOrigin(), Archive: archive}, err
	}
	remote := request.GetRemote()
	switch {
	case remote == nil && request.GetSpec().GetKind() == pb.RunKind_RUN_KIND_ASK:
		return nil, nil
	case remote == nil:
		return nil, invalid(errors.New("only a question can do without a source: give upload or remote"))
	case !source.IsURL(remote.GetUrl()):
		return nil, invalid(errors.New("remote.url must be an https, http or ssh git URL; send a folder with `greenlight run --server`"))
	}
	archive, err := g.fetch(ctx, run, remote)
	return &pb.Source{Origin: remote.GetUrl(), Archive: archive}, err
}
