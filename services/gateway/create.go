package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/machine"
)

// CreateRun implements RunService.
func (g *Gateway) CreateRun(ctx context.Context, request *pb.CreateRunRequest) (*pb.CreateRunResponse, error) {
	essence := proto.CloneOf(request)
	if upload := essence.GetUpload(); upload != nil { // the same source may have been uploaded again
		upload.UploadId = upload.GetUploadId()[:2*sha256.Size]
	}
	run, err := g.createOnce(ctx, request.GetIdempotencyKey(), essence, func(in machine.Create) (_ machine.Input, err error) {
		in.Run.Spec = proto.CloneOf(request.GetSpec())
		if err = g.precheck(ctx, in.Run, request.GetRemote()); err == nil {
			in.Run.Source, err = g.obtain(ctx, in.Run.GetId(), request)
		}
		if err == nil {
			err = g.complete(ctx, in.Run)
		}
		return in, err
	})
	if upload := request.GetUpload(); upload != nil && err == nil {
		archive, holder := parseUpload(ctx, upload.GetUploadId())
		_ = g.Bus.Release(ctx, archive.GetScope(), holder) // or else its sweep does
	}
	return &pb.CreateRunResponse{Run: run}, err
}

// createOnce gives the run that a key has made, or else has build fill in a new one.
func (g *Gateway) createOnce(ctx context.Context, key string, request proto.Message, build func(machine.Create) (machine.Input, error)) (*pb.Run, error) {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	if err != nil {
		return nil, err
	}
	// The key is the id, so the store's own refusal of a second first record makes the call idempotent.
	caller := callerOf(ctx)
	seed, hash := sha256.Sum256([]byte(caller.Tenant+" "+cmp.Or(key, rand.Text()))), sha256.Sum256(append(encoded, caller.Tenant...))
	id := strings.ToLower(base32.StdEncoding.EncodeToString(seed[:]))[:12]
	for {
		record, _, err := g.Bus.Record(ctx, id)
		if errors.Is(err, bus.ErrNotFound) {
			var in machine.Input
			if in, err = build(machine.Create{Run: &pb.Run{Id: id, Tenant: caller.Tenant, Submitter: caller.Name}, RequestHash: hash[:], Retention: g.Retention}); err == nil {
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
	if err := g.checkActiveRuns(ctx, tenant); err != nil {
		return nil, err
	}
	return record, g.store(ctx, record, 0)
}

// complete fills in what comes from the source, and from the server.
func (g *Gateway) complete(ctx context.Context, run *pb.Run) error {
	base, err := g.Sources.Open(ctx, run.GetSource().GetArchive())
	if err != nil {
		return err
	}
	defer base.Close()
	if pinned := run.GetSource(); pinned != nil {
		pinned.Head, pinned.Base, pinned.UncommittedFiles = base.Manifest.Head, base.Manifest.Base, uint32(base.Manifest.Uncommitted)
		pinned.UncommittedPaths = base.Manifest.UncommittedPaths[:min(len(base.Manifest.UncommittedPaths), 20)]
	}
	spec := run.GetSpec()
	if spec.GetPublish() != nil && base.Manifest.Uncommitted > 0 {
		return invalid(fmt.Errorf("a push would publish uncommitted work (%s); commit it, or leave it out with --ref HEAD", runs.Uncommitted(run.GetSource())))
	}
	if spec.GetKind() == pb.RunKind_RUN_KIND_REVIEW && !base.Has(tree.ReviewPath) {
		return invalid(errors.New("a review needs a range: give remote.review_base"))
	}
	if err := project.Complete(spec, base); err != nil {
		return invalid(err)
	}
	return g.settle(run)
}

// settle holds a complete spec to the operator's policy, and adds what the server knows.
func (g *Gateway) settle(run *pb.Run) error {
	spec := run.GetSpec()
	if err := project.CheckImages(spec, runs.Environment(run)); errors.Is(err, runs.ErrImage) {
		return forbid("%v", err)
	} else if err != nil {
		return invalid(err)
	}
	spec.Model = cmp.Or(spec.GetModel(), g.Model)
	if err := g.bound(run); err != nil {
		return err
	}
	if err := g.describeModels(spec); err != nil {
		return invalid(err)
	}
	return nil
}

// describeModels fills in what is known of each.
func (g *Gateway) describeModels(spec *pb.RunSpec) error {
	spec.Prices = map[string]*pb.Price{}
	var windows []uint32
	for _, name := range runs.Models(spec) {
		listing, known := g.Listings[name]
		if windows = append(windows, max(cmp.Or(listing.Window, agent.DefaultWindow), 4000)); known {
			spec.Prices[name] = listing.Price
		} else if spec.GetLimits().GetMaxCost() > 0 && spec.GetKind() != pb.RunKind_RUN_KIND_TRIAL {
			return fmt.Errorf("a cost limit needs the price of %s: the operator gives it with --price %[1]s=INPUT/OUTPUT, in dollars per million tokens, or with a --price-list that has this very name; or limit tokens instead", name)
		}
	}
	spec.ContextWindow = cmp.Or(spec.GetContextWindow(), slices.Min(windows))
	return nil
}

// precheck settles what needs no source, before any is fetched.
func (g *Gateway) precheck(ctx context.Context, run *pb.Run, remote *pb.Remote) error {
	spec := run.GetSpec()
	spec.Kind = cmp.Or(spec.GetKind(), pb.RunKind_RUN_KIND_CHANGE)
	if err := cmp.Or(g.admit(callerOf(ctx), spec), g.checkActiveRuns(ctx, run.GetTenant())); err != nil {
		return err
	}
	if spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		if spec.Branch = ""; spec.GetAttempts() > 1 {
			return invalid(errors.New("only a change can have several attempts, as only that has a verdict to choose by"))
		}
	} else if spec.GetBranch() == "" {
		spec.Branch = "greenlight/" + run.GetId()
	} else if err := git.CheckBranch(ctx, spec.GetBranch()); err != nil {
		return invalid(err)
	}
	for _, address := range []string{remote.GetUrl(), spec.GetPublish().GetUrl()} {
		if err := g.checkGit(run.GetTenant(), address); err != nil && address != "" {
			return err
		}
	}
	if spec.GetPublish() != nil {
		if err := g.admitPublish(ctx, spec, remote); err != nil {
			return invalid(err)
		}
	}
	return nil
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
	archive, err := g.keep(ctx, run, func(w io.Writer) error {
		options := source.Options{Ref: remote.GetRef(), ReviewBase: remote.GetReviewBase()}
		options.Allow = func(address string) error { return g.checkGit(callerOf(ctx).Tenant, address) }
		cloning, stop := context.WithTimeout(ctx, cloneTime)
		defer stop()
		err := source.Remote(cloning, remote.GetUrl(), g.gitEnv(), options, w)
		if err != nil && cloning.Err() != nil {
			err = fmt.Errorf("the git host did not finish within %s", cloneTime)
		}
		if _, isStatus := status.FromError(err); !isStatus && ctx.Err() == nil {
			return invalid(g.Hosts.Explain(err))
		}
		return err
	})
	return &pb.Source{Origin: remote.GetUrl(), Archive: archive}, err
}
