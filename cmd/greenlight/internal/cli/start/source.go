package start

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
)

var errPushToFolder = errors.New("a run pushes only to an https, http or ssh git URL; " +
	"leave out --push and --pr, and push the delivered branch from your clone")

// Locate finds the top of the local repository, or gives "" if the run has none.
func Locate(ctx context.Context, a *app.App, f *Flags) (string, error) {
	if f.noRepo {
		return "", nil
	}
	if IsRemote(f.Repo) && f.Spec.GetPublish() != nil && !source.IsHosted(f.Repo) {
		return "", errPushToFolder
	}
	if IsRemote(f.Repo) {
		return "", source.CheckURL(f.Repo)
	}
	root, err := source.Root(ctx, f.Repo)
	if err != nil && f.Spec.GetKind() == pb.RunKind_RUN_KIND_ASK {
		return "", fmt.Errorf("%w; for a question about no code, pass --no-repo", err)
	}
	if err != nil || f.Spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		return root, err
	}
	if f.Spec.GetPublish() != nil {
		if err := findRemote(ctx, a, f, git.Repo{Dir: root}); err != nil {
			return "", err
		}
	}
	// Found now, this costs nothing; found at delivery, it comes after the whole run.
	return root, checkout.CheckFree(ctx, git.Repo{Dir: root}, cmp.Or(f.Spec.GetBranch(), "greenlight/id"))
}

// IsRemote reports whether repo is a URL. A folder of the same name comes first.
func IsRemote(repo string) bool {
	_, err := os.Stat(repo)
	return err != nil && source.IsURL(repo)
}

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

// AttachSource names a remote repository in the request, or uploads a local one.
func AttachSource(ctx context.Context, a *app.App, c *client.Client, request *pb.CreateRunRequest, f *Flags, root string) error {
	if f.noRepo {
		return nil
	}
	if root == "" && !strings.HasPrefix(f.Repo, "file://") {
		a.Stderr.Status("fetching the repository…")
		remote := &pb.Remote{Url: f.Repo, Ref: f.Source.Ref, ReviewBase: f.Source.ReviewBase, VerifyBase: f.Source.VerifyBase}
		request.Source = &pb.CreateRunRequest_Remote{Remote: remote}
		return nil
	}
	a.Stderr.Status("reading the repository…")
	archive, err := os.CreateTemp("", "greenlight-source-")
	if err != nil {
		return err
	}
	defer archive.Close()
	_ = os.Remove(archive.Name()) // it lives as long as it is open
	f.Source.Warn = func(text string) { a.Stderr.Warn(prose.Line(text)) }
	f.Source.TakeRange = rangeInto(request)
	if root == "" {
		err = source.Remote(ctx, f.Repo, []string{"GIT_ALLOW_PROTOCOL=file:https:http:ssh"}, f.Source, archive)
	} else {
		err = source.Folder(ctx, root, f.Source, archive)
	}
	if err != nil {
		return err
	}
	var id string
	err = client.WithRetries(ctx, func() (err error) {
		id, err = c.Upload(ctx, archive, f.forWaitingRun, a.Stderr.Status)
		return err
	})
	upload := &pb.Upload{UploadId: id, Origin: strings.ToValidUTF8(cmp.Or(root, f.Repo), "?")}
	request.Source = &pb.CreateRunRequest_Upload{Upload: upload}
	return err
}
