package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/source"
)

// DefaultGitTimeout is how long a git host has to list its branches, and a forge to answer one request.
const DefaultGitTimeout = 30 * time.Second

const (
	// stallFactor times the timeout is how long a transfer over HTTP may stand still. A host is quiet while it packs, or runs its hooks.
	stallFactor = 4
	// transferTime bounds a whole clone or push. Over SSH, nothing else ends one that has stalled halfway.
	transferTime = 30 * time.Minute
)

// errSilent marks a git host that has not answered in time.
var errSilent = errors.New("the git host did not answer")

// transferEnv is gitEnv, with a limit on how long a transfer may stand still.
func (g *Gateway) transferEnv() []string {
	return append(g.gitEnv(), git.StallLimit(stallFactor*g.GitTimeout)...)
}

// listRemote runs `git ls-remote`, and fails with errSilent if that takes too long.
func (g *Gateway) listRemote(ctx context.Context, args ...string) (string, error) {
	asking, stop := context.WithTimeout(ctx, g.GitTimeout)
	defer stop()
	out, err := git.Repo{Dir: os.TempDir()}.With(g.transferEnv()...).Run(asking, append([]string{"ls-remote"}, args...)...)
	if err != nil && asking.Err() != nil && ctx.Err() == nil {
		return "", fmt.Errorf("%w within %s; for a slow one, raise --git-timeout", errSilent, g.GitTimeout)
	}
	return out, err
}

// remoteRefs gives the commits of some branches of a remote, and under "HEAD" the name of its default branch.
func (g *Gateway) remoteRefs(ctx context.Context, address string, branches ...string) (map[string]string, error) {
	args := []string{"--symref", "--", address, "HEAD"}
	for _, branch := range branches {
		args = append(args, "refs/heads/"+branch)
	}
	out, err := g.listRemote(ctx, args...)
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		value, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if target, symbolic := strings.CutPrefix(value, "ref: refs/heads/"); symbolic && name == "HEAD" {
			refs[name] = target
		} else if branch, isBranch := strings.CutPrefix(name, "refs/heads/"); isBranch {
			refs[branch] = value
		}
	}
	return refs, err
}

// awaitFetch takes one of the caller's tenant's turns at reading from a remote, until done is called.
func (g *Gateway) awaitFetch(ctx context.Context, address string) (done func(), err error) {
	ctx, stop := context.WithTimeout(ctx, transferWait)
	defer stop()
	tenant := callerOf(ctx).Tenant
	done, err = g.fetches.take(ctx, tenant, address)
	if err != nil {
		const text = "the tenant %s already waits for as many fetches as it may, from that remote or in all; try again when one is done"
		return nil, refuse(pb.ErrorReason_ERROR_REASON_REQUEST_RATE, text, tenant).Err()
	}
	return done, nil
}

// fetch clones a remote, and stores it as a run's source.
func (g *Gateway) fetch(ctx context.Context, run string, remote *pb.Remote) (*pb.Blob, error) {
	if err := source.CheckURL(remote.GetUrl()); err != nil {
		return nil, invalid(err)
	}
	done, err := g.awaitFetch(ctx, remote.GetUrl())
	if err != nil {
		return nil, err
	}
	defer done()
	return g.storeSource(ctx, run, func(w io.Writer) error {
		err := g.clone(ctx, remote, w)
		_, isStatus := status.FromError(err)
		if isStatus || ctx.Err() != nil {
			return err
		}
		return invalid(g.Hosts.Explain(err))
	})
}

func (g *Gateway) clone(ctx context.Context, remote *pb.Remote, w io.Writer) error {
	// A clone may rightly take long, so a small question comes first. Any other failure is the clone's to explain.
	// Without --heads a host sends every ref, and a large project has one for each pull request.
	_, err := g.listRemote(ctx, "--heads", "--", remote.GetUrl())
	if errors.Is(err, errSilent) {
		return fmt.Errorf("fetch %s: %w", remote.GetUrl(), err)
	}
	options := source.Options{Ref: remote.GetRef(), ReviewBase: remote.GetReviewBase()}
	options.Allow = func(address string) error { return g.checkGit(callerOf(ctx).Tenant, address) }
	cloning, stop := context.WithTimeout(ctx, transferTime)
	defer stop()
	err = source.Remote(cloning, remote.GetUrl(), g.transferEnv(), options, w)
	if err != nil && cloning.Err() != nil {
		return fmt.Errorf("the git host did not finish within %s", transferTime)
	}
	return err
}
