package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
	"github.com/greenlight/greenlight/services/gateway/internal/policy"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// DefaultGitTimeout is how long a git host has to list its branches, and a forge to answer one request.
const DefaultGitTimeout = 30 * time.Second

const (
	// stallFactor times the timeout is how long a transfer over HTTP may stand still. A host is quiet while it packs, or runs its hooks.
	stallFactor = 4
	// transferTime bounds a whole clone or push. Over SSH, nothing else ends one that has stalled halfway.
	transferTime = 30 * time.Minute
	// fetchWait is how long a call waits for its turn at a remote.
	fetchWait = time.Minute
)

// errSilent marks a git host that has not answered in time.
var errSilent = errors.New("the git host did not answer")

// Remotes talks to git hosts, with the operator's tokens and within the operator's bounds.
type Remotes struct {
	hosts   forge.Hosts
	policy  policy.Policy
	timeout time.Duration
	fetches *turns
}

// NewRemotes takes how long a host has to answer. Zero is DefaultGitTimeout.
func NewRemotes(hosts forge.Hosts, bounds policy.Policy, timeout time.Duration) *Remotes {
	return &Remotes{hosts: hosts, policy: bounds, timeout: cmp.Or(timeout, DefaultGitTimeout), fetches: newTurns(fetchesPerTenant)}
}

// env is for git's calls to remotes.
func (r *Remotes) env() []string {
	env := r.hosts.GitEnv()
	if len(r.policy.Git) > 0 { // a redirect could lead out of the places that are allowed
		env = append(env, "GIT_CONFIG_PARAMETERS='http.followRedirects=false'")
	}
	return append(env, git.StallLimit(stallFactor*r.timeout)...)
}

// list runs `git ls-remote`, and fails with errSilent if that takes too long.
func (r *Remotes) list(ctx context.Context, args ...string) (string, error) {
	asking, stop := context.WithTimeout(ctx, r.timeout)
	defer stop()
	anywhere := git.Repo{Dir: os.TempDir()}.With(r.env()...)
	out, err := anywhere.Run(asking, append([]string{"ls-remote"}, args...)...)
	if err != nil && asking.Err() != nil && ctx.Err() == nil {
		return "", fmt.Errorf("%w within %s; for a slow one, raise --git-timeout", errSilent, r.timeout)
	}
	return out, err
}

// remoteBranches is what a remote says of some of its branches.
type remoteBranches struct {
	// tips are commits by branch. A branch that does not exist has none.
	tips map[string]string
	// defaultBranch is empty in an empty repository.
	defaultBranch string
}

func (r *Remotes) branches(ctx context.Context, address string, names ...string) (remoteBranches, error) {
	args := []string{"--symref", "--", address, "HEAD"}
	for _, name := range names {
		args = append(args, "refs/heads/"+name)
	}
	out, err := r.list(ctx, args...)
	found := remoteBranches{tips: map[string]string{}}
	for line := range strings.Lines(out) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		target, isSymbolic := strings.CutPrefix(value, "ref: refs/heads/")
		branch, isBranch := strings.CutPrefix(ref, "refs/heads/")
		switch {
		case isSymbolic && ref == "HEAD":
			found.defaultBranch = target
		case isBranch:
			found.tips[branch] = value
		}
	}
	return found, err
}

// awaitFetch takes one of a tenant's turns at reading from a remote, until done is called.
func (r *Remotes) awaitFetch(ctx context.Context, tenant, address string) (done func(), err error) {
	ctx, stop := context.WithTimeout(ctx, fetchWait)
	defer stop()
	done, err = r.fetches.take(ctx, tenant, address)
	if err != nil {
		const text = "the tenant %s already waits for as many fetches as it may, from that remote or in all; try again when one is done"
		return nil, refusal.New(pb.ErrorReason_ERROR_REASON_REQUEST_RATE, text, tenant)
	}
	return done, nil
}

// clone writes the source archive of a remote.
func (r *Remotes) clone(ctx context.Context, tenant string, remote *pb.Remote, since string, w io.Writer) error {
	// A clone may rightly take long, so a small question comes first. Any other failure is the clone's to explain.
	// Without --heads a host sends every ref, and a large project has one for each pull request.
	_, err := r.list(ctx, "--heads", "--", remote.GetUrl())
	if errors.Is(err, errSilent) {
		return fmt.Errorf("fetch %s: %w", remote.GetUrl(), err)
	}
	options := source.Options{
		Ref:        remote.GetRef(),
		ReviewBase: remote.GetReviewBase(),
		VerifyBase: remote.GetVerifyBase(),
		Since:      since,
		Allow:      func(address string) error { return r.policy.CheckGit(tenant, address) },
	}
	cloning, stop := context.WithTimeout(ctx, transferTime)
	defer stop()
	err = source.Remote(cloning, remote.GetUrl(), r.env(), options, w)
	if err != nil && cloning.Err() != nil {
		return fmt.Errorf("the git host did not finish within %s", transferTime)
	}
	return err
}
