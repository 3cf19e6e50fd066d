package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/batch"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

const (
	// tasksPerMessage keeps a message under 4 MiB, even if every run has the longest labels and reason.
	tasksPerMessage  = 400
	defaultBatchPage = 50
)

// BatchService is the handlers of the service of that name.
type BatchService struct {
	pb.UnsafeBatchServiceServer
	Uploads
	Intake    batch.Intake
	Scheduler *batch.Scheduler
	Stopper   batch.Stopper
	Logs      *store.Batches
}

// SubmitBatch implements BatchService.
func (b BatchService) SubmitBatch(stream pb.BatchService_SubmitBatchServer) error {
	ctx := stream.Context()
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	draft, err := b.Intake.Begin(ctx, access.CallerOf(ctx), first.GetName(), first.GetSettings())
	if err != nil {
		return err
	}
	defer draft.Abandon(ctx)
	if err := receiveTasks(stream, first, draft); err != nil {
		return err
	}
	id, err := draft.Commit(ctx)
	if err != nil {
		return err
	}
	report, err := b.Scheduler.Get(ctx, id)
	if err != nil {
		return err
	}
	return stream.SendAndClose(&pb.SubmitBatchResponse{Batch: report.Batch})
}

func receiveTasks(stream pb.BatchService_SubmitBatchServer, part *pb.SubmitBatchRequest, draft *batch.Draft) (err error) {
	for err == nil {
		for _, task := range part.GetTasks() {
			if err := draft.Add(stream.Context(), task); err != nil {
				return err
			}
		}
		part, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

type batchRequest interface {
	GetName() string
	GetTenant() string
}

// batchID finds the batch that a request names, among those that the caller sees.
func batchID(ctx context.Context, request batchRequest) (string, error) {
	caller := access.CallerOf(ctx)
	tenant := cmp.Or(request.GetTenant(), caller.Tenant)
	if !caller.Sees(tenant) || strings.Contains(tenant, " ") {
		return "", batch.ErrNoBatch
	}
	return store.BatchID(tenant, request.GetName()), nil
}

// GetBatch implements BatchService.
func (b BatchService) GetBatch(ctx context.Context, request *pb.GetBatchRequest) (*pb.GetBatchResponse, error) {
	id, err := batchID(ctx, request)
	if err != nil {
		return nil, err
	}
	report, err := b.Scheduler.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	offset, _ := strconv.Atoi(request.GetPageToken()) // the field's rule leaves only a number, or nothing
	offset = min(offset, len(report.Tasks))
	end := min(offset+int(cmp.Or(request.GetPageSize(), tasksPerMessage)), len(report.Tasks))
	response := &pb.GetBatchResponse{Batch: report.Batch, Tasks: report.Tasks[offset:end]}
	if end < len(report.Tasks) {
		response.NextPageToken = strconv.Itoa(end)
	}
	return response, nil
}

// ListBatches implements BatchService.
func (b BatchService) ListBatches(ctx context.Context, request *pb.ListBatchesRequest) (*pb.ListBatchesResponse, error) {
	all, err := b.Logs.Newest(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b *storev1.BatchEntry) int { return strings.Compare(batchSortKey(b), batchSortKey(a)) })
	response := new(pb.ListBatchesResponse)
	for _, entry := range all {
		submission := entry.GetSubmission()
		tenant := submission.GetSubmitter().GetTenant()
		onEarlierPage := request.GetPageToken() != "" && batchSortKey(entry) > request.GetPageToken()
		if onEarlierPage || !access.CallerOf(ctx).Sees(tenant) {
			continue
		}
		if len(response.GetBatches()) == int(cmp.Or(request.GetPageSize(), defaultBatchPage)) {
			response.NextPageToken = batchSortKey(entry)
			break
		}
		report, err := b.Scheduler.Get(ctx, store.BatchID(tenant, submission.GetName()))
		if errors.Is(err, batch.ErrNoBatch) || errors.Is(err, store.ErrNotFound) { // it is being removed
			continue
		}
		if err != nil {
			return nil, err
		}
		response.Batches = append(response.Batches, report.Batch)
	}
	return response, nil
}

func batchSortKey(entry *storev1.BatchEntry) string {
	return fmt.Sprintf("%020d%s", entry.GetTime().AsTime().UnixNano(), entry.GetSubmission().GetId())
}

// WatchBatch implements BatchService.
func (b BatchService) WatchBatch(request *pb.WatchBatchRequest, stream pb.BatchService_WatchBatchServer) error {
	ctx := stream.Context()
	id, err := batchID(ctx, request)
	if err != nil {
		return err
	}
	if request.GetAttend() {
		caller := access.CallerOf(ctx)
		if !caller.Has(pb.Role_ROLE_SUBMITTER) {
			return refusal.New(pb.ErrorReason_ERROR_REASON_ROLE, "to attend a batch needs the role submitter, which %s lacks", caller.Actor)
		}
		leave, err := b.Scheduler.Attend(ctx, caller, id)
		if err != nil {
			return err
		}
		defer leave()
	}
	var sent batch.Report
	return b.Scheduler.Watch(ctx, id, func(report batch.Report) error {
		changed := changedTasks(sent, report)
		if len(changed) == 0 && proto.Equal(sent.Batch, report.Batch) {
			return nil
		}
		sent = report
		for len(changed) > tasksPerMessage {
			if err := stream.Send(&pb.WatchBatchResponse{Tasks: changed[:tasksPerMessage]}); err != nil {
				return err
			}
			changed = changed[tasksPerMessage:]
		}
		return stream.Send(&pb.WatchBatchResponse{Tasks: changed, Batch: report.Batch})
	})
}

func changedTasks(before, after batch.Report) (changed []*pb.BatchTaskStatus) {
	if before.Batch.GetSubmissionId() != after.Batch.GetSubmissionId() {
		return after.Tasks
	}
	for i, task := range after.Tasks {
		if !proto.Equal(task, before.Tasks[i]) {
			changed = append(changed, task)
		}
	}
	return changed
}

// StopBatch implements BatchService.
func (b BatchService) StopBatch(ctx context.Context, request *pb.StopBatchRequest) (*pb.StopBatchResponse, error) {
	id, err := batchID(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := b.Stopper.Stop(ctx, access.CallerOf(ctx), id, request); err != nil {
		return nil, err
	}
	report, err := b.Scheduler.Get(ctx, id)
	return &pb.StopBatchResponse{Batch: report.Batch}, err
}
