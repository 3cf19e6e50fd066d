package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// A RevisionFinder gives the state in which a revision was a run's work, or nil.
type RevisionFinder interface {
	AtRevision(ctx context.Context, run *pb.Run, number uint32) (*pb.Record, error)
}

// Corrections handles the calls by which a person changes a run's work with no model.
type Corrections struct {
	Runs interface {
		RunChanger
		RevisionFinder
	}
	Files interface {
		PatchWork(ctx context.Context, record *pb.Record, patch []byte, replace bool) (*pb.Blob, []string, error)
		ReadFile(ctx context.Context, record *pb.Record, path string) (*pb.Change, error)
	}
	Quotas interface {
		CheckContinue(context.Context, *pb.Record) error
		AwaitTransfer(ctx context.Context, tenant string) (done func(), err error)
	}
	Presenter      Presenter
	NoSelfApproval bool
}

// A correctionRequest is what PatchRun and RestoreRevision both take.
type correctionRequest interface {
	GetApprovalId() string
	GetUpdateTime() *timestamppb.Timestamp
	GetMessage() string
}

func correctionOf(ctx context.Context, request correctionRequest) machine.Correction {
	caller := access.CallerOf(ctx)
	return machine.Correction{
		ApprovalID: request.GetApprovalId(),
		Seen:       request.GetUpdateTime(),
		Comment:    request.GetMessage(),
		Actor:      caller.Actor,
		Person:     caller.Person(),
	}
}

// PatchRun implements RunService.
func (c Corrections) PatchRun(ctx context.Context, request *pb.PatchRunRequest) (*pb.PatchRunResponse, error) {
	record, _, err := c.Runs.Load(ctx, request.GetRunId())
	if err != nil {
		return nil, err
	}
	caller := access.CallerOf(ctx)
	mayApprove := caller.Has(pb.Role_ROLE_APPROVER) && !c.NoSelfApproval
	in := machine.Patch{
		Correction: correctionOf(ctx, request),
		SHA256:     fmt.Sprintf("%x", sha256.Sum256(request.GetPatch())),
		Author:     &pb.PatchAuthor{Name: caller.Name, Actor: caller.Actor, NeedsApprover: !mayApprove},
	}
	// The life cycle is asked first: a repeated patch no longer applies, and a stale one is refused for the right reason.
	// The work cannot change while what the request names still waits.
	next, err := machine.Decide(record, in, time.Now())
	if err != nil {
		return nil, err
	}
	run := record.GetRun()
	if next != nil {
		in.Changes, in.Paths, err = c.patchWork(ctx, record, request)
		if err != nil {
			return nil, err
		}
		run, err = c.Runs.Apply(ctx, run.GetId(), onBehalf(ctx, in))
		if err != nil {
			return nil, err
		}
	}
	return &pb.PatchRunResponse{Run: run}, c.Presenter.Present(ctx, run)
}

// patchWork holds the work in memory, so takes its turn among the tenant's transfers.
func (c Corrections) patchWork(ctx context.Context, record *pb.Record, request *pb.PatchRunRequest) (*pb.Blob, []string, error) {
	if err := c.Quotas.CheckContinue(ctx, record); err != nil {
		return nil, nil, err
	}
	done, err := c.Quotas.AwaitTransfer(ctx, record.GetRun().GetTenant())
	if err != nil {
		return nil, nil, err
	}
	defer done()
	return c.Files.PatchWork(ctx, record, request.GetPatch(), request.GetReplace())
}

// RestoreRevision implements RunService.
func (c Corrections) RestoreRevision(ctx context.Context, request *pb.RestoreRevisionRequest) (*pb.RestoreRevisionResponse, error) {
	record, _, err := c.Runs.Load(ctx, request.GetRunId())
	if err != nil {
		return nil, err
	}
	then, err := c.Runs.AtRevision(ctx, record.GetRun(), request.GetRevision())
	if err != nil {
		return nil, err
	}
	in := machine.Restore{
		Correction: correctionOf(ctx, request),
		Revision:   request.GetRevision(),
		Then:       then,
	}
	run, err := c.Runs.Apply(ctx, request.GetRunId(), onBehalf(ctx, in))
	if err != nil {
		return nil, err
	}
	return &pb.RestoreRevisionResponse{Run: run}, c.Presenter.Present(ctx, run)
}

// GetFile implements RunService.
func (c Corrections) GetFile(ctx context.Context, request *pb.GetFileRequest) (*pb.GetFileResponse, error) {
	record, _, err := c.Runs.Load(ctx, request.GetRunId())
	if err != nil {
		return nil, err
	}
	run := record.GetRun()
	switch {
	case run.GetDiff() == nil:
		return nil, refusal.Precondition("run %s has no work to read yet", run.GetId())
	case request.GetTree() != "" && request.GetTree() != run.GetDiff().GetTree():
		return nil, refusal.Precondition("run %s has changed since it was read; read it again", run.GetId())
	}
	done, err := c.Quotas.AwaitTransfer(ctx, run.GetTenant())
	if err != nil {
		return nil, err
	}
	defer done()
	file, err := c.Files.ReadFile(ctx, record, request.GetPath())
	return &pb.GetFileResponse{Exists: file != nil, Content: file.GetContent()}, err
}
