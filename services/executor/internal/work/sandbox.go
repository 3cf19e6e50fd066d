package work

import (
	"context"

	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/workspace"
)

// A pendingSandbox opens in the background, while the model writes its first reply.
type pendingSandbox struct {
	egress  *environment.Egress
	abandon context.CancelFunc
	// opened is closed once session or err is set.
	opened  chan struct{}
	session *environment.Session
	err     error
}

// startSandbox begins to open one, whose commands may reach hosts.
func startSandbox(ctx context.Context, factory environment.Factory, scope tree.Scope, hosts []string) *pendingSandbox {
	ctx, abandon := context.WithCancel(ctx)
	p := &pendingSandbox{egress: factory.Egress(ctx, hosts), abandon: abandon, opened: make(chan struct{})}
	go func() {
		defer close(p.opened)
		defer queue.Catch(&p.err)
		p.session, p.err = p.open(ctx, factory, scope)
	}()
	return p
}

func (p *pendingSandbox) open(ctx context.Context, factory environment.Factory, scope tree.Scope) (*environment.Session, error) {
	session, err := factory.OpenForWork(ctx)
	if err != nil {
		return nil, err
	}
	// With a workspace of its own, as the model's first calls may use the job's meanwhile.
	watcher := workspace.New(factory.Files, scope)
	if err := watcher.Watch(ctx, session.Box); err != nil {
		session.Close()
		return nil, err
	}
	p.egress.Attach(session.Box)
	return session, nil
}

// wait returns the sandbox once it is open. Nothing may change the job's view before that.
func (p *pendingSandbox) wait() (*environment.Session, error) {
	<-p.opened
	return p.session, p.err
}

// knownFailure says, without waiting, why the sandbox did not open or has been lost.
func (p *pendingSandbox) knownFailure() error {
	select {
	case <-p.opened:
		if p.err != nil {
			return p.err
		}
		return p.session.Err()
	default:
		return nil
	}
}

func (p *pendingSandbox) close() {
	p.abandon()
	<-p.opened
	if p.err == nil {
		p.session.Close()
	}
	p.egress.Close()
}
