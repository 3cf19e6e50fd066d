package start

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
)

// Locate finds the top of the local repository, or gives "" if the run has none.
func Locate(ctx context.Context, a *app.App, f *Flags) (string, error) {
	if f.noRepo {
		return "", nil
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
	remote := "origin"
	ref, _ := repo.Run(ctx, "rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", cmp.Or(f.Source.Ref, "HEAD"))
	if rest, tracking := strings.CutPrefix(ref, "refs/remotes/"); tracking {
		name, branch, _ := strings.Cut(rest, "/")
		remote = name
		f.Publish.Base = cmp.Or(f.Publish.GetBase(), branch)
	} else if strings.HasPrefix(ref, "refs/heads/") {
		upstream, _ := repo.Run(ctx, "for-each-ref", "--format=%(upstream:remotename) %(upstream:remoteref)", ref)
		if name, branch, found := strings.Cut(upstream, " refs/heads/"); found && name != "." {
			remote = name
			f.Publish.Base = cmp.Or(f.Publish.GetBase(), branch)
		}
	}
	address, err := repo.Run(ctx, "remote", "get-url", "--push", remote)
	if err != nil {
		return fmt.Errorf("the repository has no remote %s to push to; add one with `git remote add`", remote)
	}
	if parsed, err := url.Parse(address); err == nil && strings.HasPrefix(parsed.Scheme, "http") {
		parsed.User = nil // it would be stored with the run
		address = parsed.String()
	}
	f.Publish.Url = address
	commit := repo.Commit(ctx, cmp.Or(f.Source.Ref, "HEAD"))
	if commit == "" {
		return nil
	}
	notice := noticeWait(a, address)
	defer notice.Stop()
	return source.CheckUnpushed(ctx, repo, commit, remote, a.Hosting.GitTimeout)
}

// noticeWait says that a git host keeps the command waiting, unless it is stopped soon.
func noticeWait(a *app.App, address string) *time.Timer {
	const patience = 3 * time.Second
	return time.AfterFunc(patience, func() { a.Stderr.Prose(ui.Faint("Waiting for " + prose.Line(address) + "…")) })
}

// AttachSource names a remote repository in the request, or uploads a local one.
func AttachSource(ctx context.Context, a *app.App, c *client.Client, request *pb.CreateRunRequest, f *Flags, root string) error {
	if f.noRepo {
		return nil
	}
	if root == "" && !strings.HasPrefix(f.Repo, "file://") {
		a.Stderr.Status("fetching the repository…")
		request.Source = &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: f.Repo, Ref: f.Source.Ref, ReviewBase: f.Source.ReviewBase}}
		return nil
	}
	a.Stderr.Status("reading the repository…")
	archive, err := os.CreateTemp("", "greenlight-source-")
	if err != nil {
		return err
	}
	defer archive.Close()
	_ = os.Remove(archive.Name()) // it lives as long as it is open
	f.Source.Warn = func(text string) { a.Stderr.Prose(ui.Yellow(prose.Line(text))) }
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
		id, err = c.Upload(ctx, archive, a.Stderr.Status)
		return err
	})
	upload := &pb.Upload{UploadId: id, Origin: strings.ToValidUTF8(cmp.Or(root, f.Repo), "?")}
	request.Source = &pb.CreateRunRequest_Upload{Upload: upload}
	return err
}

// CreateRun makes the call, and says so if a git host keeps it waiting.
func CreateRun(ctx context.Context, a *app.App, c *client.Client, request *pb.CreateRunRequest) (*pb.CreateRunResponse, error) {
	if address := cmp.Or(request.GetRemote().GetUrl(), request.GetSpec().GetPublish().GetUrl()); address != "" {
		notice := noticeWait(a, address)
		defer notice.Stop()
	}
	return c.CreateRun(ctx, request)
}
