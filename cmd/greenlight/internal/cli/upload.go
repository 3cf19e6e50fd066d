package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/docker/go-units"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
)

// locate finds the top of the local repository, or gives "" if the run has none.
func (a *app) locate(ctx context.Context, f *startFlags) (string, error) {
	if f.noRepo {
		return "", nil
	}
	if isRemote(f.repo) {
		return "", source.CheckURL(f.repo)
	}
	root, err := source.Root(ctx, f.repo)
	if err != nil && f.spec.GetKind() == pb.RunKind_RUN_KIND_ASK {
		return "", fmt.Errorf("%w; for a question about no code, pass --no-repo", err)
	}
	if err != nil || f.spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		return root, err
	}
	if f.spec.GetPublish() != nil {
		if err := a.findRemote(ctx, f, git.Repo{Dir: root}); err != nil {
			return "", err
		}
	}
	// Found now, this costs nothing; found at delivery, it comes after the whole run.
	return root, checkFree(ctx, git.Repo{Dir: root}, cmp.Or(f.spec.GetBranch(), "greenlight/id"))
}

// isRemote reports whether repo is a URL. A folder of the same name comes first.
func isRemote(repo string) bool {
	_, err := os.Stat(repo)
	return err != nil && source.IsURL(repo)
}

// findRemote sets a folder's run to go where the branch that it starts from does.
func (a *app) findRemote(ctx context.Context, f *startFlags, repo git.Repo) error {
	remote := "origin"
	ref, _ := repo.Run(ctx, "rev-parse", "--symbolic-full-name", "--verify", "--end-of-options", cmp.Or(f.source.Ref, "HEAD"))
	if rest, tracking := strings.CutPrefix(ref, "refs/remotes/"); tracking {
		name, branch, _ := strings.Cut(rest, "/")
		remote = name
		f.publish.Base = cmp.Or(f.publish.GetBase(), branch)
	} else if strings.HasPrefix(ref, "refs/heads/") {
		upstream, _ := repo.Run(ctx, "for-each-ref", "--format=%(upstream:remotename) %(upstream:remoteref)", ref)
		if name, branch, found := strings.Cut(upstream, " refs/heads/"); found && name != "." {
			remote = name
			f.publish.Base = cmp.Or(f.publish.GetBase(), branch)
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
	f.publish.Url = address
	commit := repo.Commit(ctx, cmp.Or(f.source.Ref, "HEAD"))
	if commit == "" {
		return nil
	}
	notice := a.noticeWait(address)
	defer notice.Stop()
	return source.CheckUnpushed(ctx, repo, commit, remote, a.hosting.GitTimeout)
}

// noticeWait says that a git host keeps the command waiting, unless it is stopped soon.
func (a *app) noticeWait(address string) *time.Timer {
	const patience = 3 * time.Second
	return time.AfterFunc(patience, func() { a.stderr.Prose(ui.Faint("Waiting for " + prose.Line(address) + "…")) })
}

// attachSource names a remote repository in the request, or uploads a local one.
func (a *app) attachSource(ctx context.Context, c *client, request *pb.CreateRunRequest, f *startFlags, root string) error {
	if f.noRepo {
		return nil
	}
	if root == "" && !strings.HasPrefix(f.repo, "file://") {
		a.stderr.Status("fetching the repository…")
		request.Source = &pb.CreateRunRequest_Remote{Remote: &pb.Remote{Url: f.repo, Ref: f.source.Ref, ReviewBase: f.source.ReviewBase}}
		return nil
	}
	a.stderr.Status("reading the repository…")
	archive, err := os.CreateTemp("", "greenlight-source-")
	if err != nil {
		return err
	}
	defer archive.Close()
	_ = os.Remove(archive.Name()) // it lives as long as it is open
	f.source.Warn = func(text string) { a.stderr.Prose(ui.Yellow(prose.Line(text))) }
	if root == "" {
		err = source.Remote(ctx, f.repo, []string{"GIT_ALLOW_PROTOCOL=file:https:http:ssh"}, f.source, archive)
	} else {
		err = source.Folder(ctx, root, f.source, archive)
	}
	if err != nil {
		return err
	}
	var id string
	err = withRetries(ctx, func() (err error) {
		id, err = a.upload(ctx, c, archive)
		return err
	})
	upload := &pb.Upload{UploadId: id, Origin: strings.ToValidUTF8(cmp.Or(root, f.repo), "?")}
	request.Source = &pb.CreateRunRequest_Upload{Upload: upload}
	return err
}

// createRun makes the call, and says so if a git host keeps it waiting.
func (a *app) createRun(ctx context.Context, c *client, request *pb.CreateRunRequest) (*pb.CreateRunResponse, error) {
	if address := cmp.Or(request.GetRemote().GetUrl(), request.GetSpec().GetPublish().GetUrl()); address != "" {
		notice := a.noticeWait(address)
		defer notice.Stop()
	}
	return c.CreateRun(ctx, request)
}

// withRetries repeats a call that streams, as the connection does for the others.
func withRetries(ctx context.Context, call func() error) error {
	attempt := func() (struct{}, error) {
		err := call()
		if err != nil && !isTransient(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, MaxInterval: time.Minute}
	_, err := backoff.Retry(ctx, attempt, backoff.WithMaxTries(7), backoff.WithMaxElapsedTime(0), backoff.WithBackOff(pauses))
	return err
}

func (a *app) upload(ctx context.Context, c *client, archive *os.File) (string, error) {
	size, err := archive.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	stream, err := c.UploadSource(ctx)
	if err != nil {
		return "", err
	}
	const part = 1 << 20
	for sent := int64(0); sent < size; sent += part {
		a.stderr.Status(fmt.Sprintf("uploading %s of %s", units.HumanSize(float64(sent)), units.HumanSize(float64(size))))
		data := make([]byte, min(part, size-sent))
		if _, err := archive.ReadAt(data, sent); err != nil {
			return "", err
		}
		err := stream.Send(&pb.UploadSourceRequest{Data: data, Size: uint64(size)})
		if errors.Is(err, io.EOF) {
			break // the reason comes with the response
		}
		if err != nil {
			return "", err
		}
	}
	a.stderr.Status("storing " + units.HumanSize(float64(size)))
	response, err := stream.CloseAndRecv()
	return response.GetUploadId(), err
}
