package batch

import (
	"cmp"
	"context"
	"errors"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// A Stopper ends batches early.
type Stopper struct {
	Reader Reader
	Writer Writer
}

// Stop lets no more tasks start. Once it has returned, every run that the submission will ever have exists.
func (st Stopper) Stop(ctx context.Context, caller access.Caller, id string, request *pb.StopBatchRequest) error {
	s, err := st.appendStop(ctx, caller, id, request)
	for errors.Is(err, store.ErrConflict) {
		s, err = st.appendStop(ctx, caller, id, request)
	}
	if err != nil {
		return err
	}
	if err := st.Writer.releaseSources(ctx, s.Submission.GetId(), s.manifest.GetTasks()); err != nil {
		return err
	}
	if !request.GetCancelRuns() {
		return nil
	}
	return st.cancelRuns(ctx, caller, s.Submission, request.GetMessage())
}

func (st Stopper) appendStop(ctx context.Context, caller access.Caller, id string, request *pb.StopBatchRequest) (*snapshot, error) {
	s, err := st.Reader.read(ctx, id, nil)
	switch {
	case err != nil:
		return nil, err
	case !mayStop(caller, s.Submission):
		const text = "to stop another's batch needs the role approver, which %s lacks"
		return nil, refusal.New(pb.ErrorReason_ERROR_REASON_ROLE, text, caller.Actor)
	case request.GetSubmissionId() != "" && request.GetSubmissionId() != s.Submission.GetId():
		return nil, refusal.Precondition("the batch has been submitted again since it was read")
	case s.Stop != nil || s.End != nil:
		return s, nil
	}
	reason := cmp.Or(request.GetMessage(), "the batch was stopped by "+caller.Actor)
	return s, st.Writer.append(ctx, s.log, stopEntry(reason))
}

func (st Stopper) cancelRuns(ctx context.Context, caller access.Caller, submission *storev1.BatchSubmission, reason string) error {
	listed, err := st.Reader.list(ctx, submission.GetSubmitter().GetTenant(), submission.GetName())
	if err != nil {
		return err
	}
	for _, run := range listed {
		mayCancel := caller.Has(pb.Role_ROLE_APPROVER) || caller.Submitted(run)
		if runs.Final(run) || !mayCancel {
			continue
		}
		_, err := st.Writer.Runs.Apply(ctx, run.GetId(), machine.Cancel{Reason: cmp.Or(reason, "cancelled with its batch")})
		_, endedMeanwhile := errors.AsType[*machine.StateError](err)
		if err != nil && !endedMeanwhile {
			return err
		}
	}
	return nil
}
