package forge

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v2"
)

func (g gitLab) Tip(ctx context.Context, branch string) (string, error) {
	found, _, err := g.api.Branches.GetBranch(g.path, branch, gitlab.WithContext(ctx))
	if err != nil || found.Commit == nil {
		return "", err
	}
	return found.Commit.ID, nil
}

// unfinishedJobs are the states of a job that will run by itself.
var unfinishedJobs = []string{"created", "waiting_for_resource", "preparing", "pending", "running"}

func (g gitLab) Checks(ctx context.Context, commit string) (checks []Check, err error) {
	statuses, err := gitlab.ScanAndCollect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.CommitStatus, *gitlab.Response, error) {
		filter := &gitlab.GetCommitStatusesOptions{ListOptions: gitLabPage}
		return g.api.Commits.GetCommitStatuses(g.path, commit, filter, page, gitlab.WithContext(ctx))
	})
	newest := map[string]*gitlab.CommitStatus{} // a commit can have had several pipelines
	for _, status := range statuses {
		other := newest[status.Name]
		if other == nil || other.ID < status.ID {
			newest[status.Name] = status
		}
	}
	for _, name := range slices.Sorted(maps.Keys(newest)) {
		status := newest[name]
		checks = append(checks, Check{
			Name:        name,
			Description: status.Description,
			Failed:      status.Status == "failed" && !status.AllowFailure,
			Pending:     slices.Contains(unfinishedJobs, status.Status),
			job:         status.ID,
		})
	}
	return checks, err
}

// PullChecks takes in a pipeline for merged results, if that is of this commit and not of the one before.
func (g gitLab) PullChecks(ctx context.Context, pull Pull) ([]Check, error) {
	checks, err := g.Checks(ctx, pull.Commit)
	if err != nil || pull.pipelineCommit == "" || pull.pipelineCommit == pull.Commit {
		return checks, err
	}
	merge, _, err := g.api.Commits.GetCommit(g.path, pull.pipelineCommit, nil, gitlab.WithContext(ctx))
	if err != nil || !slices.Contains(merge.ParentIDs, pull.Commit) {
		return checks, err
	}
	merged, err := g.Checks(ctx, pull.pipelineCommit)
	return append(checks, merged...), err
}

func (g gitLab) Log(ctx context.Context, _ string, check Check) (string, error) {
	trace, _, err := g.api.Jobs.GetTraceFile(g.path, check.job, gitlab.WithContext(ctx))
	if IsGone(err) { // another CI has set the status
		return "", nil
	}
	if err != nil {
		return "", err
	}
	log, err := io.ReadAll(trace)
	return string(log), err
}

var gitLabStates = map[State]gitlab.BuildStateValue{
	Pending: gitlab.Running,
	Success: gitlab.Success,
	Failure: gitlab.Failed,
	Error:   gitlab.Failed,
}

func (g gitLab) SetStatus(ctx context.Context, pull Pull, commit string, status Status) error {
	wanted := &gitlab.SetCommitStatusOptions{Name: &status.Name, State: gitLabStates[status.State], Description: &status.Description}
	if status.URL != "" {
		wanted.TargetURL = &status.URL
	}
	if pull.FromFork { // no branch of this project has the commit
		wanted.Ref = new(fmt.Sprintf("refs/merge-requests/%d/head", pull.Number))
	}
	_, _, err := g.api.Commits.SetCommitStatus(g.path, commit, wanted, gitlab.WithContext(ctx))
	if status.State == Pending && hasStatus(err, http.StatusBadRequest) && strings.Contains(err.Error(), "Cannot transition") {
		return nil // it is running already
	}
	return err
}
