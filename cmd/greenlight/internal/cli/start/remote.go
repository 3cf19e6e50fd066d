package start

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/source"
)

var errPushToFolder = errors.New("a run pushes only to an https, http or ssh git URL; " +
	"leave out --push and --pr, and push the delivered branch from your clone")

// findRemote sets a folder's run to go where the branch that it starts from does.
func findRemote(ctx context.Context, a *app.App, f *Flags, repo git.Repo) error {
	revision := cmp.Or(f.Source.Ref, "HEAD")
	remote, branch := upstream(ctx, repo, revision)
	f.Publish.Base = cmp.Or(f.Publish.GetBase(), branch)
	address, err := repo.Run(ctx, "remote", "get-url", "--push", remote)
	if err != nil {
		return fmt.Errorf("the repository has no remote %s to push to; add one with `git remote add`", remote)
	}
	if !source.IsHosted(address) {
		return fmt.Errorf("the remote %s is on this machine: %w", remote, errPushToFolder)
	}
	f.Publish.Url = withoutPassword(address)

	commit := repo.Commit(ctx, revision)
	if commit == "" {
		return nil
	}
	notice := noticeWait(a, f.Publish.GetUrl())
	defer notice.Stop()
	return source.CheckUnpushed(ctx, repo, commit, remote, a.Hosting.GitTimeout)
}

// upstream is the remote branch that a revision is, or tracks. For any other it is origin, with no branch.
func upstream(ctx context.Context, repo git.Repo, revision string) (remote, branch string) {
	ref, _ := repo.Run(ctx, "rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", revision)
	if name, isRemote := strings.CutPrefix(ref, "refs/remotes/"); isRemote {
		remote, branch, _ = strings.Cut(name, "/")
		return remote, branch
	}
	if strings.HasPrefix(ref, "refs/heads/") {
		tracked, _ := repo.Run(ctx, "for-each-ref", "--format=%(upstream:remotename) %(upstream:remoteref)", ref)
		remote, branch, found := strings.Cut(tracked, " refs/heads/")
		if found && remote != "." { // a dot is this repository
			return remote, branch
		}
	}
	return "origin", ""
}

// withoutPassword drops the user and the password of an HTTP address, which is stored with the run.
func withoutPassword(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(parsed.Scheme, "http") {
		return address
	}
	parsed.User = nil
	return parsed.String()
}
