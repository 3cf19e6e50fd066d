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

// env is for git's calls to a remote.
func (r *Remotes) env(ctx context.Context, address string) ([]string, error) {
	env, err := r.hosts.GitEnv(ctx, address, r.timeout)
	if len(r.policy.Git) > 0 { // a redirect could lead out of the places that are allowed
		env = append(env, "GIT_CONFIG_PARAMETERS='http.followRedirects=false'")
	}
	return append(env, git.StallLimit(stallFactor*r.timeout)...), err
}

// run has git talk to a remote from a bare repository, under this machine's git configuration.
func (r *Remotes) run(ctx context.Context, dir, address string, args ...string) error {
	env, err := r.env(ctx, address)
	if err != nil {
		return err
	}
	repo := git.Repo{Dir: dir}.With(env...).With("GIT_DIR=" + dir)
	_, err = repo.Run(ctx, args...)
	return err
}

// ask is for a git command that only asks a remote something. It fails with errSilent if that takes too long.
func (r *Remotes) ask(ctx context.Context, dir, address string, args ...string) (string, error) {
	env, err := r.env(ctx, address)
	if err != nil {
		return "", err
	}
	asking, stop := context.WithTimeout(ctx, r.timeout)
	defer stop()
	out, err := git.Repo{Dir: dir}.With(env...).Run(asking, args...)
	if err != nil && asking.Err() != nil && ctx.Err() == nil {
		return "", r.timedOut()
	}
	return out, err
}

func (r *Remotes) timedOut() error {
	return fmt.Errorf("%w within %s; for a slow one, raise --git-timeout", errSilent, r.timeout)
}

// remoteBranches is what a remote says of some of its branches.
type remoteBranches struct {
	// tips are commits by branch. A branch that does not exist has none.
	tips map[string]string
	// defaultBranch is empty in an empty repository.
	defaultBranch string
}

func (r *Remotes) branches(ctx context.Context, address string, names ...string) (remoteBranches, error) {
	args := []string{"ls-remote", "--symref", "--", address, "HEAD"}
	for _, name := range names {
		args = append(args, "refs/heads/"+name)
	}
	out, err := r.ask(ctx, os.TempDir(), address, args...)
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

// Explain makes an error from git or a forge fit to show.
func (r *Remotes) Explain(err error) error { return r.hosts.Explain(err) }

func (r *Remotes) unreachable(address string, err error) error {
	return r.Explain(fmt.Errorf("cannot reach %s: %w", address, err))
}

// Reach fails unless a remote answers git.
func (r *Remotes) Reach(ctx context.Context, address string) error {
	_, err := r.branches(ctx, address)
	return err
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
	_, err := r.ask(ctx, os.TempDir(), remote.GetUrl(), "ls-remote", "--heads", "--", remote.GetUrl())
	if errors.Is(err, errSilent) {
		return fmt.Errorf("fetch %s: %w", remote.GetUrl(), err)
	}
	env, err := r.env(ctx, remote.GetUrl())
	if err != nil {
		return err
	}
	options := source.Options{
		SettingsAtBase: remote.GetSettingsAtBase(),
		Ref:            remote.GetRef(),
		ReviewBase:     remote.GetReviewBase(),
		VerifyBase:     remote.GetVerifyBase(),
		Since:          since,
		Allow:          func(address string) error { return r.policy.CheckGit(tenant, address) },
	}
	cloning, stop := context.WithTimeout(ctx, transferTime)
	defer stop()
	err = source.Remote(cloning, remote.GetUrl(), env, options, w)
	if err != nil && cloning.Err() != nil {
		return fmt.Errorf("the git host did not finish within %s", transferTime)
	}
	return err
}
