package loop

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/create"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// A session is one gateway's turn at one repository. One goroutine has it.
type session struct {
	Repository
	*store.Following
	loop    *Loop
	project forge.Project
	forge   forge.Client
	// self is the name under which it writes.
	self string
	// writers is what the forge has said of users during this poll.
	writers map[forge.User]bool
	// failures counts the tries at what nobody has asked for, by its key.
	failures map[string]int
	log      *slog.Logger
}

// open asks the forge who the token is. A repository that is new is followed from the time at which the gateway started.
func (s *session) open(ctx context.Context, started time.Time) (err error) {
	s.forge, err = s.project.Client()
	if err != nil {
		return err
	}
	found, err := s.forge.Repository(ctx)
	if err != nil {
		return fmt.Errorf("the token cannot read the repository: %w", err)
	}
	if s.State.GetStartTime() == nil {
		start := timestamppb.New(found.Now.Add(-time.Since(started)).Truncate(time.Second))
		s.State.StartTime, s.State.Cursor = start, start
	}
	if err := s.Save(ctx); err != nil {
		return err
	}
	self, err := s.forge.Self(ctx)
	if err != nil {
		return fmt.Errorf("the token cannot read its own account: %w", err)
	}
	s.self = self.Name
	return nil
}

func (s *session) isSelf(user forge.User) bool { return strings.EqualFold(user.Name, s.self) }

// isWriter reports whether someone is heard.
func (s *session) isWriter(ctx context.Context, user forge.User) (bool, error) {
	writes, asked := s.writers[user]
	if asked || s.isSelf(user) {
		return writes, nil
	}
	writes, err := s.forge.IsWriter(ctx, user)
	if err != nil {
		return false, fmt.Errorf("ask whether %s may write: %w", user.Name, err)
	}
	s.writers[user] = writes
	return writes, nil
}

// as gives the context for calls of the API in the name of a writer, or of Greenlight itself.
func (s *session) as(ctx context.Context, name string) context.Context {
	return access.WithCaller(ctx, access.Caller{
		Name:   name,
		Actor:  name + " via " + s.project.URL.Host,
		Tenant: s.Tenant,
		Roles:  []pb.Role{pb.Role_ROLE_SUBMITTER, pb.Role_ROLE_APPROVER},
	})
}

// thread gives what is remembered of one, which it adds if need be.
func (s *session) thread(at forge.Thread) *storev1.Thread {
	for _, thread := range s.State.GetThreads() {
		if placeOf(thread) == at {
			return thread
		}
	}
	thread := &storev1.Thread{Number: at.Number, IsPull: at.IsPull}
	s.State.Threads = append(s.State.Threads, thread)
	return thread
}

func placeOf(thread *storev1.Thread) forge.Thread {
	return forge.Thread{Number: thread.GetNumber(), IsPull: thread.GetIsPull()}
}

// load gives nil for a run that is not there, or no longer.
func (s *session) load(ctx context.Context, id string) (*pb.Run, error) {
	if id == "" {
		return nil, nil
	}
	record, _, err := s.loop.Store.Runs.Load(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return record.GetRun(), err
}

// key is the idempotency key of the run that something in the repository starts.
func (s *session) key(cause string) string {
	address := strings.ToLower(s.project.CloneURL())
	return fmt.Sprintf("forge %x %s", sha256.Sum256([]byte(address)), cause)
}

// startedBy gives the run that a key has started, or nil. Its request may no longer be what would be asked now.
func (s *session) startedBy(ctx context.Context, key string) (*pb.Run, error) {
	return s.load(ctx, create.RunID(s.Tenant, key))
}

// spec is what every run of a thread has.
func (s *session) spec(thread *storev1.Thread) *pb.RunSpec {
	return &pb.RunSpec{
		AutoApprove: s.loop.AutoApprove,
		Labels: map[string]string{
			"forge/repository": fmt.Sprintf("%.256s", s.project.Path),
			"forge/thread":     fmt.Sprint(thread.GetNumber()),
		},
	}
}

// deliveredTo gives the newest run that has delivered to a pull request, or nil if it is not Greenlight's.
func (s *session) deliveredTo(ctx context.Context, pull forge.Pull) (*pb.Run, error) {
	listed, _, err := s.loop.Store.Index.List(ctx, store.Query{
		Sees:     func(tenant string) bool { return tenant == s.Tenant },
		States:   []pb.RunState{pb.RunState_RUN_STATE_SUCCEEDED},
		Search:   pull.Head,
		PageSize: math.MaxInt,
	})
	if err != nil {
		return nil, err
	}
	for _, short := range listed {
		if short.GetBranch() != pull.Head {
			continue
		}
		run, err := s.load(ctx, short.GetId())
		if err != nil || run != nil && run.GetDelivery().GetPullRequestUrl() == pull.URL {
			return run, err
		}
	}
	return nil, nil
}

// reply queues a short comment, unless its key is waiting already.
func reply(thread *storev1.Thread, key, text string) {
	isSame := func(other *storev1.Reply) bool { return other.GetKey() == key }
	if !slices.ContainsFunc(thread.GetReplies(), isSame) {
		thread.Replies = append(thread.Replies, &storev1.Reply{Key: key, Text: text})
	}
}
