package batches

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/batch"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/start"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/source"
)

// partBytes keeps a message of the submission well under the 4 MiB that a gateway takes.
const partBytes = 1 << 20

// submit uploads the sources, and hands the tasks to the gateway. If there is no room for them, they stay not started.
func (b *batcher) submit(ctx context.Context, atWork bool) error {
	hasWork := atWork || len(b.Pending()) > 0
	if hasWork {
		if err := b.client.CanWork(); err != nil {
			return err
		}
	}
	tasks, err := b.prepare(ctx)
	if err != nil || len(tasks) == 0 {
		return err
	}
	err = client.WithRetries(ctx, func() error { return b.send(ctx, tasks) })
	switch {
	case client.RefusedFor(err, pb.ErrorReason_ERROR_REASON_STORED_BYTES):
		for _, task := range b.Pending() {
			task.Note = client.Message(err)
		}
		return nil
	case !hasWork && client.RefusedFor(err, pb.ErrorReason_ERROR_REASON_ROLE): // a viewer may read the results
		return nil
	case err != nil:
		return explain(err)
	}
	sent := map[string]bool{}
	for _, task := range tasks {
		sent[task.GetId()] = true
	}
	b.submitted = map[string]*batch.Task{}
	for _, task := range b.Tasks {
		if sent[task.ID] {
			b.submitted[task.ID] = task
		}
	}
	return nil
}

func explain(err error) error {
	if status.Code(err) == codes.Unimplemented {
		return errors.New("the gateway is of an earlier release, which keeps no batches; upgrade it, or use that release's client")
	}
	return err
}

// prepare gives the tasks as the gateway takes them. One whose source cannot be sent is left out, with a note.
func (b *batcher) prepare(ctx context.Context) (tasks []*pb.BatchTask, err error) {
	uploads := map[revision]*pb.Upload{}
	var noRoom error
	for _, task := range b.Tasks {
		whole := &pb.BatchTask{Id: task.ID, Digest: task.Digest(), ReplacesRunId: task.Replaces}
		if task.Run != nil {
			tasks = append(tasks, whole)
			continue
		}
		err := noRoom // tasks start in order, so none overtakes one that there was no room for
		if err == nil {
			err = b.attach(ctx, whole, task, uploads)
		}
		code := status.Code(err)
		switch {
		case err == nil:
			tasks = append(tasks, whole)
			continue
		case ctx.Err() != nil, client.IsTransient(err), code == codes.Unauthenticated, code == codes.Unimplemented,
			client.RefusedFor(err, pb.ErrorReason_ERROR_REASON_ROLE, pb.ErrorReason_ERROR_REASON_STORAGE_FULL):
			return nil, explain(err)
		case client.RefusedFor(err, pb.ErrorReason_ERROR_REASON_STORED_BYTES):
			noRoom = err
		default:
			task.Refused = true
		}
		task.Note = client.Message(err)
	}
	return tasks, nil
}

// attach gives a task its spec and its source. Tasks of one repository and revision share an upload.
func (b *batcher) attach(ctx context.Context, whole *pb.BatchTask, task *batch.Task, uploads map[revision]*pb.Upload) error {
	f := &start.Flags{Spec: proto.CloneOf(task.Spec), Repo: task.Repo, Source: source.Options{Ref: task.Ref}}
	whole.Spec = f.Spec
	from := revision{repo: task.Repo, ref: task.Ref}
	if uploads[from] != nil && f.Spec.GetPublish() == nil {
		whole.Source = &pb.BatchTask_Upload{Upload: uploads[from]}
		return nil
	}
	if f.Spec.GetPublish() != nil {
		proto.Merge(&f.Publish, f.Spec.GetPublish())
		f.Spec.Publish = &f.Publish
	}
	root, err := start.Locate(ctx, b.App, f)
	if err != nil {
		return err
	}
	if uploads[from] == nil {
		uploader := *b.client
		uploader.RunServiceClient = batchUploads{RunServiceClient: b.client.RunServiceClient, batches: b.batches}
		request := new(pb.CreateRunRequest)
		if err := start.AttachSource(ctx, b.App, &uploader, request, f, root); err != nil {
			return err
		}
		if request.GetRemote() != nil {
			whole.Source = &pb.BatchTask_Remote{Remote: request.GetRemote()}
			return nil
		}
		uploads[from] = request.GetUpload()
	}
	whole.Source = &pb.BatchTask_Upload{Upload: uploads[from]}
	return nil
}

// batchUploads sends sources to BatchService, which takes them from a tenant that is at its limit on active runs too.
type batchUploads struct {
	pb.RunServiceClient
	batches pb.BatchServiceClient
}

func (u batchUploads) UploadSource(ctx context.Context, options ...grpc.CallOption) (pb.RunService_UploadSourceClient, error) {
	return u.batches.UploadSource(ctx, options...)
}

func (b *batcher) send(ctx context.Context, tasks []*pb.BatchTask) error {
	stream, err := b.batches.SubmitBatch(ctx)
	if err != nil {
		return err
	}
	// With no server, a later command that hosts the services for its own sake must not spend on this batch.
	settings := &pb.BatchSettings{Jobs: b.jobs, Budget: &b.budget, Attended: !b.client.Holder().Lasting}
	part := &pb.SubmitBatchRequest{Name: b.Name, Settings: settings}
	size := 0
	for i, task := range tasks {
		part.Tasks = append(part.Tasks, task)
		size += proto.Size(task)
		if size < partBytes && i < len(tasks)-1 {
			continue
		}
		err := stream.Send(part)
		if errors.Is(err, io.EOF) {
			break // the reason comes with the response
		}
		if err != nil {
			return err
		}
		part, size = new(pb.SubmitBatchRequest), 0
	}
	response, err := stream.CloseAndRecv()
	if err != nil {
		return err
	}
	b.Status = response.GetBatch()
	return nil
}
