package batch

import (
	"context"
	"errors"
	"math"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// ErrNoBatch is the answer for an unknown name, and for another tenant's batch.
var ErrNoBatch = status.Error(codes.NotFound, "there is no batch with that name; `greenlight batches` shows them")

// Blobs holds the tasks of submissions, and the first states of runs.
type Blobs interface {
	PutMessage(ctx context.Context, scope string, m proto.Message) (*pb.Blob, error)
	GetMessage(context.Context, *pb.Blob, proto.Message) error
	ChargeSource(ctx context.Context, tenant string, archive *pb.Blob) error
	Release(ctx context.Context, scope, holder string) error
}

// A Reader gives the state of batches.
type Reader struct {
	Logs  *store.Batches
	Index *store.Index
	Runs  *store.Runs
	Blobs Blobs
}

// A snapshot is a state, with what it was made from.
type snapshot struct {
	*State
	log      store.BatchLog
	manifest *storev1.BatchManifest
	// settled holds the cancelled runs that are known to have all their spending counted.
	settled map[string]*pb.Run
}

// read gives a batch as it stands. It takes from the snapshot before, if there is one, what cannot have changed.
func (r Reader) read(ctx context.Context, id string, before *snapshot) (*snapshot, error) {
	log, err := r.Logs.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	submission := log.Submission()
	if submission == nil {
		return nil, ErrNoBatch
	}
	s := &snapshot{log: log, manifest: new(storev1.BatchManifest), settled: map[string]*pb.Run{}}
	if before != nil && before.log.First == log.First {
		s.manifest, s.settled = before.manifest, before.settled
	} else if err := r.Blobs.GetMessage(ctx, submission.GetManifest(), s.manifest); err != nil {
		return nil, err
	}
	listed, err := r.list(ctx, submission.GetSubmitter().GetTenant(), submission.GetName())
	if err != nil {
		return nil, err
	}
	members := make([]Member, len(listed))
	for i, run := range listed {
		members[i], err = r.member(ctx, run, s.settled)
		if err != nil {
			return nil, err
		}
	}
	s.State = NewState(log.Entries, s.manifest, members)
	return s, nil
}

// list gives all runs that carry a batch's name, newest first.
func (r Reader) list(ctx context.Context, tenant, name string) ([]*pb.Run, error) {
	query := store.Query{Sees: only(tenant), Labels: map[string]string{runs.BatchLabel: name}, PageSize: math.MaxInt}
	listed, _, err := r.Index.List(ctx, query)
	return listed, err
}

func only(tenant string) func(string) bool {
	return func(other string) bool { return other == tenant }
}

// member reads a cancelled run in full. What its job spent is counted a moment after the cancel, which the short form does not tell.
func (r Reader) member(ctx context.Context, run *pb.Run, settled map[string]*pb.Run) (Member, error) {
	if run.GetState() != pb.RunState_RUN_STATE_CANCELLED {
		return Member{Run: run}, nil
	}
	if known := settled[run.GetId()]; known != nil {
		return Member{Run: known}, nil
	}
	record, _, err := r.Runs.Load(ctx, run.GetId())
	if errors.Is(err, store.ErrNotFound) { // only a settled run is removed
		return Member{Run: run}, nil
	}
	if err != nil {
		return Member{}, err
	}
	whole := record.GetRun()
	run.Usage, run.UpdateTime, run.RemoveTime = whole.GetUsage(), whole.GetUpdateTime(), whole.GetRemoveTime()
	if len(record.GetCancelled()) > 0 {
		run.Spec.Limits = whole.GetSpec().GetLimits()
		return Member{Run: run, Settling: true}, nil
	}
	settled[run.GetId()] = run
	return Member{Run: run}, nil
}
