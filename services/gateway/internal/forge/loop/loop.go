// Package loop follows repositories on their forges. It takes writers' comments as calls of the API, reports each
// run in its thread, and stays with pull requests through failed checks and conflicts.
//
// It acts first and records afterwards, so every act is safe to repeat: a run has its comment as its
// idempotency key, an answer names its gate, and a comment carries a key by which it is found again.
package loop

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// DefaultPoll is how often a forge is asked for new comments.
const DefaultPoll = 30 * time.Second

// Settings are the operator's choices.
type Settings struct {
	Repositories []Repository
	Poll         time.Duration
	AutoApprove  pb.AutoApprove
	// Rounds is how many may start by themselves on one pull request.
	Rounds uint32
	Verify Verify
	// Exposed is set if a sandbox is no barrier to a stranger's code: it is local, or has secrets or an open network.
	Exposed bool
}

// A Repository is one to follow, and the tenant that gets its runs.
type Repository struct{ URL, Tenant string }

// Verify says whose pull requests are verified at each push.
type Verify string

// The choices. With any other, it takes a comment.
const (
	VerifyWriters Verify = "writers"
	VerifyAll     Verify = "all"
)

// retryWait follows a failure. An operator who relies on webhooks may poll very seldom.
func (s Settings) retryWait() time.Duration { return min(s.Poll, DefaultPoll) }

func (s Settings) verifiesPushes() bool { return s.Verify == VerifyWriters || s.Verify == VerifyAll }

// A Loop is what following needs of the gateway.
type Loop struct {
	Settings
	// API takes the calls that are made in people's names.
	API     pb.RunServiceClient
	Remotes *delivery.Remotes
	Store   *store.Store
	// Presenter fills in the text of the approval that a run waits for.
	Presenter interface {
		Present(context.Context, *pb.Run) error
	}
	// Page gives a run's address on the review page, or "".
	Page func(id string) string
	// Lease is how long a silent gateway keeps a repository, and how long a comment whose fate is unknown may take to appear.
	Lease time.Duration
	Log   *slog.Logger
}

// Serve follows each repository whenever no other gateway does, until ctx ends.
func (l *Loop) Serve(ctx context.Context) {
	started := time.Now()
	var following sync.WaitGroup
	for _, repository := range l.Repositories {
		following.Go(func() {
			log := l.Log.With("repository", repository.URL)
			for ctx.Err() == nil {
				err := l.follow(ctx, repository, started, log)
				l.pause(ctx, err, log)
			}
		})
	}
	following.Wait()
}

// pause logs a failure, and waits before the next try.
func (l *Loop) pause(ctx context.Context, err error, log *slog.Logger) {
	if ctx.Err() != nil {
		return
	}
	log.Warn("will try again", "error", l.Remotes.Explain(err))
	wait := l.retryWait()
	if limit, is := errors.AsType[*forge.LimitError](err); is {
		wait = max(wait, time.Until(limit.Until))
	}
	_ = bus.Sleep(ctx, wait)
}

// follow takes a repository over, and follows it until that fails.
func (l *Loop) follow(ctx context.Context, repository Repository, started time.Time, log *slog.Logger) error {
	project, err := l.Remotes.Project(repository.URL)
	if err != nil {
		return err
	}
	following, err := l.Store.Forges.Follow(ctx, project.CloneURL())
	if err != nil {
		return err
	}
	defer following.Close()
	changes, err := l.Store.Runs.SubscribeToStates()
	if err != nil {
		return err
	}
	defer changes.Close()
	s := &session{loop: l, Repository: repository, project: project, Following: following, failures: map[string]int{}, log: log}
	if err := s.open(ctx, started); err != nil {
		return err
	}
	log.Info("following a repository", "as", s.self)
	return newFollower(s).serve(ctx, changes.Stored)
}
