package batch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/quota"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

const (
	maxTasks = 10_000
	// maxOwnLabels leaves room for the batch's three.
	maxOwnLabels = 13
	// pageBytes is about how much is read to start one task.
	pageBytes = 256 << 10
)

// An Intake takes in submissions.
type Intake struct {
	Reader Reader
	Writer Writer
	Quotas *quota.Keeper
	Holds  interface {
		// Hold keeps a scope for an hour, and then for as long as holder is a batch's newest submission.
		Hold(ctx context.Context, archive *pb.Blob, holder string) error
	}
	Uploads interface {
		// HoldUpload gives the scope of a tenant's upload, once holder holds it.
		HoldUpload(ctx context.Context, tenant, upload, holder string) (scope string, err error)
		ReleaseUpload(ctx context.Context, tenant, upload string)
	}
	// Retention is how long a batch that is submitted now is kept after its last entry. Zero is for ever.
	Retention time.Duration
}

// A Draft is a submission whose tasks are still coming in. They are stored a page at a time, and count only after Commit.
type Draft struct {
	intake     Intake
	caller     access.Caller
	id         string
	submission *storev1.BatchSubmission
	manifest   storev1.BatchManifest
	// stored has the scope of the pages, and their size so far.
	stored *pb.Blob
	// page has the tasks that are not stored yet, and pageSize their size.
	page     []*pb.BatchTask
	pageSize int
	// existing has each task's newest run, and scopes the scope of each upload.
	existing map[string]*pb.Run
	scopes   map[string]string
	seen     map[string]bool
}

// Begin starts a submission.
func (in Intake) Begin(ctx context.Context, caller access.Caller, name string, settings *pb.BatchSettings) (*Draft, error) {
	if name == "" {
		return nil, refusal.Invalidf("the first message must give the batch a name")
	}
	listed, err := in.Reader.list(ctx, caller.Tenant, name)
	if err != nil {
		return nil, err
	}
	id := store.BatchID(caller.Tenant, name)
	submission := &storev1.BatchSubmission{
		Id:        store.NewSubmissionID(id),
		Name:      name,
		Submitter: submitterOf(caller),
		Settings:  settings,
		Retention: durationpb.New(in.Retention),
	}
	d := &Draft{
		intake:     in,
		caller:     caller,
		id:         id,
		submission: submission,
		stored:     &pb.Blob{Scope: "tasks-" + rand.Text()},
		existing:   runs.NewestByTask(listed),
		scopes:     map[string]string{},
		seen:       map[string]bool{},
	}
	return d, in.Holds.Hold(ctx, d.stored, submission.GetId())
}

// Add takes the next task, whose fields have been validated.
func (d *Draft) Add(ctx context.Context, task *pb.BatchTask) (err error) {
	limits := task.GetSpec().GetLimits()
	entry := &storev1.ManifestTask{
		Id:            task.GetId(),
		Digest:        cmp.Or(task.GetDigest(), digest(task.GetSpec().GetTask())),
		ReplacesRunId: task.GetReplacesRunId(),
		Limit:         &pb.Budget{Cost: limits.GetMaxCost(), Tokens: limits.GetMaxTokens()},
		Page:          uint32(len(d.manifest.GetPages())),
	}
	if err := d.check(task, entry.GetDigest()); err != nil {
		return err
	}
	d.seen[task.GetId()] = true
	d.manifest.Tasks = append(d.manifest.Tasks, entry)
	run := d.existing[task.GetId()]
	if run != nil && run.GetId() != task.GetReplacesRunId() {
		entry.RunId = run.GetId()
		return nil
	}
	entry.Source, err = d.hold(ctx, task.GetUpload().GetUploadId())
	if err != nil {
		return err
	}
	d.page = append(d.page, task)
	d.pageSize += proto.Size(task)
	if d.pageSize < pageBytes {
		return nil
	}
	return d.storePage(ctx)
}

