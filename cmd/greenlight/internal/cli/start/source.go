package start

import (
	"cmp"
	"context"
	"fmt"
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

// maxRequestPatch is the most bytes that CreateRunRequest.patch takes.
const maxRequestPatch = 3 << 20

// rangeInto puts a range's change in the request if it fits. The source is then the same for every head
// on one base, so they share its prepared image and its baseline.
func rangeInto(request *pb.CreateRunRequest) func(*pb.RangeHead, []byte) bool {
	return func(head *pb.RangeHead, patch []byte) bool {
		if len(patch) > maxRequestPatch {
			return false
		}
		request.RangeHead, request.Patch = head, patch
		return true
	}
}
