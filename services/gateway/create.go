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

func invalid(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }

// CreateRun implements RunService.
func (g *Gateway) CreateRun(ctx context.Context, request *pb.CreateRunRequest) (*pb.CreateRunResponse, error) {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	if err != nil {
		return nil, err
	}
	// The key is the id, so the store's own refusal of a second first record makes the call idempotent.
	seed, hash := sha256.Sum256([]byte(cmp.Or(request.GetIdempotencyKey(), rand.Text()))), sha256.Sum256(encoded)
	id := strings.ToLower(base32.StdEncoding.EncodeToString(seed[:]))[:12]
	for {
		record, _, err := g.Bus.Record(ctx, id)
		if errors.Is(err, bus.ErrNotFound) {
			record, err = g.create(ctx, id, request, hash[:])
		}
		switch {
		case errors.Is(err, bus.ErrConflict):
			continue
		case err != nil:
			return nil, err
		case !bytes.Equal(record.GetRequestHash(), hash[:]):
			return nil, status.Errorf(codes.AlreadyExists, "the idempotency key was used for a different request, which made run %s", id)
		}
		return &pb.CreateRunResponse{Run: record.GetRun()}, g.present(ctx, record.GetRun())
	}
}

func (g *Gateway) create(ctx context.Context, id string, request *pb.CreateRunRequest, hash []byte) (*pb.Record, error) {
	run := &pb.Run{Id: id, Spec: proto.CloneOf(request.GetSpec())}
	if err := g.admit(ctx, run); err != nil {
		return nil, err
	}
	if run.GetSpec().GetPublish() != nil {
		if err := g.admitPublish(ctx, run.GetSpec(), request.GetRemote()); err != nil {
			return nil, invalid(err)
		}
	}
	var err error
	if run.Source, err = g.obtain(ctx, request); err != nil {
		return nil, err
	}
	base, err := g.Sources.Open(ctx, run.GetSource().GetArchive())
	if err != nil {
		return nil, err
	}
	defer base.Close()
	if pinned := run.GetSource(); pinned != nil {
		pinned.Head, pinned.Base, pinned.UncommittedFiles = base.Manifest.Head, base.Manifest.Base, uint32(base.Manifest.Uncommitted)
		pinned.UncommittedPaths = base.Manifest.UncommittedPaths[:min(len(base.Manifest.UncommittedPaths), 20)]
	}
	spec := run.GetSpec()
	if spec.GetPublish() != nil && base.Manifest.Uncommitted > 0 {
		return nil, invalid(fmt.Errorf("a push would publish uncommitted work (%s); commit it, or leave it out with --ref HEAD", runs.Uncommitted(run.GetSource())))
	}
	if spec.GetKind() == pb.RunKind_RUN_KIND_REVIEW && !base.Has(tree.ReviewPath) {
		return nil, invalid(errors.New("a review needs a range: give remote.review_base"))
	}
	if err := project.Complete(spec, base); err != nil {
		return nil, invalid(err)
	}
	if err := g.chooseModels(spec); err != nil {
		return nil, invalid(err)
	}
	record, err := machine.Decide(nil, machine.Create{Run: run, RequestHash: hash}, time.Now())
	if err != nil {
		return nil, err
	}
	return record, g.store(ctx, record, 0)
}

// chooseModels fills in the default model, and what is known of each.
func (g *Gateway) chooseModels(spec *pb.RunSpec) error {
	spec.Model, spec.Prices = cmp.Or(spec.GetModel(), g.Model), map[string]*pb.Price{}
	var windows []uint32
	for _, name := range runs.Models(spec) {
		listing, known := g.Listings[name]
		if windows = append(windows, max(cmp.Or(listing.Window, agent.DefaultWindow), 4000)); known {
			spec.Prices[name] = listing.Price
		} else if spec.GetLimits().GetMaxCost() > 0 {
			return fmt.Errorf("a cost limit needs the price of %s: the operator gives it with --price %[1]s=INPUT/OUTPUT, in dollars per million tokens, or with a --price-list that has this very name; or limit tokens instead", name)
		}
	}
	spec.ContextWindow = cmp.Or(spec.GetContextWindow(), slices.Min(windows))
	return nil
}

// admit settles what needs no source, before any is fetched.
func (g *Gateway) admit(ctx context.Context, run *pb.Run) error {
	spec := run.GetSpec()
	spec.Kind = cmp.Or(spec.GetKind(), pb.RunKind_RUN_KIND_CHANGE)
	spec.AutoApprove = min(cmp.Or(spec.GetAutoApprove(), pb.AutoApprove_AUTO_APPROVE_NONE), cmp.Or(g.MaxAutoApprove, pb.AutoApprove_AUTO_APPROVE_ALL))
	spec.AllowImages, spec.RiskRules = g.Images, g.Risks
	spec.Environment = cmp.Or(spec.GetEnvironment(), &pb.Environment{})
	spec.Environment.Sandbox = cmp.Or(spec.GetEnvironment().GetSandbox(), g.Sandboxes[0])
	if chosen := spec.GetEnvironment().GetSandbox(); !slices.Contains(g.Sandboxes, chosen) {
		return status.Errorf(codes.PermissionDenied, "this server does not offer the %s sandbox; its operator chooses with `serve --sandbox`",
			strings.ToLower(strings.TrimPrefix(chosen.String(), "SANDBOX_")))
	}
	if spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		spec.Branch = ""
	} else if spec.GetBranch() == "" {
		spec.Branch = "greenlight/" + run.GetId()
	} else if err := git.CheckBranch(ctx, spec.GetBranch()); err != nil {
		return invalid(err)
	}
	return nil
}

// obtain finds the uploaded source, or fetches the remote one.
func (g *Gateway) obtain(ctx context.Context, request *pb.CreateRunRequest) (*pb.Source, error) {
	if upload := request.GetUpload(); upload != nil {
		archive := &pb.Blob{Scope: bus.SourceScope}
		_, _ = fmt.Sscanf(upload.GetUploadId(), "%64s-%d", &archive.Sha256, &archive.Size) // the field's rule has checked its form
		stored, err := g.Bus.Has(ctx, archive)
		if err == nil && (!stored || archive.GetSize() == 0) {
			err = invalid(errors.New("no source was uploaded under that upload_id"))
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
	archive, err := g.keep(ctx, func(w io.Writer) error {
		options := source.Options{Ref: remote.GetRef(), ReviewBase: remote.GetReviewBase()}
		if err := source.Remote(ctx, remote.GetUrl(), g.Hosts.GitEnv(), options, w); err != nil {
			return invalid(g.Hosts.Explain(err))
		}
		return nil
	})
	return &pb.Source{Origin: remote.GetUrl(), Archive: archive}, err
}