func (d *Draft) check(task *pb.BatchTask, taskDigest string) error {
	id, labels := task.GetId(), task.GetSpec().GetLabels()
	run := d.existing[id]
	replaced := run != nil && run.GetId() == task.GetReplacesRunId()
	described := task.GetDigest() != "" || task.GetSpec() != nil
	switch {
	case len(d.seen) == maxTasks:
		return refusal.Invalidf("a batch has at most %d tasks; split it", maxTasks)
	case d.seen[id]:
		return refusal.Invalidf("two tasks have the id %q; give each an id of its own", id)
	case len(labels) > maxOwnLabels:
		return refusal.Invalidf("the task %q has %d labels, and may have %d beside the batch's", id, len(labels), maxOwnLabels)
	case slices.ContainsFunc(slices.Collect(maps.Keys(labels)), runs.IsBatchLabel):
		return refusal.Invalidf("the task %q has a label that is the batch's own; leave out `batch` and `batch.*`", id)
	case replaced && !runs.Retryable(run):
		return refusal.Precondition("the run %s of the task %q has not failed or been cancelled, so it cannot be replaced", run.GetId(), id)
	case run != nil && !replaced && described && run.GetSpec().GetLabels()[runs.DigestLabel] != taskDigest:
		const text = "the task %q was different when it started as run %s; put it back, give it a new id, or use another name"
		return refusal.Precondition(text, id, run.GetId())
	}
	return nil
}

func (d *Draft) hold(ctx context.Context, upload string) (scope string, err error) {
	if upload != "" && d.scopes[upload] == "" {
		d.scopes[upload], err = d.intake.Uploads.HoldUpload(ctx, d.caller.Tenant, upload, d.submission.GetId())
	}
	return d.scopes[upload], err
}

func (d *Draft) storePage(ctx context.Context) error {
	if len(d.page) == 0 {
		return nil
	}
	blob, err := d.put(ctx, &storev1.BatchPage{Tasks: d.page})
	d.manifest.Pages = append(d.manifest.Pages, blob)
	d.page, d.pageSize = nil, 0
	return err
}

// put stores a part of the submission, if the tenant has room for all that is stored so far.
func (d *Draft) put(ctx context.Context, part proto.Message) (blob *pb.Blob, err error) {
	d.stored.Size += uint64(proto.Size(part))
	err = d.intake.Quotas.AddSource(ctx, d.caller.Tenant, d.stored, func() error {
		blob, err = d.intake.Writer.Blobs.PutMessage(ctx, d.stored.GetScope(), part)
		return err
	})
	return blob, err
}

// Commit makes the submission the batch's newest, and gives the batch's id.
func (d *Draft) Commit(ctx context.Context) (id string, err error) {
	if len(d.manifest.GetTasks()) == 0 {
		return "", refusal.Invalidf("a batch needs at least one task")
	}
	if err := d.storePage(ctx); err != nil {
		return "", err
	}
	d.submission.Manifest, err = d.put(ctx, &d.manifest)
	if err != nil {
		return "", err
	}
	if err := d.intake.Writer.Blobs.ChargeSource(ctx, d.caller.Tenant, d.stored); err != nil {
		return "", err
	}
	err = d.append(ctx)
	for errors.Is(err, store.ErrConflict) {
		err = d.append(ctx)
	}
	if err != nil {
		return "", err
	}
	for upload := range d.scopes {
		d.intake.Uploads.ReleaseUpload(ctx, d.caller.Tenant, upload)
	}
	return d.id, nil
}

func (d *Draft) append(ctx context.Context) error {
	log, err := d.intake.Reader.Logs.Load(ctx, d.id)
	if err != nil {
		return err
	}
	before := log.Submission()
	if before != nil && !mayStop(d.caller, before) {
		s, err := d.intake.Reader.read(ctx, d.id, nil)
		if err != nil {
			return err
		}
		if !Decide(s.State, time.Now()).Exhausted {
			const text = "%s has tasks in that batch that are yet to start, and only an approver may replace them; use another name"
			return refusal.New(pb.ErrorReason_ERROR_REASON_ROLE, text, before.GetSubmitter().GetName())
		}
	}
	return d.intake.Writer.append(ctx, log, &storev1.BatchEntry{Body: &storev1.BatchEntry_Submission{Submission: d.submission}})
}

// Abandon frees what a submission that was never committed has stored. If it fails, the holds end in an hour.
func (d *Draft) Abandon(ctx context.Context) {
	if d.submission.GetManifest() != nil { // its entry may be stored, with the reply lost
		return
	}
	_ = d.intake.Writer.releaseSources(ctx, d.submission.GetId(), d.manifest.GetTasks())
	_ = d.intake.Writer.Blobs.Release(ctx, d.stored.GetScope(), d.submission.GetId())
}
