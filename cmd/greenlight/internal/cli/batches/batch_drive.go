package batches

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/batch"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/start"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/source"
)

const (
	// pollInterval is the shortest time between two looks at many runs.
	pollInterval = 250 * time.Millisecond
	// maxPollInterval is the longest.
	maxPollInterval = 5 * time.Second
	// quotaInterval is the time between two tries for a tenant that is at a limit.
	quotaInterval = 2 * time.Second
)

// A revision is the repository and the ref that a task starts from.
type revision struct{ repo, ref string }

// A driver starts a batch's tasks in their turn. Each decision rests on a fresh list of its runs, so a kill loses nothing.
type driver struct {
	*batcher
	progress ui.Progress
	// uploads holds the snapshot of each repository and revision, which its tasks share.
	uploads map[revision]*pb.Upload
	// closed holds the ended runs that need nothing more.
	closed map[string]bool
	// overQuota is set from a refusal until a run starts.
	overQuota, hasStarted bool
	// undelivered is why branches could not be imported.
	undelivered error
}

// drive goes on until no run is at work and no task can start.
func (d *driver) drive(ctx context.Context) error {
	d.progress.Show(&d.Batch)
	for {
		began := time.Now()
		if err := cmp.Or(d.client.Failed(), d.refresh(ctx)); err != nil {
			return err
		}
		pause := min(max(pollInterval, 10*time.Since(began)), maxPollInterval) // a slow list is asked for less often
		if err := d.collect(ctx); err != nil {
			return err
		}
		d.progress.Show(&d.Batch)
		pending := d.Pending()
		atWork := d.AtWork()
		if len(pending)+atWork == 0 {
			return nil
		}
		if err := d.client.CanWork(); err != nil {
			return err
		}
		if len(pending) > 0 && atWork < int(d.jobs) {
			wait, shortage, err := d.advance(ctx, pending[0])
			if err != nil || shortage != "" && atWork == 0 {
				for _, task := range pending {
					task.Note = shortage
				}
				return err
			}
			if shortage == "" {
				pause = wait
			}
		}
		if err := bus.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (d *driver) refresh(ctx context.Context) error {
	request := &pb.ListRunsRequest{Labels: map[string]string{batch.NameLabel: d.Name}, OwnTenant: true}
	listed, err := d.client.List(ctx, request, 0)
	if err != nil {
		return err
	}
	// What a cancelled job spent is counted a moment later, and the run's events end when it has been.
	uncounted := slices.DeleteFunc(slices.Clone(listed.GetRuns()), func(run *pb.Run) bool {
		return run.GetState() != pb.RunState_RUN_STATE_CANCELLED || d.closed[run.GetId()]
	})
	for _, run := range uncounted {
		err := client.WithRetries(ctx, func() error { return d.client.Drain(ctx, run.GetId()) })
		d.closed[run.GetId()] = true
		if err != nil {
			return err
		}
	}
	if len(uncounted) > 0 {
		return d.refresh(ctx)
	}
	d.Update(listed.GetRuns())
	return nil
}

// collect reads the result of each run that has succeeded, and imports its branch.
func (d *driver) collect(ctx context.Context) error {
	for _, task := range d.Tasks {
		id := task.Run.GetId()
		if task.Run.GetState() != pb.RunState_RUN_STATE_SUCCEEDED || d.closed[id] {
			continue
		}
		response, err := d.client.GetRun(ctx, &pb.GetRunRequest{RunId: id})
		if err != nil {
			return err
		}
		run := response.GetRun()
		d.closed[id] = true
		task.Note = ui.Delivered(run)
		if run.GetBranch() != "" && !source.IsURL(task.Repo) && !checkout.IsImported(ctx, run) {
			d.undelivered = errors.Join(d.undelivered, checkout.ImportIfLocal(ctx, d.App, d.client, run))
		}
	}
	return nil
}

// advance tries to start a task. It says how long to wait before the next try, or what is lacking until another run ends.
func (d *driver) advance(ctx context.Context, task *batch.Task) (wait time.Duration, shortage string, err error) {
	limit, shortage := d.Allot(task)
	if shortage != "" {
		return 0, shortage, nil
	}
	hopeless := false
	if d.overQuota { // asked first: if none is at work and the start still fails, only a person can make room
		working, err := d.client.List(ctx, &pb.ListRunsRequest{States: app.StateNames()["working"], OwnTenant: true}, 1)
		if err != nil {
			return 0, "", err
		}
		hopeless = len(working.GetRuns()) == 0
	}
	err = d.start(ctx, task, limit)
	d.overQuota = client.RefusedFor(err, pb.ErrorReason_ERROR_REASON_ACTIVE_RUNS)
	code := status.Code(err)
	switch {
	case err == nil:
	case d.overQuota && hopeless, client.RefusedFor(err, pb.ErrorReason_ERROR_REASON_STORED_BYTES):
		return 0, status.Convert(err).Message(), nil
	case d.overQuota || client.RefusedFor(err, pb.ErrorReason_ERROR_REASON_REQUEST_RATE):
		return quotaInterval, "", nil
	case ctx.Err() != nil, code == codes.Unavailable, code == codes.Unauthenticated,
		client.RefusedFor(err, pb.ErrorReason_ERROR_REASON_ROLE, pb.ErrorReason_ERROR_REASON_STORAGE_FULL):
		return 0, "", err
	default: // if a second batcher has taken the key, the next list has its run
		task.Refused = true
		task.Note = status.Convert(err).Message()
	}
	return 0, "", nil
}

func (d *driver) start(ctx context.Context, task *batch.Task, limit batch.Amount) error {
	f := &start.Flags{Spec: proto.CloneOf(task.Spec), Repo: task.Repo, Source: source.Options{Ref: task.Ref}}
	f.Spec.Limits.MaxCost, f.Spec.Limits.MaxTokens = limit.Cost, limit.Tokens
	if f.Spec.GetPublish() != nil {
		proto.Merge(&f.Publish, f.Spec.GetPublish())
		f.Spec.Publish = &f.Publish
	}
	root, err := start.Locate(ctx, d.App, f)
	if err != nil {
		return err
	}
	request := &pb.CreateRunRequest{Spec: f.Spec, IdempotencyKey: d.Key(task)}
	from := revision{repo: task.Repo, ref: task.Ref}
	shared := d.uploads[from]
	request.Source = &pb.CreateRunRequest_Upload{Upload: shared}
	if shared == nil {
		if err := start.AttachSource(ctx, d.App, d.client, request, f, root); err != nil {
			return err
		}
	}
	created, err := start.CreateRun(ctx, d.App, d.client, request)
	delete(d.uploads, from)
	if status.Code(err) == codes.InvalidArgument && shared != nil { // the upload may have gone with the runs that held it
		return d.start(ctx, task, limit)
	}
	d.uploads[from] = request.GetUpload()
	if err != nil {
		return err
	}
	task.Run = created.GetRun()
	if !d.hasStarted {
		d.hasStarted = true
		follow.TellLowered(d.App, f.Spec, task.Run)
	}
	return nil
}
