package upkeep

import (
	"context"
	"errors"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

const (
	// noticePatience is how long after its event a notice is still tried.
	noticePatience = 24 * time.Hour
	// The wait between two tries is the notice's age, within these bounds.
	shortestNoticeWait = time.Second
	longestNoticeWait  = time.Hour
)

// Notices calls the webhook for each run that waits or has ended.
type Notices struct {
	Timer   *Timer
	Webhook Webhook
	Runs    interface {
		LoadAt(ctx context.Context, id string, sequence uint64) (*pb.Record, error)
	}
	Presenter interface {
		Present(context.Context, *pb.Run) error
	}
}

// Schedule is the store.IdleHook that queues a notice.
func (n Notices) Schedule(ctx context.Context, record *pb.Record, sequence uint64) error {
	run := record.GetRun()
	if age(run) >= noticePatience {
		return nil
	}
	return n.Timer.Set(ctx, &workerv1.Timer{
		Id:   stateID(run, sequence),
		Task: &workerv1.Timer_Notice{Notice: &workerv1.Notice{RunId: run.GetId(), Sequence: sequence}},
	})
}

// Fire is the Handler of KindNotice. It makes one try.
func (n Notices) Fire(ctx context.Context, timer *workerv1.Timer) error {
	notice := timer.GetNotice()
	record, err := n.Runs.LoadAt(ctx, notice.GetRunId(), notice.GetSequence())
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	run := record.GetRun()
	err = n.Presenter.Present(ctx, run)
	if err == nil {
		err = n.Webhook.post(ctx, run)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrNotFound) || age(run) >= noticePatience:
		return GiveUp(err)
	}
	return Retry(min(max(age(run), shortestNoticeWait), longestNoticeWait), err)
}

func age(run *pb.Run) time.Duration { return time.Since(run.GetUpdateTime().AsTime()) }
