package forge

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	gitlab "gitlab.com/gitlab-org/api/client-go/v2"
)

func gitLabPull(found *gitlab.BasicMergeRequest) Pull {
	pull := Pull{
		Number:      found.IID,
		Open:        found.State == "opened",
		Merged:      found.State == "merged",
		Draft:       found.Draft,
		URL:         found.WebURL,
		Title:       found.Title,
		Body:        found.Description,
		Head:        found.SourceBranch,
		Commit:      found.SHA,
		Base:        found.TargetBranch,
		FromFork:    found.SourceProjectID != found.TargetProjectID,
		MayConflict: found.HasConflicts,
		Updated:     orZero(found.UpdatedAt),
	}
	if found.Author != nil {
		pull.Author = User{ID: found.Author.ID, Name: found.Author.Username}
	}
	return pull
}

func (g gitLab) Pull(ctx context.Context, number int64) (Pull, error) {
	found, _, err := g.api.MergeRequests.GetMergeRequest(g.path, number, nil, gitlab.WithContext(ctx))
	if err != nil {
		return Pull{}, err
	}
	pull := gitLabPull(&found.BasicMergeRequest)
	if found.HeadPipeline != nil {
		pull.pipelineCommit = found.HeadPipeline.SHA
	}
	return pull, nil
}

func (g gitLab) mergeRequests(ctx context.Context, filter gitlab.ListProjectMergeRequestsOptions) ([]*gitlab.BasicMergeRequest, error) {
	return gitlab.ScanAndCollect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		return g.api.MergeRequests.ListProjectMergeRequests(g.path, &filter, page, gitlab.WithContext(ctx))
	})
}

func (g gitLab) OpenPulls(ctx context.Context) (pulls []Pull, err error) {
	filter := gitlab.ListProjectMergeRequestsOptions{State: new("opened"), Sort: new("asc"), ListOptions: gitLabPage}
	listed, err := g.mergeRequests(ctx, filter)
	for _, found := range listed {
		pulls = append(pulls, gitLabPull(found))
	}
	return pulls, err
}

func (g gitLab) open(ctx context.Context, pull PullRequest) (string, error) {
	wanted := &gitlab.CreateMergeRequestOptions{
		Title:        &pull.Title,
		Description:  &pull.Body,
		SourceBranch: &pull.Head,
		TargetBranch: &pull.Base,
	}
	var forkID int64
	if pull.Fork != "" {
		target, _, err := g.api.Projects.GetProject(g.path, nil, gitlab.WithContext(ctx))
		if err != nil {
			return "", err
		}
		fork, _, err := g.api.Projects.GetProject(pull.Fork, nil, gitlab.WithContext(ctx))
		if err != nil {
			return "", err
		}
		forkID, wanted.TargetProjectID = fork.ID, &target.ID
	}
	earlier, err := g.mergeRequests(ctx, gitlab.ListProjectMergeRequestsOptions{SourceBranch: &pull.Head})
	if err != nil {
		return "", err
	}
	for _, found := range earlier {
		// Another fork may have a branch of the same name.
		sameBranch := found.SourceProjectID == cmp.Or(forkID, found.TargetProjectID)
		if sameBranch && found.State == "opened" || found.SHA == pull.Commit {
			return found.WebURL, nil
		}
	}
	return backoff.Retry(ctx, func() (string, error) {
		created, _, err := g.api.MergeRequests.CreateMergeRequest(cmp.Or(pull.Fork, g.path), wanted, gitlab.WithContext(ctx))
		switch {
		case err == nil:
			return created.WebURL, nil
		case lacksSourceBranch(err):
			return "", err
		}
		return "", backoff.Permanent(err)
	}, backoff.WithMaxElapsedTime(2*time.Minute))
}

// lacksSourceBranch spots that GitLab has not yet learnt of a branch, which can be well after its push.
func lacksSourceBranch(err error) bool {
	return hasStatus(err, http.StatusBadRequest) && strings.Contains(err.Error(), "source_branch") &&
		strings.Contains(err.Error(), "does not exist")
}

func (g gitLab) edit(ctx context.Context, number int64, to change) error {
	update := &gitlab.UpdateMergeRequestOptions{Title: to.title, Description: to.body, StateEvent: to.state("reopen", "close")}
	_, _, err := g.api.MergeRequests.UpdateMergeRequest(g.path, number, update, gitlab.WithContext(ctx))
	return err
}

func (g gitLab) markReady(ctx context.Context, pull Pull) error {
	return g.edit(ctx, pull.Number, undrafted(pull))
}

func (g gitLab) LineComments(ctx context.Context, number int64) (open []LineComment, err error) {
	notes, err := g.notes(ctx, Thread{Number: number, IsPull: true}, time.Time{})
	for _, note := range notes {
		if note.Position == nil || note.Resolved {
			continue
		}
		open = append(open, LineComment{
			Author:  User{ID: note.Author.ID, Name: note.Author.Username},
			Path:    cmp.Or(note.Position.NewPath, note.Position.OldPath),
			Line:    cmp.Or(note.Position.NewLine, note.Position.OldLine),
			Body:    note.Body,
			Created: orZero(note.CreatedAt),
		})
	}
	return open, err
}
