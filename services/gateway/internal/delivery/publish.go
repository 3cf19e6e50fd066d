package delivery

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

const (
	// pushWait is how long a push waits for its turn in a slot. After that it is parked, and holds none.
	pushWait = time.Second
	// A job that waits on a git host says so after firstNote, and then at each noteInterval.
	firstNote    = 5 * time.Second
	noteInterval = 30 * time.Second
)

// A Publisher pushes delivered commits, and opens their pull requests.
type Publisher struct {
	remotes *Remotes
	sources tree.Cache
	blobs   BlobReader
	pushes  *turns
}

// NewPublisher returns one.
func NewPublisher(remotes *Remotes, sources tree.Cache, blobs BlobReader) *Publisher {
	return &Publisher{remotes: remotes, sources: sources, blobs: blobs, pushes: newTurns(pushesPerTenant)}
}

// Publish does the job of that name, or that of proposing a draft. Whatever fails, the commit is kept.
func (p *Publisher) Publish(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	run := work.Run()
	address := run.GetSpec().GetPublish().GetUrl()
	waiting, stopWaiting := context.WithTimeout(ctx, pushWait)
	defer stopWaiting()
	done, err := p.pushes.take(waiting, run.GetTenant(), address)
	if err != nil {
		return nil, queue.Park(0, fmt.Errorf("its tenant has as many pushes under way as it may, to %s or in all", address))
	}
	defer done()

	pushing, stop := context.WithTimeout(ctx, transferTime)
	defer stop()
	send, note := p.sendApproved, "pushing to "
	if work.Job().GetKind() == pb.JobKind_JOB_KIND_PROPOSE {
		send, note = p.sendDraft, "pushing an unapproved draft to "
	}
	work.Journal.Note(ctx, note+address, true)
	stopNotes := noteWaiting(ctx, work, address)
	defer stopNotes()
	result, err := send(pushing, run)
	if err != nil && pushing.Err() != nil {
		return nil, queue.Stop(pb.Cause_CAUSE_PUBLISH, "the git host did not finish within %s", transferTime)
	}
	limit := p.remotes.rateLimit(run)
	if err != nil && limit != nil {
		return nil, queue.Park(time.Until(limit.Until), limit)
	}
	return result, err
}

func (p *Publisher) sendApproved(ctx context.Context, run *pb.Run) (*pb.JobResult, error) {
	push := p.push
	if runs.DraftTip(run) != "" {
		push = p.pushOverDraft
	}
	if err := push(ctx, run); err != nil {
		return nil, err
	}
	delivery := proto.CloneOf(run.GetDelivery())
	delivery.Pushed = true
	if run.GetSpec().GetPublish().GetPullRequest() {
		url, err := p.announce(ctx, run)
		if err != nil {
			return nil, err
		}
		delivery.PullRequestUrl = url
	}
	return &pb.JobResult{Value: &pb.JobResult_Delivery{Delivery: delivery}}, nil
}

// noteWaiting tells a job's watchers now and then that it still waits for a remote. No note follows stop.
func noteWaiting(ctx context.Context, work *queue.Work, address string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var noting sync.WaitGroup
	noting.Go(func() {
		start := time.Now()
		wait := firstNote
		for bus.Sleep(ctx, wait) == nil {
			waited := time.Since(start).Round(time.Second)
			work.Journal.Note(ctx, fmt.Sprintf("still waiting for %s, after %s", address, waited), true)
			wait = noteInterval
		}
	})
	return func() {
		cancel()
		noting.Wait()
	}
}
