package batch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/telemetry"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// A Scheduler says which batches this gateway moves along, and removes them in time.
type Scheduler struct {
	Starter Starter
	// Lasting is set for a server. A command that hosts the gateway for a moment starts only the tasks of a batch that is attended now.
	Lasting bool
	Log     *slog.Logger

	mu sync.Mutex
	// attendants counts, for each batch, those who stand by it at this gateway.
	attendants map[string]int
}

// Serve sees to stored submissions until ctx ends.
func (sc *Scheduler) Serve(ctx context.Context) { sc.Starter.Reader.Logs.Serve(ctx, sc.handle) }

// handBackTime is how long a gateway that is no server keeps a server's batch from others.
const handBackTime = 5 * time.Second

func (sc *Scheduler) handle(ctx context.Context, id string, sequence uint64) (again time.Duration, err error) {
	logs := sc.Starter.Reader.Logs
	if err := sc.Starter.Writer.removeBefore(ctx, id, sequence); err != nil {
		return 0, err
	}
	log, err := logs.Load(ctx, id)
	if err != nil || log.First != sequence {
		return 0, err
	}
	submission := log.Submission()
	switch {
	case readLog(log.Entries).End != nil || submission.GetSettings().GetAttended():
		return sc.removeIfDue(ctx, log)
	case !sc.Lasting:
		return handBackTime, nil
	}
	if err := sc.Starter.drive(ctx, id, submission.GetId()); err != nil {
		return 0, err
	}
	return sc.handle(ctx, id, sequence)
}

// removeIfDue removes a batch once its retention has passed since its last entry, and all its runs are gone.
func (sc *Scheduler) removeIfDue(ctx context.Context, log store.BatchLog) (again time.Duration, err error) {
	submission := log.Submission()
	retention := submission.GetRetention().AsDuration()
	if retention == 0 {
		return 0, nil
	}
	left := retention - time.Since(log.Newest().GetTime().AsTime())
	if left > 0 {
		return left, nil
	}
	kept, err := sc.Starter.Reader.list(ctx, submission.GetSubmitter().GetTenant(), submission.GetName())
	if err != nil || len(kept) > 0 || sc.isAttended(log.ID) {
		return min(retention, time.Hour), err
	}
	return 0, sc.Starter.Writer.removeBefore(ctx, log.ID, log.Last+1)
}

// Attend has a caller stand by a batch until leave is called.
func (sc *Scheduler) Attend(ctx context.Context, caller access.Caller, id string) (leave func(), err error) {
	err = sc.renew(ctx, caller, id)
	for errors.Is(err, store.ErrConflict) {
		err = sc.renew(ctx, caller, id)
	}
	if err != nil {
		return nil, err
	}
	sc.addAttendants(id, 1)
	ctx, stop := context.WithCancel(ctx)
	var driving sync.WaitGroup
	driving.Go(func() {
		defer telemetry.Recover(sc.Log.With("batch", id), func() {})
		complain := telemetry.Complaint(sc.Log.With("batch", id), "cannot move a batch along; trying again")
		for ctx.Err() == nil {
			err := sc.driveIfAttended(ctx, id)
			if ctx.Err() == nil {
				complain(err)
			}
			_ = bus.Sleep(ctx, time.Second)
		}
	})
	return func() {
		stop()
		driving.Wait()
		sc.addAttendants(id, -1)
	}, nil
}

func (sc *Scheduler) driveIfAttended(ctx context.Context, id string) error {
	entry, err := sc.Starter.Reader.Logs.Submitted(ctx, id)
	if err != nil || !entry.GetSubmission().GetSettings().GetAttended() {
		return err
	}
	return sc.Starter.drive(ctx, id, entry.GetSubmission().GetId())
}

// renew lets a batch go on until a later OIDC token of its submitter expires, if that has all the roles of the first.
func (sc *Scheduler) renew(ctx context.Context, caller access.Caller, id string) error {
	log, err := sc.Starter.Reader.Logs.Load(ctx, id)
	if err != nil {
		return err
	}
	submitter, expiry := log.Submission().GetSubmitter(), readLog(log.Entries).Expiry
	lacksRole := slices.ContainsFunc(submitter.GetRoles(), func(role pb.Role) bool { return !caller.Has(role) })
	if expiry == nil || !caller.Expiry.After(expiry.AsTime()) || caller.Name != submitter.GetName() || lacksRole {
		return nil
	}
	renewal := &storev1.BatchEntry_Renewal{Renewal: timestamppb.New(caller.Expiry)}
	return sc.Starter.Writer.append(ctx, log, &storev1.BatchEntry{Body: renewal})
}

func (sc *Scheduler) addAttendants(id string, n int) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if sc.attendants == nil {
		sc.attendants = map[string]int{}
	}
	sc.attendants[id] += n
	if sc.attendants[id] == 0 {
		delete(sc.attendants, id)
	}
}

func (sc *Scheduler) isAttended(id string) bool {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	return sc.attendants[id] > 0
}

func (sc *Scheduler) report(s *snapshot) Report {
	paused := !sc.Lasting
	if s.Submission.GetSettings().GetAttended() {
		paused = !sc.isAttended(s.log.ID)
	}
	return s.Report(time.Now(), paused)
}

// Get says where a batch stands.
func (sc *Scheduler) Get(ctx context.Context, id string) (Report, error) {
	s, err := sc.Starter.Reader.read(ctx, id, nil)
	if err != nil {
		return Report{}, err
	}
	return sc.report(s), nil
}

// Watch gives send the batch whenever it may have changed, until it has ended.
func (sc *Scheduler) Watch(ctx context.Context, id string, send func(Report) error) error {
	return sc.Starter.Reader.follow(ctx, id, func(s *snapshot) (pace, error) {
		report := sc.report(s)
		if report.Batch.GetState() == pb.BatchState_BATCH_STATE_ENDED {
			return never, send(report)
		}
		return onChange, send(report)
	})
}
