package delivery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

const (
	// pushWait is how long a push waits for its turn in a slot. After that it is parked, and holds none.
	pushWait = time.Second
	// A job that waits on a git host says so after firstNote, and then at each noteInterval.
	firstNote    = 5 * time.Second
	noteInterval = 30 * time.Second
)

// A BlobReader reads what is stored.
type BlobReader interface {
	Get(context.Context, *pb.Blob, io.Writer) error
}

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

// Publish does the job of that name. Whatever fails, the commit is kept.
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
	work.Journal.Note(ctx, "pushing to "+address, true)
	stopNotes := noteWaiting(ctx, work, address)
	defer stopNotes()
	delivery := proto.CloneOf(run.GetDelivery())
	err = p.push(pushing, run)
	if err == nil && run.GetSpec().GetPublish().GetPullRequest() {
		delivery.PullRequestUrl, err = p.openPullRequest(pushing, run)
	}
	if err != nil && pushing.Err() != nil {
		return nil, queue.Stop(pb.Cause_CAUSE_PUBLISH, "the git host did not finish within %s", transferTime)
	}
	if err != nil {
		return nil, err
	}
	delivery.Pushed = true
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

func (p *Publisher) openPullRequest(ctx context.Context, run *pb.Run) (string, error) {
	hosts := p.remotes.hosts
	failed := func(err error) error {
		return queue.Stop(pb.Cause_CAUSE_PUBLISH, "the branch is pushed, but the pull request failed: %v", hosts.Explain(err))
	}
	publish := run.GetSpec().GetPublish()
	hosted, err := hosts.Find(publish.GetUrl())
	if err != nil {
		return "", failed(err)
	}
	hosted.Timeout = p.remotes.timeout
	url, err := hosted.Open(ctx, forge.PullRequest{
		Head:   run.GetBranch(),
		Commit: run.GetDelivery().GetCommit(),
		Base:   publish.GetBase(),
		Title:  report.Title(run),
		Body:   report.PullRequest(run),
	})
	if err != nil {
		return "", failed(err)
	}
	return url, nil
}

// push stops the run for what the git host does. A failure on this side is tried again.
func (p *Publisher) push(ctx context.Context, run *pb.Run) error {
	address := run.GetSpec().GetPublish().GetUrl()
	branch, commit := run.GetBranch(), run.GetDelivery().GetCommit()
	found, err := p.remotes.branches(ctx, address, branch)
	switch {
	case err != nil:
		return p.pushFailed(err)
	case found.tips[branch] == commit: // an earlier try got this far
		return nil
	case found.tips[branch] != "":
		const text = "%s has got a branch %s since the run began, and Greenlight never pushes to one that exists"
		return p.pushFailed(fmt.Errorf(text, address, branch))
	}

	base, err := p.sources.Open(ctx, run.GetSource().GetArchive())
	if err != nil {
		return err
	}
	defer base.Close()
	repo, remove, err := openRepository(ctx, base)
	if err != nil {
		return err
	}
	defer remove()
	if err := p.unbundle(ctx, repo, run); err != nil {
		return err
	}

	// With this machine's git configuration, for its credentials.
	pusher := git.Repo{Dir: repo.Dir}.With(p.remotes.env()...).With("GIT_DIR=" + repo.Dir)
	// A lease on nothing forces nothing: it makes the host refuse if the branch exists, where a plain push would move it forward.
	ref := "refs/heads/" + branch
	onlyIfNew := "--force-with-lease=" + ref + ":"
	_, err = pusher.Run(ctx, "-c", "push.negotiate=true", "push", "--quiet", onlyIfNew, "--", address, commit+":"+ref)
	if err == nil {
		return nil
	}
	found, _ = p.remotes.branches(ctx, address, branch)
	if found.tips[branch] == commit { // the git of a gateway that has died was quicker
		return nil
	}
	return p.pushFailed(err)
}

func (p *Publisher) pushFailed(err error) error {
	explained := p.remotes.hosts.Explain(err)
	if bus.Full(err) {
		return explained
	}
	return queue.Stop(pb.Cause_CAUSE_PUBLISH, "the push failed: %v", explained)
}

// unbundle adds a run's delivered commit to the repository of its source.
func (p *Publisher) unbundle(ctx context.Context, repo repository, run *pb.Run) error {
	bundle, err := os.Create(filepath.Join(repo.Dir, "bundle"))
	if err != nil {
		return err
	}
	err = p.blobs.Get(ctx, run.GetDelivery().GetBundle(), bundle)
	err = errors.Join(err, bundle.Close())
	if err != nil {
		return err
	}
	// From 2.40, git wants every object behind a bundle unless a ref holds them, and a partial clone lacks some.
	if _, err := repo.Run(ctx, "update-ref", "refs/greenlight/base", run.GetSource().GetBase()); err != nil {
		return err
	}
	_, err = repo.Run(ctx, "bundle", "unbundle", bundle.Name())
	return err
}
