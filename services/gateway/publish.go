package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway/forge"
)

const (
	// pushWait is how long a push waits for its turn in a slot. After that it is parked, and holds none.
	pushWait = time.Second
	// A job that waits on a git host says so after firstNote, and then at each noteInterval.
	firstNote, noteInterval = 5 * time.Second, 30 * time.Second
)

// admitPublish completes a run's destination, and finds now what would fail only after all its work.
func (g *Gateway) admitPublish(ctx context.Context, spec *pb.RunSpec, remote *pb.Remote) error {
	publish := spec.GetPublish()
	publish.Url = cmp.Or(publish.GetUrl(), remote.GetUrl())
	if spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		return invalid(errors.New("only a change has a branch to publish"))
	}
	if err := source.CheckURL(publish.GetUrl()); err != nil {
		return invalid(fmt.Errorf("the place to push to: %w", err))
	}
	if _, err := g.Hosts.Find(publish.GetUrl()); err != nil && publish.GetPullRequest() {
		return invalid(err)
	}
	done, err := g.awaitFetch(ctx, publish.GetUrl())
	if err != nil {
		return err
	}
	defer done()
	if err := g.checkBranches(ctx, spec, remote); err != nil {
		return invalid(err)
	}
	return nil
}

// checkBranches asks the remote whether the run's branch is free, and settles the one to merge into.
func (g *Gateway) checkBranches(ctx context.Context, spec *pb.RunSpec, remote *pb.Remote) error {
	publish := spec.GetPublish()
	wanted := cmp.Or(publish.GetBase(), strings.TrimPrefix(remote.GetRef(), "refs/heads/"), "HEAD")
	refs, err := g.remoteRefs(ctx, publish.GetUrl(), spec.GetBranch(), wanted)
	switch {
	case err != nil:
		return g.Hosts.Explain(fmt.Errorf("cannot reach %s: %w", publish.GetUrl(), err))
	case refs[spec.GetBranch()] != "":
		return fmt.Errorf("%s already has a branch %s, and Greenlight only makes new ones; choose another with --branch",
			publish.GetUrl(), spec.GetBranch())
	case !publish.GetPullRequest():
		publish.Base = ""
	case wanted != "HEAD" && refs[wanted] != "":
		publish.Base = wanted
	case publish.GetBase() == "" && refs["HEAD"] != "":
		publish.Base = refs["HEAD"]
	default:
		return fmt.Errorf("%s has no branch %s to merge into; push it, or give --pr-base", publish.GetUrl(), wanted)
	}
	return nil
}

// publish pushes the delivered commit and opens its pull request. Whatever fails, the commit is kept.
func (g *Gateway) publish(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	run := work.Run()
	address := run.GetSpec().GetPublish().GetUrl()
	waiting, stopWaiting := context.WithTimeout(ctx, pushWait)
	defer stopWaiting()
	done, err := g.pushes.take(waiting, run.GetTenant(), address)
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
	err = g.push(pushing, run)
	if err == nil && run.GetSpec().GetPublish().GetPullRequest() {
		delivery.PullRequestUrl, err = g.openPullRequest(pushing, run)
	}
	if err != nil && pushing.Err() != nil {
		err = queue.Stop(pb.Cause_CAUSE_PUBLISH, "the git host did not finish within %s", transferTime)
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
		for wait := firstNote; bus.Sleep(ctx, wait) == nil; wait = noteInterval {
			work.Journal.Note(ctx, fmt.Sprintf("still waiting for %s, after %s", address, time.Since(start).Round(time.Second)), true)
		}
	})
	return func() {
		cancel()
		noting.Wait()
	}
}

func (g *Gateway) openPullRequest(ctx context.Context, run *pb.Run) (string, error) {
	failed := func(err error) error {
		return queue.Stop(pb.Cause_CAUSE_PUBLISH, "the branch is pushed, but the pull request failed: %v", g.Hosts.Explain(err))
	}
	publish := run.GetSpec().GetPublish()
	project, err := g.Hosts.Find(publish.GetUrl())
	if err != nil {
		return "", failed(err)
	}
	project.Timeout = g.GitTimeout
	url, err := project.Open(ctx, forge.PullRequest{
		Head:   run.GetBranch(),
		Commit: run.GetDelivery().GetCommit(),
		Base:   publish.GetBase(),
		Title:  title(run),
		Body:   pullRequestBody(run),
	})
	if err != nil {
		return "", failed(err)
	}
	return url, nil
}

// push stops the run for what the git host does. A failure on this side is tried again.
func (g *Gateway) push(ctx context.Context, run *pb.Run) error {
	refused := func(err error) error {
		if err == nil {
			return nil
		}
		if bus.Full(err) {
			return g.Hosts.Explain(err)
		}
		return queue.Stop(pb.Cause_CAUSE_PUBLISH, "the push failed: %v", g.Hosts.Explain(err))
	}
	address, branch, commit := run.GetSpec().GetPublish().GetUrl(), run.GetBranch(), run.GetDelivery().GetCommit()
	refs, err := g.remoteRefs(ctx, address, branch)
	switch {
	case err != nil || refs[branch] == commit: // an earlier try got this far
		return refused(err)
	case refs[branch] != "":
		return refused(fmt.Errorf("%s has got a branch %s since the run began, and Greenlight never pushes to one that exists",
			address, branch))
	}
	base, err := g.Sources.Open(ctx, run.GetSource().GetArchive())
	if err != nil {
		return err
	}
	defer base.Close()
	repo, remove, err := openRepository(ctx, base)
	if err != nil {
		return err
	}
	defer remove()
	bundle, err := os.Create(filepath.Join(repo.Dir, "bundle"))
	if err != nil {
		return err
	}
	if err := errors.Join(g.Bus.Get(ctx, run.GetDelivery().GetBundle(), bundle), bundle.Close()); err != nil {
		return err
	}
	// From 2.40, git wants every object behind a bundle unless a ref holds them, and a partial clone lacks some.
	if _, err := repo.Run(ctx, "update-ref", "refs/greenlight/base", run.GetSource().GetBase()); err != nil {
		return err
	}
	if _, err := repo.Run(ctx, "bundle", "unbundle", bundle.Name()); err != nil {
		return err
	}
	// With this machine's git configuration, for its credentials. A lease on nothing forces
	// nothing: it makes the host refuse if the branch exists, where a plain push would move it forward.
	ref := "refs/heads/" + branch
	pusher := git.Repo{Dir: repo.Dir}.With(g.transferEnv()...).With("GIT_DIR=" + repo.Dir)
	_, err = pusher.Run(ctx, "-c", "push.negotiate=true", "push", "--quiet", "--force-with-lease="+ref+":", "--", address, commit+":"+ref)
	if err != nil { // the git of a gateway that has died may have been quicker
		if refs, _ := g.remoteRefs(ctx, address, branch); refs[branch] == commit {
			return nil
		}
	}
	return refused(err)
}
